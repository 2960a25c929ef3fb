"""The input and output of batch prediction, where one invalid row must not stop the others."""

import codecs
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import batched
from pathlib import Path
from queue import Queue
from threading import Thread
from typing import Any

import orjson

from ..core.errors import InputError
from ..core.records import Prediction, Record, to_record
from ..file_utils import check_not_replaced
from .data_file import (
    DEFAULT_OPTIONS,
    DataFile,
    DataOptions,
    DroppedFieldReport,
    InvalidRow,
    Location,
    format_location,
)
from .formats import csv_files
from .formats.detection import detect_format
from .formats.registry import FORMATS, build_row_parser
from .formats.text_files import ENCODING_HINT
from .reading import DataReader
from .schema.columns import RECORD_SCHEMA, check_column_overrides
from .schema.rows import RowParser
from .sources.resolution import Source
from .writing import open_compressed_output, resolve_output_format, write_records

_MAX_BATCH_SIZE = 2048
# A column with one of these names would be mistaken for a part of the prediction.
_RESERVED_COLUMNS = {*Prediction.__annotations__, "error", "intent_str"}
# Undecodable bytes are read as surrogates.
_SURROGATE = re.compile("[\ud800-\udfff]")
# A comment, a list, an object, a YAML key, a tab or a tag: format detection needs more input.
_STRUCTURED_PREFIX = re.compile(
    rb"""^\s*(?:[#{-]|\[\s*(?:[\[{"]|$))|^["']?[a-z_]+["']?:\s|\t| (O|[BI]-\S+)\s*$""", re.MULTILINE
)


@dataclass
class InputRow:
    """One row of the input to predict.

    Attributes:
        location: The file and the line, as in `log.csv, line 3`.
        record: The row's utterance, or None if the row is invalid.
        error: The location and the cause, if the row is invalid.
        extra_columns: The row's other columns.
    """

    location: str
    record: Record | None = None
    error: str | None = None
    extra_columns: dict[str, Any] = field(default_factory=dict)


def _parse_utterance(parser: RowParser, row: dict[str, Any], location: Location) -> Record:
    """Return the record of `row`, or only its utterance if its labels are invalid or rejected."""
    fields = parser.get_layout(row).fields
    try:
        record = parser.parse_row(row, location)
    except InputError:
        if "text" not in fields:
            raise
        record = None
    values = {key: row[fields[key]] for key in ("id", "locale", "text") if key in fields}
    record = record or to_record(values | ({"text": ""} if values.get("text") is None else {}))
    if _SURROGATE.search(f"{record['text']}{record['id']}{record['locale']}"):
        raise InputError(f"the row has undecodable bytes; {ENCODING_HINT}")
    return record


def _read_input_rows(file: DataFile, split: str | None) -> Iterator[InputRow]:
    report = DroppedFieldReport()
    parser = build_row_parser(file, report)
    for location, row in FORMATS[file.format].read(file, report):
        result = InputRow(f"{file.name}, {format_location(location)}")
        try:
            if isinstance(row, InvalidRow):
                if row.cause:
                    raise InputError(row.cause)
                result.record = to_record({"text": ""})
            elif split is None or parser.get_split(row) == split:
                fields = parser.get_layout(row).fields
                # The labels of annotated data are references, and not a part of a log.
                used = fields if parser.has_annotations(row) else ("id", "locale", "text")
                columns = (
                    {fields.get(key) for key in used} if FORMATS[file.format].has_columns else row.keys()
                )
                result.extra_columns = {
                    _SURROGATE.sub("\ufffd", key): _SURROGATE.sub("\ufffd", str(value))
                    if isinstance(value, str)
                    else value
                    for key, value in row.items()
                    if key not in columns
                }
                result.record = _parse_utterance(parser, row, location)
                result.record["locale"] = result.record["locale"] or file.locale
            else:
                continue
        except InputError as error:
            result.error = _SURROGATE.sub("\ufffd", f"{result.location}: {error}")
        yield result


def _open_streaming_input(options: DataOptions) -> DataFile | None:
    """Return standard input if its buffered bytes are clearly plain text, or JSON Lines without splits."""
    check_column_overrides(options.columns)
    stream: Any = sys.stdin.buffer
    file = DataFile("standard input", format="text", options=options, stream=stream)
    if options.format == "text":
        return file
    head = stream.peek().removeprefix(codecs.BOM_UTF8)
    complete_lines = head.rpartition(b"\n")[0].strip()
    is_jsonl = options.format in ("jsonl", "records")
    with suppress(orjson.JSONDecodeError):
        if isinstance(first := orjson.loads(complete_lines.partition(b"\n")[0]), dict):
            fields = RECORD_SCHEMA.match_columns(first, options.columns)
            is_jsonl = "split" not in fields and (is_jsonl or ("text" in fields and options.format is None))
            return replace(file, format="jsonl") if is_jsonl else None
    if is_jsonl:
        return replace(file, format="jsonl")
    if not complete_lines or _STRUCTURED_PREFIX.search(head):
        return None
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "head").write_bytes(head)
        head_file = detect_format(DataFile(file.name, Path(directory, "head"), options=options))
        return file if head_file.format == "text" else None


