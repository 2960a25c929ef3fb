"""Records as Arrow batches and memory-mapped `datasets` objects."""

# `inspect.signature` would otherwise evaluate the names that are imported only for the type checker.
from __future__ import annotations

import tempfile
from collections.abc import Iterable, Iterator
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.records import Record

if TYPE_CHECKING:
    from datasets import Dataset, Features

BATCH_SIZE = 4096


def build_arrow_schema() -> Any:
    import pyarrow as pa

    text, offset = pa.string(), pa.int64()
    slot = pa.struct({"label": text, "start": offset, "end": offset, "value": text})
    return pa.schema({key: pa.list_(slot) if key == "slots" else text for key in Record.__annotations__})


def get_record_features() -> Features:
    """Return the `datasets` features of a record."""
    from datasets import Features

    return Features.from_arrow_schema(build_arrow_schema())


def to_arrow_batches(records: Iterable[Record], schema: Any) -> Iterator[Any]:
    import pyarrow as pa

    return (pa.RecordBatch.from_pylist(batch, schema) for batch in batched(records, BATCH_SIZE, strict=False))


def to_dataset(records: Iterable[Record]) -> Dataset:
    """Store records in a memory-mapped `Dataset`.

    Each call uses a new temporary directory, which is removed when the process exits. `Dataset.map` caches
    its results there, so it never returns stale rows after an edit of the data or the code.

    Args:
        records: Validated records.

    Returns:
        A `Dataset` with the features of `get_record_features`.
    """
    schema = build_arrow_schema()
    return _write_dataset(to_arrow_batches(records, schema), schema)


def filter_dataset(dataset: Dataset, mask: Any) -> Dataset:
    """Copy the selected rows. Reading a column after `Dataset.select` would take a kilobyte per row.

    Args:
        dataset: The rows to select from.
        mask: A boolean array with one element per row.

    Returns:
        A memory-mapped `Dataset` of the rows where `mask` is true.
    """
    tables = enumerate(dataset.with_format("arrow").iter(BATCH_SIZE))
    batches = (table.filter(mask[index * BATCH_SIZE : (index + 1) * BATCH_SIZE]) for index, table in tables)
    return _write_dataset(batches, dataset.data.schema)


def _write_dataset(batches: Iterable[Any], schema: Any) -> Dataset:
    import pyarrow as pa
    from datasets import Dataset
    from datasets.fingerprint import get_temporary_cache_files_directory

    path = str(Path(tempfile.mkdtemp(dir=get_temporary_cache_files_directory()), "records.arrow"))
    with pa.ipc.new_stream(path, schema) as writer:
        for batch in batches:
            writer.write(batch)
    return Dataset.from_file(path)
