"""Writing records to a file."""

import codecs
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from ..core.errors import InputError
from ..file_utils import open_output
from .data_file import DroppedFieldReport
from .formats import conll, csv_files, json_files, parquet
from .formats.detection import SUFFIXES
from .formats.text_files import COMPRESSIONS, get_format_suffix
from .schema.rows import RowParser
from .sources.archives import is_archive

WRITERS: dict[str, Callable[[Iterable[Any], BinaryIO, DroppedFieldReport, Sequence[str]], None]] = {
    "jsonl": json_files.write_json_lines,
    "json": json_files.write_json,
    "parquet": parquet.write_parquet,
    "conll": conll.write_conll,
    "csv": csv_files.write_csv,
    "tsv": partial(csv_files.write_csv, delimiter="\t"),
}


def resolve_output_format(
    output: str | Path, format: str | None = None, supported: Collection[str] = WRITERS
) -> str:
    """Return `format`, else the format of `output`'s suffix, else JSON Lines."""
    path = Path(output)
    by_name = "an archive" if is_archive(path) else SUFFIXES.get(get_format_suffix(path), "text")
    format = format or ("jsonl" if by_name == "text" else by_name)
    format = "jsonl" if format == "records" else format
    if format not in supported:
        raise InputError(f"{output}: cannot write {format}; choose from {', '.join(supported)}")
    if format == "parquet" and path.suffix.lower() in COMPRESSIONS:
        raise InputError(f"{output}: Parquet is compressed already; leave out {path.suffix}")
    return format


@contextmanager
def open_compressed_output(output: str | Path, format: str) -> Iterator[BinaryIO]:
    """Open `output` atomically, with the compression that its suffix names."""
    if Path(output).is_dir():
        raise InputError(f"{output} is a directory, not a file")
    with ExitStack() as stack:
        stream = stack.enter_context(open_output(output))
        if open_compressed := COMPRESSIONS.get(Path(output).suffix.lower()):
            stream = stack.enter_context(open_compressed(stream, "wb"))
        if format in ("csv", "tsv") and str(output) != "-":
            # Without a BOM, Excel decodes the file with the system's legacy code page.
            stream.write(codecs.BOM_UTF8)
        yield stream


def _to_records(
    rows: Iterable[Mapping[str, Any]], report: DroppedFieldReport, score_columns: Sequence[str]
) -> Iterator[Mapping[str, Any]]:
    parser = RowParser({}, report)
    for number, row in enumerate(map(dict, rows), 1):
        scores = {name: row.pop(name, None) for name in score_columns}
        if record := parser.parse_row(row, number):
            yield {**record, **scores} if scores else record


def write_records(
    records: Iterable[Mapping[str, Any]],
    output: str | Path,
    format: str | None = None,
    *,
    score_columns: Sequence[str] = (),
) -> None:
    """Write records atomically, and log the fields that the format cannot hold.

    Args:
        records: The records. JSON and JSON Lines accept any mappings, such as predictions.
        output: A file, or `-` for standard output.
        format: One of `WRITERS`. Defaults to the format of `output`'s suffix, else JSON Lines.
        score_columns: Further keys of the records, with float values, that every format keeps.
    """
    format, report = resolve_output_format(output, format), DroppedFieldReport()
    with open_compressed_output(output, format) as stream:
        rows = records if format in ("jsonl", "json") else _to_records(records, report, score_columns)
        WRITERS[format](rows, stream, report, score_columns)
    report.log_summary(f"Not kept, as {format} cannot hold them")
