"""Evaluation, statistics, the error report, cards and the app. Importing it loads nothing."""
