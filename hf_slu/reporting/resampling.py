"""Bootstrap intervals, and a paired permutation test of two systems on the same utterances.

Every metric is a ratio of sums, and utterances have only a few distinct `Counts`. So each function resamples
the frequencies of the distinct values, at a cost that is independent of the number of rows.
"""

from collections import Counter
from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np

from ..scoring import Counts, get_ratios

RESAMPLE_COUNT = 10_000
SIGNIFICANCE_LEVEL = 0.05
SEED = 0

Interval = tuple[float, float]


class Difference(TypedDict):
    """The second system's score minus the first's, with its 95% interval and two-sided p-value."""

    difference: float
    interval: Interval | None
    p_value: float
    significant: bool


def bootstrap_intervals(row_counts: Iterable[Counts]) -> dict[str, Interval | None]:
    """Return each metric's 95% percentile interval, from resampling `EvaluationResult.row_counts`."""
    values, _, samples = _resample_rows(row_counts)
    return {key: _compute_interval(scores) for key, scores in _compute_metrics(samples @ values).items()}


def compare_systems(first: Iterable[Counts], second: Iterable[Counts]) -> dict[str, Difference | None]:
    """Test each metric's difference, by swapping the two systems' predictions at random, row by row.

    That tests whether the systems are interchangeable. Precision and F1 divide by the number of slots that
    a system predicts, so systems that are not interchangeable can be equal in them. Where denominators
    differ, a bootstrap test must therefore reject equality too, and the p-value is the larger of the two.

    Args:
        first: The first system's `EvaluationResult.row_counts`.
        second: The second system's, on the same references.

    Returns:
        Each metric's difference, or None where the metric is undefined for either system.
    """
    values, frequencies, samples = _resample_rows(zip(first, second, strict=True))
    before, after = values.transpose(1, 0, 2)  # each: (distinct pair count, field count)
    swaps = np.random.default_rng(SEED).binomial(frequencies, 0.5, samples.shape) @ (after - before)
    totals = frequencies @ before, frequencies @ after
    observed = _compute_differences(*totals)
    permuted = _compute_differences(totals[0] + swaps, totals[1] - swaps)
    resampled = _compute_differences(samples @ before, samples @ after)
    smoothed = _compute_differences(samples @ before, samples @ after, np.random.default_rng(SEED + 1))
    ratios = get_ratios(Counts(*before.T)), get_ratios(Counts(*after.T))
    differences: dict[str, Difference | None] = dict.fromkeys(observed)
    for key, difference in observed.items():
        if np.isnan(difference):
            continue
        defined = permuted[key][~np.isnan(permuted[key])]
        # The tolerance keeps rounding from breaking ties.
        p_value = _estimate_p_value(np.abs(defined) >= abs(difference) - 1e-12)
        distribution = resampled[key]
        if not np.array_equal(ratios[0][key][1], ratios[1][key][1]):
            distribution = smoothed[key]
            p_value = min(1.0, max(p_value, 2 * _estimate_p_value(distribution * difference <= 0)))
        differences[key] = {
            "difference": float(difference),
            "interval": _compute_interval(distribution),
            "p_value": p_value,
            "significant": p_value < SIGNIFICANCE_LEVEL,
        }
    return differences


def _estimate_p_value(is_extreme: np.ndarray) -> float:
    """Return the fraction of extreme resamples. Adding 1 counts the observed sample."""
    return (int(is_extreme.sum()) + 1) / (is_extreme.size + 1)


def _resample_rows(rows: Iterable[Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct rows, their frequencies, and their frequencies in each bootstrap sample."""
    histogram = Counter(rows)
    frequencies, total = np.array(list(histogram.values())), histogram.total()
    samples = np.random.default_rng(SEED).multinomial(total, frequencies / total, RESAMPLE_COUNT)
    return np.array(list(histogram), dtype=float), frequencies, samples


def _compute_metrics(sums: np.ndarray, smoothing: np.random.Generator | None = None) -> dict[str, np.ndarray]:
    """Return each metric for each row of summed counts, with NaN where its denominator is zero.

    `smoothing` adds a success and a failure of random weight, a uniform prior. Without them, a system with no
    error in a few slots would have no variance.
    """
    metrics = {}
    for key, (count, total) in get_ratios(Counts(*sums.T)).items():
        successes, failures = smoothing.exponential(size=(2, len(sums))) if smoothing else (0, 0)
        denominator = total + successes + failures
        metrics[key] = (count + successes) / np.where(denominator, denominator, np.nan)
    return metrics


def _compute_differences(
    first: np.ndarray, second: np.ndarray, smoothing: np.random.Generator | None = None
) -> dict[str, np.ndarray]:
    before, after = _compute_metrics(first, smoothing), _compute_metrics(second, smoothing)
    return {key: after[key] - before[key] for key in before}


def _compute_interval(values: np.ndarray) -> Interval | None:
    if np.isnan(values).all():
        return None
    low, high = np.nanquantile(values, [SIGNIFICANCE_LEVEL / 2, 1 - SIGNIFICANCE_LEVEL / 2])
    return float(low), float(high)
