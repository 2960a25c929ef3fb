"""Augments English records to resemble a target language, for zero-shot training."""

import random

import regex

from ..core.records import Record
from ..languages import find_language
from .clock_times import DAY_PARTS, write_clock_word
from .lexicon.reading import Lexicon
from .lexicon.word_frequencies import list_frequent_words
from .particles import ParticleInsertion, drop_articles
from .romanization import check_romanizable, romanize_lexicon, romanize_words
from .segments import UNSPACED, Segment, from_segments, is_unspaced, to_segments
from .substitution import WordSubstitution
from .target_order import TargetOrder
from .word_noise import WordNoise

_DEFAULT_PARTICLE_COUNT = 10
_DAY_PART_RATE = 0.7
_REDUNDANT_SPACE = regex.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")


class TargetLanguageVariants:
    """Samples a variant of an English record with a target language's word order, particles and words.

    Args:
        tag: The target language, such as `hi` or `hi-Latn`.
        lexicon: Translations in the language's usual script, even if `tag` is romanized.
        reorder_rate: The probability of reordering a record.
        substitution_rate: The probability of translating each lexicon entry, of dropping each article if
            the language has none, and of rewriting a record's clock times.
        particle_rate: The probability of a particle next to each slot, of a sentence ending, and of
            replacing each of `english.LOOSE_PREPOSITIONS` by a particle.
        slot_substitution_rate: Overrides `substitution_rate` inside slots.
        noise: A transform to apply last, while the words are still separated by spaces.
    """

    def __init__(
        self,
        tag: str,
        lexicon: Lexicon,
        reorder_rate: float = 0.7,
        substitution_rate: float = 0.6,
        particle_rate: float = 0.3,
        slot_substitution_rate: float | None = None,
        noise: WordNoise | None = None,
    ) -> None:
        self.language = language = find_language(tag)
        self.reorder_rate, self.noise = reorder_rate, noise
        particles = language.particles or list_frequent_words(language, _DEFAULT_PARTICLE_COUNT)
        endings = language.endings
        self._clock_words = [language.clock] if language.clock else []
        if language.romanized:
            check_romanizable(language)
            lexicon = romanize_lexicon(lexicon, language)
            particles, endings = romanize_words(particles, language), romanize_words(endings, language)
            self._clock_words = romanize_words(self._clock_words, language)
        self._day_parts = {
            meridiem: words
            for meridiem, names in DAY_PARTS.items()
            if language.phrases_first
            and (words := [word for name in names for word in lexicon.get(name, ())[:1]])
        }
        self._reorder = TargetOrder(language)
        self._particles = ParticleInsertion(particles, endings, language.postpositions, particle_rate)
        self._substitute = WordSubstitution(lexicon, substitution_rate, slot_substitution_rate)
        self._is_unspaced = any(map(is_unspaced, particles))

    def __call__(self, record: Record, rng: random.Random) -> Record:
        # Substitution is last because the other steps match English words.
        if rng.random() < self.reorder_rate:
            record = self._reorder(record, rng)
        if self.language.no_articles:
            record = drop_articles(record, rng, self._substitute.rate)
        if self._clock_words and rng.random() < self._substitute.rate:
            day_parts = self._day_parts if rng.random() < _DAY_PART_RATE else {}
            sampled_day_parts = {meridiem: rng.choice(words) for meridiem, words in day_parts.items()}
            record = write_clock_word(record, rng.choice(self._clock_words), sampled_day_parts)
        record = self._particles.replace_prepositions(self._particles(record, rng), rng)
        record = self._substitute(record, rng)
        record = self.noise(record, rng) if self.noise else record
        return _remove_redundant_spaces(record) if self._is_unspaced else record


def _remove_redundant_spaces(record: Record) -> Record:
    """Remove the spaces between words of a script that is written without them."""
    space_indices = {space.start() for space in _REDUNDANT_SPACE.finditer(record["text"])}
    segments, start = [], 0
    for text, slot in to_segments(record):
        kept = "".join(letter for index, letter in enumerate(text, start) if index not in space_indices)
        segments.append(Segment(kept or text if slot else kept, slot))
        start += len(text)
    return from_segments(record, segments)
