# SPDX-License-Identifier: Apache-2.0
"""The calling convention of `Dataset.map`, with or without `batched=True`."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any


def map_rows(
    inputs: Mapping[str, Any],
    keys: Iterable[str],
    compute_columns: Callable[[list[dict[str, Any]]], dict[str, list[Any]]],
) -> dict[str, Any]:
    """Return `compute_columns` of the rows in `inputs`: a row for a row, and columns for a batch.

    Args:
        inputs: A row, or a batch of columns.
        keys: The columns that the rows get, if `inputs` has them. They include "text".
        compute_columns: Maps a list of rows to the output columns.
    """
    columns = {key: inputs[key] for key in keys if key in inputs}
    if isinstance(columns.get("text"), list):
        rows = zip(*columns.values(), strict=True)
        return compute_columns([dict(zip(columns, row, strict=True)) for row in rows])
    return {key: values[0] for key, values in compute_columns([columns]).items()}
