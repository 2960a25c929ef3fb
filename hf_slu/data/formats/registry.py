"""The table of readable formats, and reading one file's records through it."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...core.errors import InputError
from ...core.records import Record, format_value
from ..data_file import DataFile, DroppedFieldReport, InvalidRow, Rows
from ..schema.rows import Layout, RowParser
from ..splits import normalize_split
from . import conll, csv_files, json_files, mtop, parquet, seq_files, text_files, xlsx
from .platforms import dialogflow, rasa, snips


class Format(NamedTuple):
    read: Callable[[DataFile, DroppedFieldReport], Rows]
    # Whether `DataOptions.columns` applies, and rows may have a split column.
    has_columns: bool = False
    has_inline_slots: bool = False
    # Whether a file may define entities. Such a file may have no rows.
    has_entities: bool = False


FORMATS = {
    "jsonl": Format(json_files.read_json_rows, has_columns=True),
    "json": Format(json_files.read_json, has_columns=True, has_entities=True),
    "parquet": Format(parquet.read_parquet, has_columns=True),
    "dataset": Format(parquet.read_dataset, has_columns=True),
    "csv": Format(csv_files.read_csv, has_columns=True, has_inline_slots=True),
    "tsv": Format(csv_files.read_csv, has_columns=True, has_inline_slots=True),
    "xlsx": Format(xlsx.read_xlsx, has_columns=True, has_inline_slots=True),
    "conll": Format(conll.read_conll),
    "mtop": Format(mtop.read_mtop),
    "top": Format(mtop.read_top),
    "rasa": Format(rasa.read_rasa_yaml, has_entities=True),
    "rasa_markdown": Format(rasa.read_rasa_markdown, has_entities=True),
    "snips_yaml": Format(snips.read_snips_yaml, has_entities=True),
    "dialogflow": Format(dialogflow.read_dialogflow, has_entities=True),
    "seq": Format(seq_files.read_seq_files),
    "text": Format(text_files.read_plain_text),
    "unknown": Format(text_files.reject_unknown_format),
}


def build_row_parser(file: DataFile, report: DroppedFieldReport) -> RowParser:
    format = FORMATS[file.format]
    return RowParser(
        file.options.columns if format.has_columns else {},
        report,
        format.has_inline_slots,
        lambda: format.read(file, DroppedFieldReport()),
    )


def count_row_splits(file: DataFile) -> Counter[str]:
    """Count the values of the split column, which must agree with a split that the file's name gives."""
    counts: Counter[str] = Counter()
    if not FORMATS[file.format].has_columns or (file.format == "dataset" and file.split):
        return counts
    parser = build_row_parser(file, DroppedFieldReport())
    for location, row in FORMATS[file.format].read(file, DroppedFieldReport()):
        if isinstance(row, InvalidRow):
            continue
        try:
            column = parser.get_layout(row).fields.get("split")
        except InputError as error:
            file.reject_row(location, error)
            continue
        if column is None and not counts:
            break
        if column is not None and row[column] not in (None, ""):
            split = normalize_split(row[column])
            if file.split not in (None, split):
                hint = "rename the file, or set `columns` to split= to ignore the column"
                raise file.make_error(
                    location, f"the row's split is {split}, but the file's is {file.split}; {hint}"
                )
            counts[split] += 1
    return Counter() if file.split else counts


def _get_intent_hint(file: DataFile, layout: Layout) -> str:
    """Return the end of the error message for a row without an intent."""
    if file.format == "text":
        return "; the file was read as plain text"
    if "intent" in layout.fields or not layout.unused or not FORMATS[file.format].has_columns:
        return ""
    names = " or ".join(format_value(name) for name, _ in layout.unused[:20])
    return f"; if it is under {names}, set `columns` to intent=NAME"


def read_file_records(
    file: DataFile, split: str | None, labelled: bool, report: DroppedFieldReport
) -> Iterator[Record]:
    """Yield the records of `file`; with `split`, only those whose split column has that value."""
    parser, location, row_count, slot_count = build_row_parser(file, report), None, 0, 0
    parse_row, locale = parser.parse_row, file.locale
    for location, row in FORMATS[file.format].read(file, report):
        try:
            if (split is not None and parser.get_split(row) != split) or not (
                record := parse_row(row, location)
            ):
                continue
            if labelled and record["intent"] is None:
                raise InputError(f"the row has no intent{_get_intent_hint(file, parser.get_layout(row))}")
        except InputError as error:
            raise file.make_error(location, error) from None
        if locale and record["locale"] is None:
            record["locale"] = locale
        row_count += 1
        slot_count += len(record["slots"])
        yield record
    report.row_counts[file.name] = row_count
    report.row_count += row_count
    report.slot_count += slot_count
    if location is None and not FORMATS[file.format].has_entities:
        raise file.make_error(None, "there are no rows")
