"""Readers for the exports of bot platforms and annotation tools."""
