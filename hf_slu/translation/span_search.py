"""Finds the best non-overlapping word spans for a known set of slots."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_BEAM_SIZE = 24
_CANDIDATES_PER_SLOT = 12
# The score of omitting a slot, in the units of `score_spans`.
_OMISSION_SCORE = -12.0
# Word scores are not independent, so their sums are overconfident.
_TEMPERATURE = 3.0


class Span(NamedTuple):
    """Words `start` to `end`, exclusive, with the index of their slot label."""

    start: int
    end: int
    label_id: int


def score_spans(begin_scores: np.ndarray, inside_scores: np.ndarray) -> np.ndarray:
    """Return each span's score, indexed by its first and last word; -inf where the last precedes the first.

    Args:
        begin_scores: (word_count,); the score of each word as the first of the span.
        inside_scores: (word_count,); the score of each word as a later word of the span.
    """
    totals = np.cumsum(inside_scores)
    scores = (begin_scores - totals)[:, None] + totals[None, :]
    return np.where(np.tri(len(totals), dtype=bool).T, scores, -np.inf)


def search_spans(label_ids: Sequence[int], span_scores: Sequence[np.ndarray]) -> tuple[list[Span], float]:
    """Assign a span, or none, to each slot by beam search. The spans may be in any order.

    Args:
        label_ids: The label of each slot.
        span_scores: The result of `score_spans` for each slot.

    Returns:
        The best spans in text order, and their probability among the assignments in the beam.
    """
    beam: dict[frozenset[Span], float] = {frozenset(): 0.0}
    for label_id, scores in zip(label_ids, span_scores, strict=True):
        ranking = np.argsort(-scores, axis=None)[:_CANDIDATES_PER_SLOT].tolist()
        cells = (divmod(index, len(scores)) for index in ranking)
        candidates = {Span(i, j + 1, label_id): scores.item(i, j) for i, j in cells if i <= j}
        extended = [(spans, total + _OMISSION_SCORE) for spans, total in beam.items()]
        extended += [
            (spans | {span}, total + score)
            for spans, total in beam.items()
            for span, score in candidates.items()
            if all(span.end <= other.start or other.end <= span.start for other in spans)
        ]
        # Slots with the same label can reach one assignment in several ways. The best is kept.
        beam = {}
        for spans, total in sorted(extended, key=lambda item: -item[1]):
            if len(beam) < _BEAM_SIZE:
                beam.setdefault(spans, total)
    totals = np.array(list(beam.values()))
    return sorted(next(iter(beam))), float(1 / np.exp((totals - totals[0]) / _TEMPERATURE).sum())
