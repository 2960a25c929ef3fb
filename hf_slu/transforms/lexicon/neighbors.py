"""Nearest neighbors of words by LaBSE's embeddings, within a language and across two."""

from collections.abc import Sequence

import numpy as np

from ...languages import Language
from .induction import LIST_SIZE, compute_hubness
from .reading import Lexicon
from .word_embeddings import get_word_embeddings
from .word_frequencies import list_native_words

_TRANSLATION_COUNT, _NEIGHBOR_COUNT = 6, 8
_ROWS_PER_CHUNK = 1024


def find_approximate_translations(words: Sequence[str], language: Language) -> Lexicon:
    """Map each English word to its nearest frequent words of `language`, however far they are."""
    if not words:
        return {}
    targets = list_native_words(language, LIST_SIZE)
    cosines = get_word_embeddings(words, "en") @ get_word_embeddings(targets, language.code).T
    return dict(
        zip(
            words,
            _select_best(2 * cosines - compute_hubness(cosines.T), targets, _TRANSLATION_COUNT),
            strict=True,
        )
    )


def find_neighbors(words: Sequence[str], language_code: str) -> Lexicon:
    """Map each of `words` to the others that are nearest to it."""
    embeddings, neighbors = get_word_embeddings(words, language_code), []
    for start in range(0, len(words), _ROWS_PER_CHUNK):
        cosines = embeddings[start : start + _ROWS_PER_CHUNK] @ embeddings.T
        np.fill_diagonal(cosines[:, start:], -1)
        neighbors += _select_best(cosines, words, _NEIGHBOR_COUNT)
    return dict(zip(words, neighbors, strict=True))


def _select_best(scores: np.ndarray, candidates: Sequence[str], count: int) -> list[list[str]]:
    count = min(count, len(candidates))
    columns = np.sort(np.argpartition(scores, -count, axis=1)[:, -count:], axis=1)
    return [[candidates[column] for column in row] for row in columns.tolist()]
