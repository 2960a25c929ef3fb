"""The base class of the `evaluate` modules. A metric Space carries a copy of this file."""

import abc
import json
from collections.abc import Iterable, Mapping
from typing import Any

import datasets
import evaluate

from .scoring import Row, Scores, ScoringError, score

INPUTS_DESCRIPTION = """
Args:
    predictions: Records with "intent", "slots" and optionally "domain", such as the "slu" pipeline's output.
    references: The reference records, or a dataset of them, in the same order.
    match: "value" (default) compares slots by label and value, and "span" by label, start and end.
    out_of_scope_intent: The intent of references for which a null intent is correct.
Returns:
    Fractions, or None where the denominator is zero, under the keys: """


class RecordMetric(evaluate.Metric, abc.ABC):
    """A metric over records, which returns the subset `keys` of the scores."""

    @property
    @abc.abstractmethod
    def keys(self) -> tuple[str, ...]:
        """The keys to return. Being abstract stops `evaluate.load` from selecting this base class."""

    def _info(self) -> evaluate.MetricInfo:
        # Rows are buffered as JSON, because `evaluate`'s typed columns allow neither absent keys nor nulls.
        string = datasets.Value("string")
        return evaluate.MetricInfo(
            description=type(self).__doc__,
            citation="",
            inputs_description=INPUTS_DESCRIPTION + ", ".join(self.keys),
            features=datasets.Features(predictions=string, references=string),
        )

    def add_batch(self, *, predictions: Iterable[Row], references: Iterable[Row]) -> None:
        """Add predictions and their references."""
        predicted, expected = list(map(_to_json, predictions)), list(map(_to_json, references))
        if len(predicted) != len(expected):
            raise ScoringError(f"there are {len(expected):,} references but {len(predicted):,} predictions")
        super().add_batch(predictions=predicted, references=expected)

    def add(self, *, prediction: Row | None = None, reference: Row | None = None, **inputs: Row) -> None:
        """Add one prediction and its reference. `evaluate.combine` passes them under the plural names."""
        row = {"predictions": prediction, "references": reference, **inputs}
        super().add(**{name: _to_json(value) for name, value in row.items()})

    def _compute(
        self,
        predictions: list[str],
        references: list[str],
        match: str = "value",
        out_of_scope_intent: str | None = None,
    ) -> Scores:
        scores = score(map(json.loads, references), map(json.loads, predictions), match, out_of_scope_intent)
        return {key: scores[key] for key in self.keys}


def _to_json(row: Row | None) -> str:
    if isinstance(row, Mapping):
        row = {
            key: row[key]
            for key in ("text", "domain", "intent", "slots", "intent_score", "error")
            if key in row
        }
    return json.dumps(row, default=_convert_array)


def _convert_array(value: Any) -> Any:
    """Return the list or number for an array, which a dataset in numpy, pandas or torch format holds."""
    if not hasattr(value, "tolist"):
        raise ScoringError(f"a record must be JSON-serializable, but holds {value!r}")
    return value.tolist()
