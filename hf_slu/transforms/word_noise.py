"""Noise that makes a model robust to words and phrasings that its train records lack."""

import random
from collections.abc import Sequence

import regex

from ..core.records import Record
from . import english
from .lexicon.reading import Lexicon
from .segments import Segment, from_segments, to_segments

_SPACE, _SPACE_OR_END = regex.compile("(?= )"), regex.compile("(?= |$)")


class WordNoise:
    """Replaces words by their nearest neighbors, and inserts frequent words outside the slots.

    Args:
        neighbors: The words that may replace each word.
        rate: The probability of an insertion after each slot and each word outside the slots. Words are
            replaced at zero, one or two times this rate, chosen for each record.
        fillers: The words to insert, repeated in proportion to their frequency.
    """

    def __init__(self, neighbors: Lexicon, rate: float, fillers: Sequence[str]) -> None:
        self.neighbors, self.rate, self.fillers = neighbors, rate, fillers

    def __call__(self, record: Record, rng: random.Random) -> Record:
        rate = self.rate * rng.randrange(3)

        def replace_word(word: regex.Match[str]) -> str:
            neighbors = self.neighbors.get(word[0])
            return rng.choice(neighbors) if neighbors and rng.random() < rate else word[0]

        def insert_filler(_: regex.Match[str]) -> str:
            return f" {rng.choice(self.fillers)}" if rng.random() < self.rate else ""

        segments, all_segments = [], to_segments(record)
        for index, (text, slot) in enumerate(all_segments):
            text = english.WORD.sub(replace_word, text) if rate else text
            if self.fillers and slot is None:
                is_last = index == len(all_segments) - 1
                text = (_SPACE_OR_END if is_last else _SPACE).sub(insert_filler, text)
            segments.append(Segment(text, slot))
        return from_segments(record, segments)
