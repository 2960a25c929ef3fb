"""CSV and TSV, with slots inline."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO

import orjson

from ..data_file import DataFile, DroppedFieldReport, InvalidRow, Rows
from ..schema.columns import RECORD_SCHEMA, Schema
from ..schema.markup import to_markup
from .tables import HEADER_SEARCH_ROWS, find_header, is_positional, make_header_error, parse_table
from .text_files import read_lines

# A spreadsheet evaluates a cell that starts with one of these characters, unless an apostrophe precedes it.
# The apostrophe also preserves leading spaces, and distinguishes an empty text from a missing one.
_NEEDS_ESCAPE = re.compile(r"'*+(?:[\s=+\-@＝＋－＠]|\Z)")


def _split_line(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])


def locate_header(file: DataFile, lines: list[str], schema: Schema = RECORD_SCHEMA) -> tuple[int, int, str]:
    """Return the best header's field count, line index and delimiter."""
    delimiters = "\t,;|" if file.format == "tsv" else ",;\t|"
    if is_positional(file.options.columns):
        return 1, 0, max(delimiters, key=lambda d: sum(len(_split_line(line, d)) > 1 for line in lines))
    headers = {}
    for delimiter in delimiters:
        rows = (_split_line(line, delimiter) for line in lines)
        headers[delimiter] = find_header(rows, schema, file.options.columns)
    best = max(headers, key=lambda delimiter: (headers[delimiter][0], -headers[delimiter][1]))
    return *headers[best], best


def _is_merged_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Return whether each line of a multi-line record is a complete row, which an open quote has merged."""
    separator = re.compile(r"\t" if delimiter == "\t" else rf"{re.escape(delimiter)}(?! )")
    return width > 1 and all(len(separator.findall(line)) == width - 1 for line in lines)


def _parse_lines(
    file: DataFile, lines: Iterator[str], skipped: int, delimiter: str
) -> Iterator[tuple[int, list[str] | InvalidRow]]:
    """Yield each record's line number and cells. Parsing resumes at an invalid record's second line."""
    number, width = skipped + 1, 0
    record_lines: list[str] = []
    unread_lines: list[str] = []

    def read_line() -> str:
        record_lines.append(unread_lines.pop() if unread_lines else next(lines, ""))
        return record_lines[-1]

    while True:
        try:
            for cells in csv.reader(
                iter(read_line, ""), delimiter=delimiter, skipinitialspace=True, strict=True
            ):
                width = width or len(cells)
                if len(record_lines) > 1 and _is_merged_rows(record_lines, delimiter, width):
                    raise csv.Error(f"an open quote merges {len(record_lines)} rows")
                yield number, cells
                number += len(record_lines)
                record_lines.clear()
            return
        except csv.Error as error:
            first, *others = record_lines
            cells = first.rstrip("\r\n").split("\t")
            # Many TSV files have no quoting, so a cell may start with a quoted word.
            if delimiter == "\t" and len(cells) == width > 1:
                yield number, cells
            else:
                hint = 'a cell that starts with a quote must end with one; write an inner quote as ""'
                yield number, file.reject_row(number, f"{error}; {hint}")
            unread_lines += filter(None, reversed(others))
            number += 1
            record_lines.clear()


def read_csv(file: DataFile, report: DroppedFieldReport, schema: Schema = RECORD_SCHEMA) -> Rows:
    lines = (line for _, line in read_lines(file))
    head = list(islice(lines, HEADER_SEARCH_ROWS))
    non_empty = [index for index, line in enumerate(head) if line.strip(',;|" \t\r\n')]
    if not non_empty:
        return
    score, start, delimiter = locate_header(file, head, schema)
    if not score:
        cells = max((_split_line(head[non_empty[0]], delimiter) for delimiter in ",;\t|"), key=len)
        raise make_header_error(file, non_empty[0] + 1, cells, schema)
    report.add("lines above the header", sum(index < start for index in non_empty))
    rows = _parse_lines(file, chain(head[start:], lines), start, delimiter)
    for location, row in parse_table(file, rows, schema, report):
        for name, cell in row.items():
            if cell and cell[0] == "'" and _NEEDS_ESCAPE.match(cell):
                row[name] = cell[1:]
        yield location, row


def _format_cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if _NEEDS_ESCAPE.match(value) else value
    return orjson.dumps(value).decode() if isinstance(value, list | dict) else value


def write_table(
    header: Iterable[str], rows: Iterable[Iterable[Any]], stream: BinaryIO, delimiter: str
) -> None:
    """Write cells that a spreadsheet cannot evaluate. Lists and mappings are written as JSON."""
    writer = csv.writer(codecs.getwriter("utf-8")(stream), delimiter=delimiter)
    writer.writerows(map(_format_cell, row) for row in chain([header], rows))


def write_csv(
    records: Iterable[Any],
    stream: BinaryIO,
    report: DroppedFieldReport,
    score_columns: Sequence[str],
    delimiter: str = ",",
) -> None:
    """Write slots inline. The `slots` column holds offsets only for rows that markup would change."""

    def to_cells(record: Any) -> tuple[Any, ...]:
        names = record["id"], record["locale"], record["domain"], record["intent"]
        if any(name and name != name.strip() for name in names[:2]):
            report.add("spaces around an id or a locale, by rows that had them")
        markup = to_markup(record)
        text, slots = (record["text"], record["slots"]) if markup is None else (markup, None)
        return *names[:2], text, *names[2:], slots, *map(record.get, score_columns)

    header = "id", "locale", "text", "domain", "intent", "slots", *score_columns
    write_table(header, map(to_cells, records), stream, delimiter)
