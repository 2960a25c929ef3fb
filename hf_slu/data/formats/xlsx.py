"""Excel workbooks. Every visible sheet with a header is read, and sheets named after splits are splits."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from ...core.errors import InputError
from ..data_file import DataFile, DroppedFieldReport, Location, Rows
from ..limits import MAX_SHEET_ROWS, MAX_WORKBOOK_BYTES, check_archive_size
from ..schema.columns import RECORD_SCHEMA, Schema
from ..splits import assign_splits, normalize_split, parse_split_name
from .tables import (
    HEADER_SEARCH_ROWS,
    InvalidCell,
    find_header,
    is_positional,
    make_header_error,
    parse_table,
)


def _format_cell(cell: Any) -> str:
    """Return the text that the spreadsheet displays for a cell."""
    from openpyxl.utils.escape import unescape

    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e":
        return InvalidCell(value)
    if isinstance(value, str):
        return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if cell.number_format in ("General", "@"):
            return f"{value:.15g}" if isinstance(value, float) else str(value)
        if digits := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format):
            return f"{value:0{len(digits[0])}.{len(digits[2] or '')}f}"
    return InvalidCell(value)


@contextmanager
def _convert_openpyxl_errors(file: DataFile) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # A damaged workbook fails in openpyxl with errors of nearly any type.
        raise file.make_error(None, f"the file is not a readable xlsx workbook: {error}") from None


def _iterate_cells(file: DataFile, sheet: Any) -> Iterator[tuple[Location, list[str]]]:
    # Some programs write wrong dimensions, which would truncate the sheet.
    sheet.reset_dimensions()
    with _convert_openpyxl_errors(file):
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > MAX_SHEET_ROWS:
                raise file.make_error(None, f'sheet "{sheet.title}" has over {MAX_SHEET_ROWS:,} rows')
            yield f'sheet "{sheet.title}", row {number}', [_format_cell(cell) for cell in cells]


def _add_split(file: DataFile, rows: Rows, split: str, schema: Schema) -> Rows:
    """Give `rows` the split of their sheet, which a split column must agree with."""
    column = None
    for location, row in rows:
        if row:
            column = column or schema.match_columns(row, file.options.columns).get("split", "split")
            if row.get(column) and normalize_split(row[column]) != split:
                raise file.make_error(
                    location, f"the row's split is {row[column]}, but the sheet's is {split}"
                )
            row[column] = split
        yield location, row


def _read_sheets(file: DataFile, workbook: Any, report: DroppedFieldReport, schema: Schema) -> Rows:
    tables, first_row, overrides = [], None, file.options.columns
    for sheet in workbook.worksheets:
        rows = (row for row in _iterate_cells(file, sheet) if any(row[1]))
        head = list(islice(rows, HEADER_SEARCH_ROWS))
        if not head:
            continue
        first_row = first_row or head[0]
        score, start = (
            (1, 0) if is_positional(overrides) else find_header((c for _, c in head), schema, overrides)
        )
        tables.append((sheet, score * (sheet.sheet_state == "visible"), start, chain(head[start:], rows)))
    max_score = max((score for _, score, _, _ in tables), default=0)
    if first_row and not max_score:
        raise make_header_error(file, *first_row, schema)
    # If another sheet has a full header, a sheet with one matching cell such as "Example" holds notes.
    min_score = min(max_score, 2)
    with file.locate_errors(None):
        names = {
            sheet.title: parse_split_name([sheet.title])
            for sheet, score, _, _ in tables
            if score >= min_score
        }
        splits = assign_splits(names, lambda title: f'sheet "{title}"')
    for sheet, _, start, cells in tables:
        if sheet.title not in splits:
            report.add(f'rows of sheet "{sheet.title}"', start + sum(1 for _ in cells))
            continue
        report.add("lines above the header", start)
        table = parse_table(file, cells, schema, report)
        yield from (
            _add_split(file, table, splits[sheet.title] or "train", schema) if any(splits.values()) else table
        )


def read_xlsx(file: DataFile, report: DroppedFieldReport, schema: Schema = RECORD_SCHEMA) -> Rows:
    import openpyxl

    with file.path.open("rb") as stream:
        with _convert_openpyxl_errors(file), warnings.catch_warnings():
            # The warnings concern styles and validation rules, which are not read.
            warnings.simplefilter("ignore", UserWarning)
            sizes = [member.file_size for member in zipfile.ZipFile(stream).infolist()]
            check_archive_size(file.name, len(sizes), sum(sizes), MAX_WORKBOOK_BYTES)
            workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True)
        yield from _read_sheets(file, workbook, report, schema)
