"""Reordering and augmentation of records. Only lexicon induction imports torch."""
