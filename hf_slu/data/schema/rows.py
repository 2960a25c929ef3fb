"""Parsing a row, with any column names and any slot notation, into a record."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import orjson

from ...core.errors import InputError
from ...core.records import Record, check_text, format_value, to_record
from ..data_file import DroppedFieldReport, InvalidRow, Location
from ..splits import normalize_split
from .columns import RECORD_SCHEMA, describe_column
from .logical_forms import parse_logical_form
from .markup import has_markup, parse_markup, to_markup
from .spans import parse_spans
from .tags import UNALIGNED_TEXTS, align_slots, is_tag, join_tagged_tokens

ANNOTATION_FIELDS = {"slots", "annotated", "tokens", "tags", "parse"}
_RECORD_KEYS = frozenset(Record.__annotations__)
_LIST_START = re.compile(r"""\s*\[\s*['"{(\[\]]""")
_SPAN_LIST_START = re.compile(r"""\[\s*(?:\[\d+,|\{[^\[\]]*["']start(?:_offset)?["']|\{.*"labels")""")
_EMPTY_VALUES: tuple[Any, ...] = (None, "", [])
_MAX_LAYOUTS = 256
_NOTATION_SAMPLE_SIZE = 200


class Layout(NamedTuple):
    """The meaning of one set of columns. A file has few distinct sets, so each layout is cached."""

    fields: dict[str, str]
    unused: list[tuple[str, str]]
    is_record: bool


def _parse_list(cell: str, field: str) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(cell)
    # A saved data frame has Python literals. A numpy array has no commas, and would read as one string.
    if not re.search(r"""['"]\s+['"]""", cell):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(cell)
    raise InputError(f'"{field}" is not a valid list: {format_value(cell)}')


def _to_list(value: Any, field: str) -> list[Any]:
    """Return `value` as a list. A string is parsed as a list literal, or else split at whitespace."""
    if isinstance(value, str):
        if not _LIST_START.match(value):
            return value.split()
        value = _parse_list(value.strip(), field)
    if isinstance(value, dict) and all(isinstance(column, list) for column in value.values()):
        # Older releases of `datasets` store a list of objects as an object of lists.
        if len({len(column) for column in value.values()}) > 1:
            raise InputError(f'the lists in "{field}" differ in length')
        return [dict(zip(value, item, strict=True)) for item in zip(*value.values(), strict=True)]
    if not isinstance(value, list):
        raise InputError(f'"{field}" must be a list, not {format_value(value)}')
    return value


def _is_span_list(value: Any) -> bool:
    """Return whether `value` is a non-empty list of spans, or such a list as JSON."""
    if isinstance(value, str):
        return _SPAN_LIST_START.match(value) is not None
    first = value[0] if isinstance(value, list) and value else None
    return (isinstance(first, dict) and bool(first.keys() & {"start", "start_offset"})) or (
        isinstance(first, list) and len(first) == 3
    )


def _has_tags(value: Any) -> bool:
    """Return whether `value` is a list or a string with a token tag, and not a class or keywords."""
    with suppress(InputError):
        return any(map(is_tag, _to_list(value, "tags")))
    return False


def _parse_intent(value: Any, column: str) -> Any:
    """Return the one intent in a list, Label Studio's `{"choices": [...]}` or spaCy's `{name: score}`."""
    if isinstance(value, str) and value.startswith(('["', "['", '{"choices"')):
        with suppress(InputError):
            value = _parse_list(value, column)
    if isinstance(value, dict):
        value = value.get("choices") or [name for name, score in value.items() if score == 1]
    if isinstance(value, list) and len(value) > 1:
        raise InputError(f'"{column}" holds {format_value(value)}, but a row can have only one intent')
    return next(iter(value), None) if isinstance(value, list) else value


def _normalize_tool_values(values: dict[str, Any], fields: dict[str, str], span_lists: list[Any]) -> None:
    """Disambiguate "label" and "labels", under which doccano and Label Studio store classes or spans."""
    for field in ("intent", "tags"):
        if _is_span_list(values.get(field)):
            span_lists = [*span_lists, values.pop(field)]
    if span_lists:
        span_lists = [values.get("slots") or [], *span_lists]
        values["slots"] = [span for spans in span_lists for span in _to_list(spans, "slots")]
    labels = (
        values.get("tags")
        if fields.get("tags") == "labels" and not fields.keys() & {"intent", "tokens"}
        else None
    )
    if isinstance(labels, list) and len(labels) == 1 and not is_tag(labels[0]):
        values["intent"] = values.pop("tags")
    values["intent"] = _parse_intent(values.get("intent"), fields.get("intent", "labels"))


def _match_tool_columns(row: Mapping[str, Any], fields: dict[str, str]) -> None:
    """Add the columns that only annotation tools use for the text and the intent."""
    if "text" not in fields and isinstance(row.get("data"), str):  # doccano 1.4 to 1.6
        fields["text"] = "data"
    # Label Studio's templates have these names for the class, and "label" for the spans.
    if "annotation_id" in row and fields.get("intent", "label") == "label":
        for name in filter(row.__contains__, ("topic", "sentiment", "choice")):
            fields["intent"] = name


def _detect_notation(row: Mapping[str, Any], fields: dict[str, str]) -> str | None:
    """Return "markup" or "offsets" if `row` shows which of them its table prefers."""
    text, cell = row[fields["text"]] or "", row[fields["slots"]]
    if cell is None:
        return "markup" if has_markup(text) else None
    with suppress(InputError):
        slots = parse_spans(text, _to_list(cell, "slots"), DroppedFieldReport(), 0)
        # `write_records` uses offsets too, but only where markup cannot represent the row.
        if slots and to_markup(to_record({"text": text, "slots": slots})) is not None:
            return "offsets"
    return None


class RowParser:
    """Parses the rows of one file.

    With `parse_inline`, the text column may contain slot markup, unless the table states its slots as spans.
    `read_rows` reads the table again, to determine that. Without `parse_inline`, only a row that has an
    intent and no column for slots may contain markup.
    """

    def __init__(
        self,
        columns: Mapping[str, str],
        report: DroppedFieldReport,
        parse_inline: bool = False,
        read_rows: Callable[[], Iterable[tuple[Location, Any]]] = tuple,
    ) -> None:
        self._read_rows = read_rows
        self.columns, self.report, self.parse_inline = columns, report, parse_inline
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._last_names: list[str] | None = None

    def get_layout(self, row: Mapping[str, Any]) -> Layout:
        names = tuple(row)
        if names not in self._layouts:
            fields = RECORD_SCHEMA.match_columns(names, self.columns)
            _match_tool_columns(row, fields)
            # Later rows may omit an overridden column, like any optional one.
            if not self._layouts or not RECORD_SCHEMA.has_required_field(fields):
                RECORD_SCHEMA.require_columns(
                    [*names, *(["text"] if fields.get("text") == "data" else [])], self.columns
                )
            if (
                "split" in fields
                and self._layouts
                and "split" not in next(iter(self._layouts.values())).fields
            ):
                raise InputError("the row names a split, though the first row does not")
            unused = [(name, describe_column(name)) for name in names if name not in fields.values()]
            is_record = not self.parse_inline and fields == {
                name: name for name in _RECORD_KEYS.intersection(names)
            }
            if len(self._layouts) > _MAX_LAYOUTS:
                self._layouts.popitem()
            self._layouts[names] = Layout(fields, unused, is_record)
        return self._layouts[names]

    @cached_property
    def _has_span_cells(self) -> bool:
        return any(
            _is_span_list(cell)
            for _, row in self._read_rows()
            if not isinstance(row, InvalidRow)
            for cell in row.values()
        )

    @cached_property
    def _prefers_offsets(self) -> bool:
        """Whether a table with a slots column states its slots as offsets at least as often as in markup."""
        rows = (row for _, row in self._read_rows() if not isinstance(row, InvalidRow))
        notations = filter(None, (_detect_notation(row, self.get_layout(row).fields) for row in rows))
        counts = Counter(islice(notations, _NOTATION_SAMPLE_SIZE))
        return counts["offsets"] >= max(1, counts["markup"])

    def _has_markup(self, row: Mapping[str, Any], fields: dict[str, str]) -> bool:
        """Return whether brackets in the text of `row` are slot markup."""
        if not self.parse_inline:
            # A table that was loaded into a data frame or a `Dataset` still has its markup.
            return (
                isinstance(text := row[fields["text"]], str)
                and "[" in text
                and "intent" in fields
                and type(row[fields["intent"]]) in (str, int)
                and ANNOTATION_FIELDS.isdisjoint(fields)
                and "annotation_id" not in row
                and has_markup(text)
            )
        if "slots" in fields:
            return "]" not in (row[fields["text"]] or "") or not self._prefers_offsets
        # Label Studio and doccano store spans under these columns, whose cell is empty in a row without any.
        may_have_spans = (
            "annotation_id" in row
            or "annotations" in row
            or any(field in fields and not row[fields[field]] for field in ("intent", "tags"))
        )
        return not (may_have_spans and self._has_span_cells)

    def has_annotations(self, row: Mapping[str, Any]) -> bool:
        """Return whether `row` states slots. In a log, "tags" and "words" have other meanings."""
        fields = self.get_layout(row).fields
        if "text" not in fields or fields.keys() & {"slots", "annotated", "parse"}:
            return True
        return "tags" in fields and (_is_span_list(tags := row[fields["tags"]]) or _has_tags(tags))

    def get_split(self, row: Mapping[str, Any]) -> str:
        column = self.get_layout(row).fields.get("split")
        if column is None or row[column] in (None, ""):
            raise InputError("the row names no split, though other rows do")
        return normalize_split(row[column])

    def parse_row(self, row: dict[str, Any], location: Location) -> Record | None:
        """Return the record of `row`, or None if its annotator rejected or skipped it."""
        # Consecutive rows nearly always have the same columns, and comparing them is faster than hashing.
        if (names := [*row]) != self._last_names:
            self._last_layout, self._last_names = self.get_layout(row), names
        fields, unused, is_record = self._last_layout
        span_columns: Sequence[str] = ()
        if unused:
            if row.get("answer") in ("reject", "ignore") or row.get("annotation_id", 0) in (None, ""):
                self.report.add("rows that were rejected, skipped or not annotated", location=location)
                return None
            # Label Studio names each column after a control, and doccano 1.2 has "annotations".
            if "annotation_id" in row or "annotations" in row:
                span_columns = [column for column, _ in unused if _is_span_list(row[column])]
            for column, description in unused:
                if row[column] not in _EMPTY_VALUES and column not in span_columns:
                    self.report.counts[description] += 1
        if is_record and not span_columns and ("slots" in row or not self._has_markup(row, fields)):
            slots = row.get("slots")
            for slot in slots if type(slots) is list else ():
                if type(slot) is not dict or len(slot) > (4 if "value" in slot else 3):
                    break
            else:
                try:
                    return to_record(row)
                except InputError:
                    pass  # The general path below repairs the row, or raises.
        values = {field: row[column] for field, column in fields.items()}
        intent = values.get("intent")
        if span_columns or "labels" in row or not (type(intent) is str and intent[:1] not in "[{"):
            _normalize_tool_values(values, fields, [row[column] for column in span_columns])
        if values.get("parse") is not None:
            text = None if values.get("text") is None else check_text(values["text"]).strip()
            intent, values["text"], values["slots"] = parse_logical_form(values["parse"], text, self.report)
            values["intent"] = values.get("intent") or intent
        else:
            values["text"], values["slots"] = self._parse_annotations(values, row, fields, location)
        return to_record(values)

    def parse_text(self, row: dict[str, Any], location: Location) -> str:
        """Return the text of `row`, without validating labels in other columns. A missing text is empty."""
        fields = self.get_layout(row).fields
        if "text" not in fields:
            return record["text"] if (record := self.parse_row(row, location)) else ""
        text = check_text("" if row[fields["text"]] is None else row[fields["text"]])
        is_inline = self._has_markup(row, fields) and not any(
            row[fields[key]] for key in fields.keys() & ANNOTATION_FIELDS
        )
        return parse_markup(text.strip(), "text", self.report, location)[0] if is_inline else text

    def _parse_annotations(
        self, values: dict[str, Any], row: dict[str, Any], fields: dict[str, str], location: Location
    ) -> tuple[Any, Any]:
        text, tokens, tags = values.get("text"), values.get("tokens"), values.get("tags")
        slots = None if values.get("slots") is None else _to_list(values["slots"], "slots")
        if slots and all(isinstance(slot, str) for slot in slots):
            slots, tags = None, slots
        if slots is not None and text is not None:
            text = check_text(text)
            return text, parse_spans(text, slots, self.report, location)
        if (annotated := values.get("annotated")) is not None:
            if not isinstance(annotated, str):
                raise InputError(f'"{fields["annotated"]}" must be a string, not {format_value(annotated)}')
            is_massive = fields["annotated"] == "annot_utt"
            labelled = parse_markup(
                annotated, "massive" if is_massive else "annotated", self.report, location
            )
        elif tags not in (None, []) or (tokens is not None and text is None):
            words = check_text(text).split() if tokens is None else _to_list(tokens, "tokens")
            if not all(isinstance(word, str) for word in words):
                raise InputError(f"tokens must be strings, but got {format_value(words)}")
            tags = ["O"] * len(words) if tags is None else tags
            tags = [tags] if type(tags) is int else _to_list(tags, "tags")
            if tokens is None and tags and not any(map(is_tag, tags)):
                field = "slots" if values.get("tags") is None else "tags"
                hint = f"to ignore that column, set `columns` to {field}="
                if "intent" not in fields:
                    hint += f", or to intent={fields[field]} if it is the intent"
                raise InputError(
                    f'"{fields[field]}" holds {format_value(tags)}, which is not slots or tags; {hint}'
                )
            labelled = join_tagged_tokens(words, tags)
        elif isinstance(text, str) and self._has_markup(row, fields):
            return parse_markup(text.strip(), "text", self.report, location)
        else:
            return text, None
        if text is None:
            if slots:
                raise InputError('slots with offsets need a "text"')
            return labelled
        aligned = align_slots(labelled[1], check_text(labelled[0]), check_text(text))
        if aligned is None:
            self.report.add(UNALIGNED_TEXTS, location=location)
            return labelled
        return text, aligned
