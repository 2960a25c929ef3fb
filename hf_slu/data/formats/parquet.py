"""Parquet files and `datasets` objects, which share Arrow batches and `ClassLabel` metadata."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, BinaryIO

import orjson

from ...core.errors import InputError
from ...core.records import Record
from ..arrow import BATCH_SIZE, build_arrow_schema, to_arrow_batches
from ..data_file import DataFile, DroppedFieldReport, Rows
from ..schema.columns import RECORD_SCHEMA, describe_column


def _decode_class_labels(value: Any, feature: Any) -> Any:
    """Replace each `ClassLabel` index in `value` by its name. `feature` is in `datasets`' JSON form."""
    if isinstance(feature, list) and feature:
        feature = feature[0]
    if not isinstance(feature, dict):
        return value
    if "_type" in feature and "feature" in feature:
        return _decode_class_labels(value, feature["feature"])
    if isinstance(value, list):
        return [_decode_class_labels(item, feature) for item in value]
    if isinstance(value, dict):
        return {key: _decode_class_labels(item, feature.get(key)) for key, item in value.items()}
    if feature.get("_type") != "ClassLabel" or type(value) is not int:
        return value
    names = feature.get("names") or []
    if value >= len(names):
        raise InputError(f"the class index {value} has no name; there are {len(names)} names")
    return names[value] if value >= 0 else None


def _select_columns(file: DataFile, schema: Any, size: int, report: DroppedFieldReport) -> list[str]:
    """Return the columns of the record fields, and for prediction every other column that is not binary."""
    with file.locate_errors(None):
        selected = RECORD_SCHEMA.require_columns(schema.names, file.options.columns).values()
    if file.options.yield_invalid_rows:
        return [
            column.name for column in schema if column.name in selected or "binary" not in str(column.type)
        ]
    for column in schema.names:
        report.add(describe_column(column), size * (column not in selected))
    return list(selected)


def _iterate_rows(file: DataFile, batches: Iterable[Any], features: Mapping[str, Any]) -> Rows:
    encoded = {name: feature for name, feature in features.items() if "ClassLabel" in str(feature)}
    for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
        try:
            yield f"row {number}", _decode_class_labels(row, encoded) if encoded else row
        except InputError as error:
            raise file.make_error(f"row {number}", error) from None


def read_parquet(file: DataFile, report: DroppedFieldReport) -> Rows:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file.path, pre_buffer=False) as table:
            metadata = orjson.loads((table.schema_arrow.metadata or {}).get(b"huggingface", b"{}"))
            columns = _select_columns(file, table.schema_arrow, table.metadata.num_rows, report)
            batches = table.iter_batches(BATCH_SIZE, columns=columns, use_threads=False)
            yield from _iterate_rows(file, batches, metadata.get("info", {}).get("features") or {})
    except (pa.ArrowException, OSError, UnicodeDecodeError, orjson.JSONDecodeError) as error:
        raise file.make_error(None, f"the file is not readable Parquet: {error}") from None


def read_dataset(file: DataFile, report: DroppedFieldReport) -> Rows:
    columns = _select_columns(file, file.dataset.data.schema, len(file.dataset), report)
    dataset = file.dataset.select_columns(columns).with_format("arrow")
    return _iterate_rows(file, dataset.iter(BATCH_SIZE), dataset.features.to_dict())


def write_parquet(
    records: Iterable[Record], stream: BinaryIO, report: DroppedFieldReport, score_columns: Sequence[str]
) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([*build_arrow_schema(), *(pa.field(name, pa.float64()) for name in score_columns)])
    with pq.ParquetWriter(stream, schema) as writer:
        for batch in to_arrow_batches(records, schema):
            writer.write_batch(batch)
