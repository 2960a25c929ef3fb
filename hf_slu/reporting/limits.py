"""Limits on scores, which gate a CI job."""

from typing import NamedTuple

from ..core.errors import InputError
from ..scoring import Scores
from .tables import METRIC_NAMES, OUT_OF_SCOPE_METRIC_NAMES


class ScoreLimit(NamedTuple):
    """A minimum or a maximum for one metric, as a fraction. A score equal to `value` passes."""

    metric: str
    value: float
    is_minimum: bool

    def find_violation(self, scores: Scores) -> str | None:
        """Return a message if the score is beyond the limit or undefined, and None if it passes."""
        kind = "minimum" if self.is_minimum else "maximum"
        if self.metric not in scores:
            return f"{self.metric} needs `out_of_scope_intent`, and its {kind} is {self.value:g}"
        if (score := scores[self.metric]) is None:
            return f"{self.metric} is undefined on this data, and its {kind} is {self.value:g}"
        if score < self.value if self.is_minimum else score > self.value:
            return f"{self.metric} is {score:g}, and its {kind} is {self.value:g}"
        return None


def parse_limit(text: str, is_minimum: bool) -> ScoreLimit:
    """Parse `METRIC=X`, where X is a fraction such as 0.85 or a percentage such as 85%."""
    metric, _, number = text.partition("=")
    if metric not in (metrics := METRIC_NAMES | OUT_OF_SCOPE_METRIC_NAMES):
        raise InputError(f"expected METRIC=X with a METRIC from {', '.join(metrics)}, not {text!r}")
    try:
        # An exponent is exact, where a division by 100 would round twice.
        value = float(number.replace("%", "e-2"))
    except ValueError:
        value = -1
    # Tables show percentages, and semer=20 read as a fraction would always pass.
    if not (0 <= value <= 1 or (value > 1 and "%" in number)):
        raise InputError(
            f"expected a fraction such as {metric}=0.85 or a percentage such as 85%, not {text!r}"
        )
    return ScoreLimit(metric, value, is_minimum)
