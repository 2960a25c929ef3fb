"""Calibration and ranking quality of a model's scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class OperatingPoint(NamedTuple):
    """The coverage and accuracy when every prediction that scores below `min_score` is rejected."""

    min_score: float
    coverage: float
    accuracy: float


def expected_calibration_error(scores: ArrayLike, correct: ArrayLike, bins: int = 15) -> float | None:
    """Compute the mean absolute difference between score and accuracy, over bins weighted by their size.

    Args:
        scores: Each prediction's score, from 0 to 1.
        correct: Whether each prediction is correct.
        bins: The number of equal-width bins.

    Returns:
        The calibration error, or None if `scores` is empty.

    >>> expected_calibration_error([0.75, 0.75], [True, False])
    0.25
    """
    confidence, outcomes = _validate_scores(scores, correct)
    if not confidence.size:
        return None
    bin_indices = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(bin_indices, weights=confidence - outcomes)).sum() / confidence.size)


def auroc(positive_scores: ArrayLike, negative_scores: ArrayLike) -> float | None:
    """Compute the area under the ROC curve.

    Args:
        positive_scores: The scores of the positive class, such as in-scope utterances.
        negative_scores: The scores of the negative class.

    Returns:
        The probability that a positive outscores a negative, with ties as half. None if a class is empty.

    >>> auroc([0.9, 0.4], [0.4, 0.1])
    0.875
    """
    positives, negatives = np.asarray(positive_scores), np.sort(np.asarray(negative_scores))
    if not positives.size or not negatives.size:
        return None
    ranks = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(ranks.mean() / 2 / negatives.size)


def compute_coverage_curve(
    scores: ArrayLike, correct: ArrayLike, row_count: int, point_count: int = 100
) -> list[OperatingPoint]:
    """Compute accuracy against coverage.

    Args:
        scores: Each prediction's score, from 0 to 1. It must not be empty.
        correct: Whether each prediction is correct.
        row_count: The denominator of coverage, which includes the rows without a score.
        point_count: The maximum number of points.

    Returns:
        Operating points at evenly spaced coverage, by descending `min_score`.
    """
    confidence, outcomes = _validate_scores(scores, correct)
    order = np.argsort(-confidence)
    descending, correct_counts = confidence[order], np.cumsum(outcomes[order])
    ranks = np.ceil(np.arange(1, point_count + 1) * descending.size / point_count).astype(int)
    # No threshold separates equal scores, so each point moves to the last of its ties.
    accepted_counts = np.unique(np.searchsorted(-descending, -descending[ranks - 1], "right")).tolist()
    return [
        OperatingPoint(
            float(descending[count - 1]), count / row_count, float(correct_counts[count - 1] / count)
        )
        for count in accepted_counts
    ]


def _validate_scores(scores: ArrayLike, correct: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    confidence, outcomes = np.asarray(scores, dtype=float), np.asarray(correct, dtype=float)
    if confidence.shape != outcomes.shape:
        raise ValueError(f"`scores` has {confidence.size} values, but `correct` has {outcomes.size}")
    if not ((confidence >= 0) & (confidence <= 1)).all():
        raise ValueError("`scores` must be between 0 and 1")
    return confidence, outcomes
