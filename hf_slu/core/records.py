# SPDX-License-Identifier: Apache-2.0
"""The utterance and prediction records, and their validation."""

import reprlib
from collections.abc import Mapping
from datetime import datetime
from itertools import pairwise
from typing import Any, NotRequired, TypedDict

from .errors import InputError

MAX_TEXT_LENGTH = 10_000


class Slot(TypedDict):
    label: str
    start: int
    end: int
    value: str


class Record(TypedDict):
    id: str | None
    locale: str | None
    text: str
    domain: str | None
    intent: str | None
    slots: list[Slot]


class PredictedSlot(Slot):
    score: float
    canonical: str | int | float | None


class Alternative(TypedDict):
    intent: str
    score: float


class Prediction(TypedDict):
    id: str | None
    locale: str | None
    text: str
    domain: str | None
    intent: str | None
    slots: list[PredictedSlot]
    intent_score: float
    domain_score: float | None
    alternatives: NotRequired[list[Alternative]]  # only when `top_k` asks for them


def make_slot(text: str, label: str, start: int, end: int) -> Slot:
    """Return the slot with `label` over `text[start:end]`."""
    return {"label": label, "start": start, "end": end, "value": text[start:end]}


_SHORT_REPR = reprlib.Repr()
_SHORT_REPR.maxlevel, _SHORT_REPR.maxstring, _SHORT_REPR.maxother = 3, 80, 80


def format_value(value: Any) -> str:
    """Return a `repr` of `value` that is truncated to fit in an error message."""
    return _SHORT_REPR.repr(value)


def check_text(text: Any) -> str:
    """Return `text`, or raise `InputError` unless it is a string of at most `MAX_TEXT_LENGTH` characters."""
    if not isinstance(text, str):
        cause = "is missing" if text is None else f"must be a string, not {format_value(text)}"
        raise InputError(f'"text" {cause}')
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"the text has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}")
    return text


def to_record(row: Mapping[str, Any]) -> Record:
    """Validate a row.

    Args:
        row: A mapping with `text`, and optionally the other keys of `Record`.

    Returns:
        A record with every key, whose slots have a `value` and are sorted by offset. Labels and
        spans have no outer whitespace.
    """
    text, slots = check_text(row.get("text")), row.get("slots")
    id, locale, domain, intent = row.get("id"), row.get("locale"), row.get("domain"), row.get("intent")
    # Handling None and `str` inline makes `hf-slu convert` about 6% faster than one call per field.
    return {
        "id": id or None if id is None or type(id) is str else _to_string("id", id),
        "locale": locale or None if locale is None or type(locale) is str else _to_string("locale", locale),
        "text": text,
        "domain": domain.strip() or None if type(domain) is str else _to_string("domain", domain),
        "intent": intent.strip() or None if type(intent) is str else _to_string("intent", intent),
        "slots": [] if slots is None else _validate_slots(text, slots),
    }


def _to_string(key: str, value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, str) or type(value) is int:
        return str(value).strip() or None
    raise InputError(f'"{key}" must be a string, not {format_value(value)}')


def _validate_slots(text: str, spans: Any) -> list[Slot]:
    if not isinstance(spans, list):
        raise InputError(f'"slots" must be a list, not {format_value(spans)}')
    slots: list[Slot] = []
    is_sorted, previous_end = True, 0
    for slot in spans:
        try:
            label, start, end = slot["label"], slot["start"], slot["end"]
        except (KeyError, TypeError):
            raise InputError(
                f'a slot needs "label", "start" and "end", but got {format_value(slot)}'
            ) from None
        if not isinstance(label, str) or not (label := label.strip()):
            raise InputError(f"a slot's label must be a non-empty string, not {format_value(label)}")
        if type(start) is not int or type(end) is not int:
            raise InputError(
                f"slot {label!r} needs integer offsets, not {format_value(start)} and {format_value(end)}"
            )
        if not 0 <= start < end <= len(text):
            raise InputError(f"slot {label!r} spans {start} to {end} in a text of {len(text)} characters")
        value, stated_value = text[start:end], slot.get("value")
        if stated_value != value and stated_value is not None:
            raise InputError(
                f"slot {label!r} has the value {format_value(stated_value)}, but spans {value!r}"
            )
        if len(stripped := value.strip()) < end - start:
            if not stripped:
                raise InputError(f"slot {label!r} holds no text")
            start += len(value) - len(value.lstrip())
            end, value = start + len(stripped), stripped
        if start < previous_end:
            is_sorted = False
        previous_end = end
        slots.append({"label": label, "start": start, "end": end, "value": value})
    if not is_sorted:
        slots.sort(key=lambda slot: slot["start"])
        for first, second in pairwise(slots):
            if second["start"] < first["end"]:
                raise InputError(f"the slots {first['value']!r} and {second['value']!r} overlap")
    return slots


def parse_reference_time(reference_time: datetime | str | None) -> datetime:
    """Return `reference_time`, which may be in ISO 8601, as a `datetime`. None is the local time."""
    if reference_time is None:
        return datetime.now().replace(microsecond=0)
    if isinstance(reference_time, datetime):
        return reference_time
    try:
        return datetime.fromisoformat(reference_time)
    except (TypeError, ValueError):
        raise InputError(
            f"`reference_time` must be a datetime or in ISO 8601, not {format_value(reference_time)}"
        ) from None
