"""The reordering methods by name."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...core.errors import InputError
from ...core.records import to_record
from ..mapping import MapFunction
from .learned import LearnedOrder
from .parse import load_parser, reorder_by_parse
from .slots import reorder_by_slots

METHODS = ("slots", "parse", "learned")


def reordering(method: str, target_examples: Iterable[Mapping[str, Any]] | None = None) -> MapFunction:
    """Build the `Dataset.map` function of a reordering method.

    Args:
        method: `slots`, `parse` or `learned`.
        target_examples: Labelled records in the target language. Required by `learned`, otherwise ignored.

    Returns:
        A function that accepts a row or a batch.
    """
    if method == "slots":
        return reorder_by_slots
    if method == "parse":
        # Fail before processing starts if the parser is missing.
        load_parser()
        return reorder_by_parse
    if method != "learned":
        raise InputError(f"unknown reordering {method!r}: expected one of {', '.join(METHODS)}")
    if target_examples is None:
        raise InputError("learned reordering requires `target_examples`: labelled target-language records")
    return MapFunction.from_transform(LearnedOrder(map(to_record, target_examples)))
