"""Labelled target-language records from translations: machine translation and label projection."""
