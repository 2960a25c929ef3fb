"""Inserts a target language's function words, and deletes English articles."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from ..core.records import Record
from . import english
from .segments import (
    Block,
    Segment,
    from_blocks,
    get_block_label,
    get_block_text,
    rewrite_segments,
    to_blocks,
)

_ends_in_punctuation = regex.compile(r"\p{P}$").search


@dataclass
class ParticleInsertion:
    """Inserts a particle next to each slot and a sentence ending, each with probability `rate`.

    A particle follows its slot if `postpositional`, and otherwise precedes it.
    """

    particles: Sequence[str]
    endings: Sequence[str]
    postpositional: bool
    rate: float

    def __call__(self, record: Record, rng: random.Random) -> Record:
        blocks = to_blocks(record)
        result: list[Block] = []
        for index, block in enumerate(blocks):
            result.append(block)
            if self.particles and get_block_label(block) and rng.random() < self.rate:
                words = get_block_text(block).split()
                if self.postpositional:
                    neighbors = [*words[-1:], *map(get_block_text, blocks[index + 1 : index + 2])]
                else:
                    neighbors = [*words[:1], *map(get_block_text, blocks[max(index - 1, 0) : index])]
                if english.PREPOSITIONS.isdisjoint(map(str.lower, neighbors)):
                    result.insert(
                        len(result) - (not self.postpositional), (Segment(rng.choice(self.particles)),)
                    )
        if (
            self.endings
            and result
            and rng.random() < self.rate
            and not _ends_in_punctuation(result[-1][-1].text)
        ):
            result.append((Segment(rng.choice(self.endings)),))
        return from_blocks(record, result) if len(result) > len(blocks) else record

    def replace_prepositions(self, record: Record, rng: random.Random) -> Record:
        """Replace `LOOSE_PREPOSITIONS` by random particles: "a song by X" is "X का गाना" ("X's song")."""

        def sample_replacement(word: regex.Match[str]) -> str:
            is_loose = word[0].lower() in english.LOOSE_PREPOSITIONS
            is_replaced = self.particles and is_loose and rng.random() < self.rate
            return rng.choice(self.particles) if is_replaced else word[0]

        return rewrite_segments(record, lambda segment: english.WORD.sub(sample_replacement, segment.text))


def drop_articles(record: Record, rng: random.Random, rate: float = 1.0) -> Record:
    """Drop each "a", "an" and "the" outside the slots with probability `rate`."""
    blocks = to_blocks(record)
    kept = [
        block
        for block in blocks
        if get_block_label(block)
        or get_block_text(block).lower() not in english.ARTICLES
        or rng.random() >= rate
    ]
    return from_blocks(record, kept) if 0 < len(kept) < len(blocks) else record
