"""Slot definitions from a source, and slot values from a file."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .data_file import DEFAULT_OPTIONS, DataFile, DataOptions, DroppedFieldReport, Location
from .entities import SlotDefinitions
from .formats import csv_files, xlsx
from .formats.detection import SUFFIXES
from .formats.documents import check_type, load_json, load_yaml
from .formats.registry import FORMATS, read_file_records
from .formats.text_files import get_format_suffix
from .reading import DataReader
from .schema.columns import Schema, describe_column
from .sources.resolution import Source, open_data_file

logger = logging.getLogger(__name__)

SlotValues = dict[str, dict[str, str]]
# Location, label, surface form and canonical value.
_Entries = Iterator[tuple[Location | None, str, str, str]]

_TABLE = Schema(
    {
        "label": "label slot entity",
        "value": "value spelling synonym",
        "canonical": "canonical canonical_value",
    },
    required=("value",),
)
# Next to such a column, "value" means the canonical value, so reading only "value" would lose the table.
_SYNONYM_COLUMN = re.compile(r"synonym|spelling", re.IGNORECASE)


def read_slot_definitions(
    source: Source | DataReader, options: DataOptions = DEFAULT_OPTIONS
) -> SlotDefinitions:
    """Read the synonyms, lookup tables, list entities, regexes and system entities of a bot.

    Args:
        source: The training data. Its validation and test splits are not read.
        options: How to read `source`, unless it is a `DataReader`.

    Returns:
        The definitions by slot label. They are empty for a format that has none.
    """
    reader = source if isinstance(source, DataReader) else DataReader(source, options)
    report, tagged_values, intents = DroppedFieldReport(), defaultdict(set), set()
    for file, split in reader.select_files("train"):
        for record in (
            read_file_records(file, split, False, report) if FORMATS[file.format].has_entities else ()
        ):
            intents.add(record["intent"])
            for slot in record["slots"]:
                tagged_values[slot["label"]].add(slot["value"].casefold())
    definitions = report.entities.build_definitions(tagged_values)
    # In Rasa, a regex that is named after an intent is a feature for classification.
    for name in sorted(definitions.slot_patterns.keys() & intents - tagged_values.keys()):
        logger.warning("%s: not used: the regex %r, which is named after an intent", reader.name, name)
        del definitions.slot_patterns[name]
    return definitions


def _read_table_entries(file: DataFile, is_workbook: bool) -> _Entries:
    read_table = xlsx.read_xlsx if is_workbook else csv_files.read_csv
    report = DroppedFieldReport()
    for location, row in read_table(file, report, _TABLE):
        columns = _TABLE.match_columns(row, {})
        for column in (name for name, cell in row.items() if cell and name not in columns.values()):
            if _SYNONYM_COLUMN.match(column):
                hint = 'write one surface form a row under "value", and what it means under "canonical"'
                raise file.make_error(location, f'the column "{column}" cannot be used; {hint}')
            report.add(describe_column(column))
        cells = {field: row[column] for field, column in columns.items()}
        cells["canonical"] = cells.get("canonical") or cells.get("value")
        for field in _TABLE.aliases:
            if not cells.get(field):
                raise file.make_error(location, f'"{field}" is missing; expected label, value and canonical')
        yield location, cells["label"], cells["value"], cells["canonical"]
    report.log_summary(f"{file.name}: not used")


def _read_document_entries(file: DataFile, document: object) -> _Entries:
    for label, values in check_type(file, document, dict, "the file").items():
        line = getattr(label, "line", None)
        if isinstance(values, list):
            values = {check_type(file, value, str, f'a value of "{label}"', line): [] for value in values}
        for canonical, synonyms in check_type(file, values, dict, f'the values of "{label}"', line).items():
            if synonyms and isinstance(synonyms, str):
                hint = "write canonical value: [its surface forms]"
                raise file.make_error(line, f'"{canonical}": "{synonyms}" is ambiguous; {hint}')
            for surface_form in [canonical, *check_type(file, synonyms or [], list, f'"{canonical}"', line)]:
                if check_type(file, surface_form, str, f'a synonym of "{canonical}"', line):
                    yield getattr(surface_form, "line", None), str(label), str(surface_form), str(canonical)


def read_slot_values(path: str | Path) -> SlotValues:
    """Read a file of slot values.

    Args:
        path: JSON or YAML of `{label: [values]}` or `{label: {canonical: [surface forms]}}`, or a table with
            the columns label, value and, optionally, canonical.

    Returns:
        `{label: {surface form: canonical}}`, in which each canonical value also maps to itself.
    """
    file = open_data_file(path, DEFAULT_OPTIONS)
    format = SUFFIXES.get(get_format_suffix(file.path))
    entries: _Entries
    tables: SlotValues = {}
    if format in ("json", "rasa"):
        documents = [load_json(file)] if format == "json" else load_yaml(file)
        tables = {
            str(label): {} for document in documents for label in check_type(file, document, dict, "the file")
        }
        entries = (entry for document in documents for entry in _read_document_entries(file, document))
    else:
        entries = _read_table_entries(file, is_workbook=format == "xlsx")
    for location, label, surface_form, canonical in entries:
        known = tables.setdefault(label, {}).setdefault(surface_form, canonical)
        if known != canonical:
            raise file.make_error(location, f"{surface_form!r} maps to both {known!r} and {canonical!r}")
    if not tables:
        raise file.make_error(None, "there are no slot values")
    return {label: {value: value for value in table.values()} | table for label, table in tables.items()}
