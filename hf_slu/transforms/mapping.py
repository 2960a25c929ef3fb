"""Adapts record transforms to `Dataset.map`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from ..core.dataset_map import map_rows
from ..core.records import Record, to_record
from ..core.version import __version__

_INPUT_COLUMNS = ("text", "slots", "locale", "intent")
_OUTPUT_COLUMNS = ("text", "slots")


class MapFunction:
    """A `Dataset.map` function that accepts a row or a batch, and returns only the changed columns.

    Args:
        transform_batch: Maps a sequence of records to the transformed records, in the same order.
    """

    def __init__(self, transform_batch: Callable[[Sequence[Record]], Iterable[Record]]) -> None:
        self.transform_batch = transform_batch
        # `datasets` fingerprints this object's pickle, which references the code but does not contain it.
        self.version = __version__

    @classmethod
    def from_transform(cls, transform: Callable[[Record], Record]) -> MapFunction:
        """Wrap a function of one record."""
        return cls(partial(map, transform))

    def __call__(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        def transform_rows(rows: list[dict[str, Any]]) -> dict[str, list[Any]]:
            records = self.transform_batch([_to_traced_record(row) for row in rows])
            results = [_to_row(record, row) for record, row in zip(records, rows, strict=True)]
            return {key: [result[key] for result in results] for key in _OUTPUT_COLUMNS if key in inputs}

        return map_rows(inputs, _INPUT_COLUMNS, transform_rows)


def _to_traced_record(row: Mapping[str, Any]) -> Record:
    """Attach each slot's input dict to it, so that `_to_row` can restore the same Arrow features."""
    record: Any = to_record(row)
    originals = sorted(row.get("slots") or [], key=lambda slot: slot["start"])
    for slot, original in zip(record["slots"], originals, strict=True):
        slot["original"] = original
    return record


def _to_row(record: Mapping[str, Any], row: Mapping[str, Any]) -> dict[str, Any]:
    slots = [{key: slot.get(key, old) for key, old in slot["original"].items()} for slot in record["slots"]]
    return {"text": record["text"], "slots": slots or row.get("slots")}
