"""Reorderings, which change the word order of a record and keep every word."""
