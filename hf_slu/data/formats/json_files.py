"""JSON Lines, and JSON documents: lists of rows, and the exports of platforms and annotation tools."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any, BinaryIO

import orjson

from ...core.errors import InputError
from ...core.records import format_value
from ..data_file import DataFile, DroppedFieldReport, InvalidRow, Location, Rows
from ..schema.columns import RECORD_SCHEMA
from ..splits import SPLITS, normalize_split
from .documents import format_json_error, get_list, load_json
from .platforms import alexa, azure, label_studio, rasa, snips
from .text_files import read_lines

# The detector and the reader of each platform whose export is one JSON object.
_PLATFORMS = (
    (azure.is_luis, azure.read_luis),
    (azure.is_clu, azure.read_clu),
    (alexa.is_alexa, alexa.read_alexa),
    (lambda document: "rasa_nlu_data" in document, rasa.read_rasa_json),
    (snips.is_snips, snips.read_snips_json),
)
# The keys of an item that groups the examples of one intent, as in `{"tag": ..., "patterns": [...]}`.
_GROUP_INTENT_KEYS = ("tag", "intent", "name")
_GROUP_EXAMPLE_KEYS = ("patterns", "examples", "utterances", "text")


def _is_pair(item: Any) -> bool:
    return (
        isinstance(item, list)
        and len(item) == 2
        and isinstance(item[0], str)
        and isinstance(item[1], str | dict)
    )


def _reject_non_object(file: DataFile, location: Location, item: Any) -> InvalidRow:
    return file.reject_row(location, f"expected a JSON object, not {format_value(item)}")


def _expand_item(
    file: DataFile, item: Any, report: DroppedFieldReport, location: Location
) -> list[dict[str, Any]]:
    """Return the rows of one item: an object, a text, a pair, a Label Studio task or an intent's examples."""
    if isinstance(item, str):
        return [{"text": item}]
    if _is_pair(item):  # CLINC150's [text, intent], or spaCy's [text, annotations]
        return [{**(item[1] if isinstance(item[1], dict) else {"intent": item[1]}), "text": item[0]}]
    if not isinstance(item, dict):
        return [_reject_non_object(file, location, item)]
    if label_studio.is_task(item):
        with file.locate_errors(location):
            return list(filter(None, [label_studio.parse_task(file, item, report, location)]))
    example_key = next((key for key in _GROUP_EXAMPLE_KEYS if isinstance(item.get(key), list)), None)
    intent_key = example_key and next((key for key in _GROUP_INTENT_KEYS if key in item), None)
    if not example_key or not intent_key:
        return [item]
    for key in item:
        report.add(f'key "{key}"', key not in (example_key, intent_key) and bool(item[key]))
    with file.locate_errors(location):
        texts = [text for text in get_list(item, example_key, str) if text.strip()]
    if not texts:
        report.empty_intents[str(item[intent_key])] = None
    return [{"text": text, "intent": item[intent_key]} for text in texts]


def read_json_rows(file: DataFile, report: DroppedFieldReport) -> Rows:
    """Yield the rows of a JSON Lines file."""
    for number, line in read_lines(file):
        try:
            row = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            if not line.isspace():
                yield number, file.reject_row(number, format_json_error(error))
            elif file.keeps_blank_lines:
                yield number, InvalidRow()
            continue
        if type(row) is dict and "data" not in row and "patterns" not in row:
            yield number, row
        elif isinstance(row, str):
            yield number, _reject_non_object(file, number, row)
        else:
            yield from ((number, item) for item in _expand_item(file, row, report, number))


def _read_items(file: DataFile, items: list[Any], report: DroppedFieldReport, key: str | None = None) -> Rows:
    """Yield the rows of a list, in the split that `key` names."""
    suffix, split = ("", None) if key is None else (f' of "{key}"', _get_key_split(key))
    report.add("null items", items.count(None))
    for number, item in enumerate(items, 1):
        location = f"item {number}{suffix}"
        is_row = type(item) is dict and type(item.get("text")) is str
        for row in (item,) if is_row else () if item is None else _expand_item(file, item, report, location):
            yield location, {**row, "split": split} if split and row else row


def _get_key_split(key: str) -> str:
    # CLINC150 stores the out-of-scope rows of each split under a separate key.
    return normalize_split(key.removeprefix("oos_"))


def _read_document(file: DataFile, document: Any, report: DroppedFieldReport) -> Rows:
    if isinstance(document, list):
        if any(azure.is_clu_utterance(item) for item in document):
            return azure.read_utterances(file, {"utterances": document}, report)
        return _read_items(file, document, report)
    if not isinstance(document, dict):
        raise file.make_error(1, f"expected a list of rows, not {format_value(document)}")
    for is_platform, read_platform in _PLATFORMS:
        if is_platform(document):
            return read_platform(file, document, report)
    row_lists = {
        key: items
        for key, items in document.items()
        if isinstance(items, list) and any(isinstance(item, dict) or _is_pair(item) for item in items[:10])
    }
    fields = RECORD_SCHEMA.match_columns(document.keys() - row_lists.keys(), file.options.columns)
    if RECORD_SCHEMA.has_required_field(fields) or not row_lists or label_studio.is_task(document):
        return _read_items(file, [document], report)
    split_keys = sorted(
        (key for key in row_lists if _get_key_split(key) in SPLITS), key=lambda key: key.startswith("oos_")
    )
    if not split_keys and len(row_lists) > 1:
        raise file.make_error(None, f"expected one list of rows, but found {format_value([*row_lists])}")
    for key in sorted(document.keys() - (split_keys or row_lists)):
        report.add(f'key "{key}"')
    if split_keys:
        return (row for key in split_keys for row in _read_items(file, row_lists[key], report, key))
    return _read_items(file, next(iter(row_lists.values())), report)


def read_json(file: DataFile, report: DroppedFieldReport) -> Rows:
    with file.locate_errors(None):
        yield from _read_document(file, load_json(file), report)


def _to_json_value(value: Any) -> str:
    """Serialize the Parquet column types that JSON lacks."""
    if isinstance(value, Decimal | timedelta | datetime):
        return str(value)
    raise TypeError


def _serialize_records(records: Iterable[Mapping[str, Any]], option: int) -> Iterator[bytes]:
    for record in records:
        try:
            yield orjson.dumps(record, _to_json_value, option)
        except orjson.JSONEncodeError as error:
            raise InputError(f"cannot write {format_value(record.get('text'))} as JSON: {error}") from None


def write_json_lines(records: Iterable[Mapping[str, Any]], stream: BinaryIO, *_: Any) -> None:
    stream.writelines(_serialize_records(records, orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY))


def write_json(records: Iterable[Mapping[str, Any]], stream: BinaryIO, *_: Any) -> None:
    stream.write(b"[")
    for index, encoded in enumerate(_serialize_records(records, orjson.OPT_SERIALIZE_NUMPY)):
        stream.write((b",\n" if index else b"\n") + encoded)
    stream.write(b"\n]\n")
