"""Replaces words by their translations."""

import random
from collections.abc import Mapping, Sequence
from functools import partial

from ..core.records import Record
from . import english
from .mapping import MapFunction
from .segments import Segment, rewrite_segments


class WordSubstitution:
    """Replaces words and phrases by their translations, longest match first.

    Args:
        lexicon: Maps a lower-case English word or phrase to its translations.
        rate: The probability of replacing each match.
        slot_rate: Overrides `rate` inside slots.
    """

    def __init__(
        self, lexicon: Mapping[str, Sequence[str]], rate: float = 0.5, slot_rate: float | None = None
    ) -> None:
        self.lexicon = lexicon
        self.rate = rate
        self.slot_rate = rate if slot_rate is None else slot_rate
        self._max_entry_length = max((len(english.WORD.findall(entry)) for entry in lexicon), default=1)

    def __call__(self, record: Record, rng: random.Random) -> Record:
        return rewrite_segments(record, lambda segment: self._translate_segment(segment, rng))

    def _translate_segment(self, segment: Segment, rng: random.Random) -> str:
        text, rate = segment.text, self.slot_rate if segment.slot else self.rate
        spans = [word.span() for word in english.WORD.finditer(text)]
        translated, position = "", 0
        for index, (start, _) in enumerate(spans):
            if start < position:
                continue
            for _, end in reversed(spans[index : index + self._max_entry_length]):
                translations = self.lexicon.get(english.normalize_word(text[start:end]))
                if translations and rng.random() < rate:
                    translated += text[position:start] + rng.choice(translations)
                    position = end
                    break
        return translated + text[position:]


def _apply_with_text_seed(substitution: WordSubstitution, seed: int, record: Record) -> Record:
    return substitution(record, random.Random(f"{seed} {record['text']}"))


def word_substitution(lexicon: Mapping[str, Sequence[str]], rate: float = 0.5, seed: int = 0) -> MapFunction:
    """Build a `Dataset.map` function that applies `WordSubstitution`.

    Args:
        lexicon: Maps a lower-case English word or phrase to its translations.
        rate: The probability of replacing each match.
        seed: Combined with each row's text, so the result is independent of batch size and `num_proc`.

    Returns:
        A function that accepts a row or a batch.
    """
    return MapFunction.from_transform(partial(_apply_with_text_seed, WordSubstitution(lexicon, rate), seed))
