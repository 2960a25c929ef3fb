"""Bilingual lexicons: file parsing and induction."""
