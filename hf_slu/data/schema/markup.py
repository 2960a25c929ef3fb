"""Inline slots: `[madonna](artist)`, `[madonna]{"entity": "artist"}`, `[artist : madonna]`."""

import re
from contextlib import suppress
from typing import Any, Literal

import orjson

from ...core.errors import InputError
from ...core.records import Record, Slot, format_value
from ..data_file import DroppedFieldReport, Location
from .spans import FURTHER_LABELS, append_slot, register_entity

# "text" is a column of ordinary text, and "annotated" a column that is known to hold markup.
Syntax = Literal["text", "annotated", "rasa", "massive"]

_OBJECT = r"\{[^{}]*+\}"
_URL = r"\w+://|www\.|mailto:|tel:"
_LINK = rf"{_URL}|[^():]*[/#@?]|[^():]*\.(?:html?|md|pdf|com|org|net)\)"
_LABEL_FIRST = r"\[(?P<label>[^\s\[\]]++) : (?P<content>[^\[\]]*+)\]"
# The label starts with a letter, so that `[10:30]` stays text.
_LOOSE_LABEL_FIRST = r"\[\s*+(?P<label>[^\s\[\]]++(?= : )|[^\W\d][^\[\]:]*+) ?:(?!//)(?P<content>[^\[\]]*+)\]"


def _build_value_first_pattern(link: str) -> str:
    return (
        rf"\[(?P<value>[^\[\]]*+)\](?:\((?!{link})(?P<name>[^()\[\]]*+)\)"
        rf"|(?P<json>{_OBJECT}|\[\s*+{_OBJECT}(?:\s*+,\s*+{_OBJECT})*+\s*+\]))"
    )


_SLOT_PATTERNS = {
    "text": re.compile(rf"{_build_value_first_pattern(_LINK)}|(?!\[\d+ : ){_LABEL_FIRST}(?![({{])"),
    "annotated": re.compile(rf"{_build_value_first_pattern(_URL)}|{_LOOSE_LABEL_FIRST}(?![({{])"),
    "rasa": re.compile(_build_value_first_pattern(_URL)),
    "massive": re.compile(_LABEL_FIRST),
}
# Markup that lacks a closing bracket.
_MALFORMED_SLOT = re.compile(
    r"\]\([^()]*+(?:\(|$)|\]\{[^{}]*+$|\[[^\W\d][\w.-]*+ : [^\[\]]*+$|\[[^\[\]()]*+\([\w.-]++\)[^\[\]]*+$"
)


def has_markup(text: str) -> bool:
    return _SLOT_PATTERNS["text"].search(text) is not None


def _parse_annotation(match: re.Match[str], report: DroppedFieldReport) -> tuple[str, str]:
    """Return the text and the label of one annotation."""
    if match.lastgroup == "content":
        return match["content"].strip(), match["label"].strip()
    if match.lastgroup == "name":
        label, _, canonical = match["name"].partition(":")
        if not canonical and label.strip():
            return match["value"], report.entities.add_label(label.strip())
        entities: Any = {"entity": label, "value": canonical.strip() or None}
    else:
        try:
            entities = orjson.loads(match["json"])
        except orjson.JSONDecodeError:
            raise InputError(f"the annotation {format_value(match['json'])} is not valid JSON") from None
    first, *others = entities if isinstance(entities, list) else [entities]
    report.add(FURTHER_LABELS, len(others))
    return match["value"], register_entity(first, match["value"].strip(), report)


def parse_markup(
    markup: str, syntax: Syntax, report: DroppedFieldReport, location: Location
) -> tuple[str, list[Slot]]:
    """Return the text without its markup, and its slots."""
    if "[" not in markup and "]" not in markup:
        return markup, []
    text, position = "", 0
    slots: list[Slot] = []
    for match in _SLOT_PATTERNS[syntax].finditer(markup):
        value, label = _parse_annotation(match, report)
        text = append_slot(text + markup[position : match.start()], value, label, slots)
        position = match.end()
    text += markup[position:]
    if "[" in text or "]" in text:
        if malformed := _MALFORMED_SLOT.search(text):
            context = format_value(text[max(malformed.start() - 20, 0) : malformed.end() + 20])
            raise InputError(f"the slot near {context} is malformed; write [value](label) or [label : value]")
        report.add_repair("brackets kept as text, as they are not [value](label)", location=location)
    return text, slots


def to_markup(record: Record) -> str | None:
    """Return the text with inline slots, or None if parsing that would change the text or the slots."""
    text, position, markup = record["text"], 0, ""
    for slot in record["slots"]:
        markup += f"{text[position : slot['start']]}[{slot['value']}]({slot['label']})"
        position = slot["end"]
    markup += text[position:]
    with suppress(InputError):
        if parse_markup(markup.strip(), "text", DroppedFieldReport(), 0) == (text, record["slots"]):
            return markup
    return None
