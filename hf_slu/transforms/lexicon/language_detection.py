"""Finds the target language of a record that has no locale."""

import math
from collections.abc import Sequence

from wordfreq import get_frequency_dict

from ...languages import Language, find_language
from .word_frequencies import has_word_list

_UNKNOWN_WORD_FREQUENCY = 1e-7
# A word is typical of a language if it is this many times more frequent there than in the other one.
_TARGET_WORD_RATIO, _ENGLISH_WORD_RATIO = 10, 5
# English utterances contain foreign names and phrases, so fewer words are no evidence.
_MIN_TARGET_WORD_COUNT = 3


def detect_language(text: str, tags: Sequence[str]) -> str | None:
    """Return the one of `tags` that `text` is in, or None if it may be English."""
    scores = {tag: _score_text(text, find_language(tag)) for tag in tags}
    return max(filter(scores.get, scores), key=scores.__getitem__, default=None)


def _score_text(text: str, language: Language) -> float:
    """Return a positive score if `text` is in `language`, and otherwise 0."""
    words = language.find_words(text.lower())
    if language.script != "Latn":
        return math.inf if words else 0
    if not has_word_list(language):
        return 0
    target, english = (get_frequency_dict(code, "small") for code in (language.word_list, "en"))
    ratios = [
        target.get(word, _UNKNOWN_WORD_FREQUENCY) / english.get(word, _UNKNOWN_WORD_FREQUENCY)
        for word in sorted(set(words))
        if len(word) > 1
    ]
    evidence = [math.log(ratio) for ratio in ratios if ratio > _TARGET_WORD_RATIO]
    is_target = len(evidence) >= _MIN_TARGET_WORD_COUNT and min(ratios) > 1 / _ENGLISH_WORD_RATIO
    return sum(evidence) if is_target else 0
