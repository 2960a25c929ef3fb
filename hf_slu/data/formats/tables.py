"""Header detection and row parsing, shared by CSV and xlsx."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...core.errors import InputError
from ...core.records import format_value
from ..data_file import DataFile, DroppedFieldReport, InvalidRow, Location, Rows
from ..schema.columns import Schema

# The number of leading rows that are searched for a header.
HEADER_SEARCH_ROWS = 50


class InvalidCell(str):
    """A cell whose text may differ from what was typed. It is an error only in a column that is used."""


def _strip_cells(cells: Sequence[str]) -> list[str]:
    return list(map(str.strip, cells))


def is_positional(overrides: Mapping[str, str]) -> bool:
    """Return whether `overrides` selects columns by number, which means that the table has no header."""
    return any(overrides.values()) and all(str(column).isdecimal() for column in overrides.values() if column)


def find_header(
    rows: Iterable[Sequence[str]], schema: Schema, overrides: Mapping[str, str]
) -> tuple[int, int]:
    """Return the highest number of fields that a row names, and the index of the first such row."""
    matches = (schema.match_columns(_strip_cells(cells), overrides) for cells in rows)
    scores = [len(fields) * schema.has_required_field(fields) for fields in matches]
    return (max(scores), scores.index(max(scores))) if scores else (0, 0)


def make_header_error(file: DataFile, location: Location, cells: Sequence[str], schema: Schema) -> InputError:
    field, fields = schema.required[0], ", ".join(format_value(cell) for cell in cells[:12])
    hint = f"Set `columns` to {field}=NAME, or to {field}=1 if there is no header"
    return file.make_error(location, f'no header has a "{field}" column; found {fields}. {hint}')


def _is_header(file: DataFile, location: Location, cells: list[str], schema: Schema) -> bool:
    """Return whether the first row of a table is a header.

    Column numbers apply to every file of a run, so a table that names two fields is still read by its names.
    """
    overrides = file.options.columns
    if not is_positional(overrides):
        return True
    if find_header([cells], schema, {})[0] < 2:
        return False
    used = schema.match_columns(cells, overrides).values()
    for field, number in overrides.items():
        if number and 0 < int(number) <= len(cells) and (name := cells[int(number) - 1]) not in used:
            hint = f"set `columns` to {field}={name or 'NAME'}, not {field}={number}"
            raise file.make_error(location, f"the table has a header, so {hint}")
    return True


def parse_table(
    file: DataFile,
    rows: Iterable[tuple[Location, Sequence[str] | InvalidRow]],
    schema: Schema,
    report: DroppedFieldReport,
) -> Rows:
    """Yield each row after the header as a mapping from column to cell, with None for an empty cell."""
    overrides = file.options.columns
    header: list[str] = []
    for location, cells in rows:
        if isinstance(cells, InvalidRow):
            yield location, cells
            continue
        stripped = _strip_cells(cells)
        if not any(stripped):
            continue
        if not header:
            is_header = _is_header(file, location, stripped, schema)
            header = stripped if is_header else [str(n) for n in range(1, len(cells) + 1)]
            used = schema.match_columns(header, overrides)
            text_column = used.get("text")
            for name in used.values():
                if [other.casefold() for other in header].count(name.casefold()) > 1:
                    raise file.make_error(location, f"the header has {name!r} more than once")
            names = [
                name if name and name not in header[: n - 1] else f"{name or 'number'} {n}"
                for n, name in enumerate(header, 1)
            ]
            width = max(n for n, name in enumerate(header, 1) if name)
            if is_header:
                continue
        if stripped[:width] == header[:width]:
            report.add("repeated headers", location=location)
            continue
        if any(stripped[width:]):
            filled = max(n for n, cell in enumerate(stripped, 1) if cell)
            hint = "put a text that holds the separator in double quotes, or name the column"
            yield (
                location,
                file.reject_row(location, f"the row has {filled} cells but the header has {width}; {hint}"),
            )
            continue
        row: dict[str, Any] = dict.fromkeys(names[:width])
        for name, cell, value in zip(names, cells, stripped, strict=False):
            if type(cell) is InvalidCell and name in used.values():
                cause = f"is the error, date or formatted number {cell}; format it as text and retype it"
                row = file.reject_row(location, f'the cell under "{name}" {cause}')
                break
            if value:
                # Offsets in another column would count the spaces around the text.
                row[name] = cell if name == text_column else value
        if "intent" in used and row.get(used["intent"]) is None:
            report.add("empty intent cells, whose rows are unlabelled", location=location)
        yield location, row
