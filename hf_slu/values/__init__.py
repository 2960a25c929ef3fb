"""Slot values: resolution of numbers, durations, dates and times, value lists and patterns."""