def _stream_batches(file: DataFile) -> Iterator[list[InputRow]]:
    """Read `file` on a thread, and end each batch when no more rows have arrived."""
    # Python aborts if it closes standard input, on exit, while a thread is reading it.
    sys.stdin.detach()  # type: ignore[union-attr]
    queue: Queue[Any] = Queue(_MAX_BATCH_SIZE)

    def read_into_queue() -> None:
        try:
            for row in _read_input_rows(file, None):
                queue.put(row)
            queue.put(None)
        except Exception as error:  # The consuming thread raises it.
            queue.put(error)

    Thread(target=read_into_queue, daemon=True).start()
    while True:
        *rows, last = [queue.get() for _ in range(queue.qsize() or 1)]
        if rows := [*rows, last] if isinstance(last, InputRow) else rows:
            yield rows
        if isinstance(last, Exception):
            raise last
        if last is None:
            return


def _iterate_batches(source: Source, split: str | None, options: DataOptions) -> Iterator[list[InputRow]]:
    if not split and not sys.stdin.buffer.seekable() and (file := _open_streaming_input(options)):
        yield from _stream_batches(file)
    else:
        yield from _read_batches(DataReader(source, options), split)


def _read_batches(reader: DataReader, split: str | None) -> Iterator[list[InputRow]]:
    files = reader.select_files(reader.choose_split(split, "test"))
    rows = (row for file, row_split in files for row in _read_input_rows(file, row_split))
    return map(list, batched(rows, _MAX_BATCH_SIZE, strict=False))


def read_input_batches(
    source: Source,
    split: str | None = None,
    options: DataOptions = DEFAULT_OPTIONS,
    *,
    output: str | Path | None = None,
) -> Iterator[list[InputRow]]:
    """Read the rows to predict. An invalid row yields an error in its position, and does not raise.

    Args:
        source: A path, a Hub id, a built-in corpus, a `datasets` object, or `-` for standard input.
        split: The split to read, if the source has splits. Defaults to the test split.
        options: How to read `source`.
        output: The path that the caller will write, which must not be a file of `source`.

    Returns:
        An iterator over batches of rows. On a pipe, a batch ends when no more input is available. An empty
        text cell, or a blank line of standard input, is a record with an empty text.
    """
    options = replace(options, yield_invalid_rows=True)
    if isinstance(source, str) and source == "-":
        check_not_replaced(Path("/dev/stdin"), "standard input", output or "-")
        return _iterate_batches(source, split, options)
    reader = DataReader(source, options)
    reader.check_output(output or "-")
    return _read_batches(reader, split)


def merge_extra_columns(row: InputRow, result: Mapping[str, Any]) -> dict[str, Any]:
    """Put the other columns of an input row before its prediction.

    Args:
        row: The input row.
        result: Its prediction, or a mapping with the key `error`.

    Returns:
        Both mappings, with the prefix `input_` on each column that has the name of a prediction's key.
    """
    merged = {}
    for name, value in row.extra_columns.items():
        while name.lower() in _RESERVED_COLUMNS or name in merged:
            name = f"input_{name}"
        merged[name] = value
    return {**merged, **result}


def write_predictions(predictions: Iterable[Mapping[str, Any]], output: str | Path = "-") -> None:
    """Write predictions atomically, with all of their keys.

    Args:
        predictions: Predictions and error rows.
        output: A file, or `-` for standard output. The suffixes `.csv` and `.tsv` select a table, whose
            nested values are JSON. The default format is JSON Lines.
    """
    format = resolve_output_format(output, supported=("jsonl", "json", "csv", "tsv"))
    if format in ("jsonl", "json"):
        write_records(predictions, output, "jsonl")
        return
    # The header lists the keys of all rows, so the rows are buffered on disk.
    with open_compressed_output(output, format) as stream, tempfile.TemporaryFile() as buffer:
        keys: dict[str, None] = {}
        for prediction in predictions:
            keys |= dict.fromkeys(prediction)
            buffer.write(
                orjson.dumps(prediction, str, orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY)
            )
        buffer.seek(0)
        header = sorted(keys, key=lambda key: (key in _RESERVED_COLUMNS, key == "error"))
        rows = (map(row.get, header) for row in map(orjson.loads, buffer))
        csv_files.write_table(header, rows, stream, "\t" if format == "tsv" else ",")
