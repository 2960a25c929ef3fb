"""Detects translations that are paired with the wrong source rows, by sentence similarity."""

import logging
from collections.abc import Sequence

import numpy as np

from ..core.errors import InputError

logger = logging.getLogger(__name__)

# Offset 0 is first, so that it wins ties between duplicate rows.
_OFFSETS = np.array([0, *range(-8, 0), *range(1, 9)])
# By chance, one of 17 offsets is best for 7 of 12 consecutive rows with a probability near 1e-6.
_WINDOW_SIZE, _MIN_VOTES = 12, 7
_MIN_MATCH_FRACTION = 0.3
# Rows in a random order match at a rate of 1/17. Up to this many times that rate is no evidence of pairs.
_MAX_RANDOM_MATCH_FACTOR = 2.5


def find_best_offsets(source_embeddings: np.ndarray, target_embeddings: np.ndarray) -> list[int]:
    """Return, for each translation, the offset of the most similar among the nearby source rows.

    Args:
        source_embeddings: (row_count, embedding_dim).
        target_embeddings: (row_count, embedding_dim).
    """
    # Centering removes each language's mean, which would otherwise dominate the cosine.
    sources, targets = (side - side.mean(0) for side in (source_embeddings, target_embeddings))
    sources /= np.linalg.norm(sources, axis=1, keepdims=True).clip(1e-9)
    rows = np.arange(len(targets))[:, None]
    similarities = (targets @ sources.T)[rows, (rows + _OFFSETS).clip(0, len(sources) - 1)]
    return _OFFSETS[similarities.argmax(1)].tolist()


def find_shifted_pairs(offsets: Sequence[int], row_numbers: Sequence[int]) -> list[int]:
    """Return the indices of the pairs in windows that agree on a nonzero offset, and log a warning.

    Args:
        offsets: The result of `find_best_offsets` for all pairs.
        row_numbers: The row number of each pair, for the warning.

    Raises:
        InputError: If the translations match their source rows hardly more often than in a random order.
    """
    best = np.array(offsets)
    is_shifted, window = np.zeros(len(best), dtype=bool), np.ones(_WINDOW_SIZE)
    for offset in _OFFSETS[1:] if len(best) >= _WINDOW_SIZE else ():
        is_window_shifted = np.convolve(best == offset, window, "valid") >= _MIN_VOTES
        is_shifted |= np.convolve(is_window_shifted, window) > 0
    indices = np.flatnonzero(is_shifted & (best != 0)).tolist()
    if indices:
        logger.warning(
            "The translations look shifted between rows %d and %d: %d of them resemble a neighboring source "
            "row more than their own, and get a score of 0. Check for a missing or an extra line.",
            *(row_numbers[indices[0]], row_numbers[indices[-1]], len(indices)),
        )
    elif len(best) >= _WINDOW_SIZE and (fraction := np.mean(best == 0)) < _MIN_MATCH_FRACTION:
        message = (
            f"{fraction:.0%} of the translations resemble their source row more than its neighbors: either "
            "the rows are shifted or in a different order, or the model reads the target language poorly"
        )
        if fraction <= _MAX_RANDOM_MATCH_FACTOR / len(_OFFSETS):
            raise InputError(f"only {message}")
        logger.warning("Only %s.", message)
    return indices
