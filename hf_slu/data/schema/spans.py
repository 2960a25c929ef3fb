"""The one parser of character spans. Every format's offsets are checked and repaired here."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...core.records import MAX_TEXT_LENGTH, Slot, check_text, format_value, make_slot
from ...core.segmentation import split_words
from ..data_file import DroppedFieldReport, Location
from .tags import remove_whitespace

FURTHER_LABELS = "further labels on the same span"  # a key of `DroppedFieldReport`


class _OffsetKeys(NamedTuple):
    start: str
    end: str
    encoding: str | None = None  # the offsets count code units of this encoding, not code points


_OFFSET_KEYS = (
    _OffsetKeys("start", "end"),
    _OffsetKeys("start_offset", "end_offset"),  # doccano
    _OffsetKeys("startPos", "endPos", "utf-16-le"),  # LUIS, whose end is inclusive
    _OffsetKeys("offset", "length", "utf-16-le"),  # Azure CLU
)
_LABEL_KEYS = ("label", "entity", "slot", "slot_name", "labels", "category", "type")
_TEXT_KEYS = ("text", "word")
# Keys that only repeat the offsets or identify the annotation in its tool.
_REDUNDANT_KEYS = ("id", "token_start", "token_end", "answer", "children")
_KNOWN_KEYS = {
    "value",
    "role",
    *_TEXT_KEYS,
    *_REDUNDANT_KEYS,
    *(key for keys in _OFFSET_KEYS for key in keys[:2]),
}


def append_slot(text: str, value: str, label: str, slots: list[Slot]) -> str:
    """Return `text + value`, and append the slot that spans `value` without its outer whitespace."""
    if not (stripped := value.strip()):
        raise InputError(f"slot {label!r} holds no text")
    start = len(text) + value.index(stripped)
    slots.append({"label": label, "start": start, "end": start + len(stripped), "value": stripped})
    return text + value


def join_chunks(chunks: Iterable[tuple[str, str | None]]) -> tuple[str, list[Slot]]:
    """Concatenate (text, label) pairs, and return the text with a slot for each labelled chunk."""
    text, slots = "", list[Slot]()
    for value, label in chunks:
        text = append_slot(text, value, label, slots) if label and value.strip() else text + value
        check_text(text)
    return text, slots


def decode_offsets(text: str, start: int, end: int, encoding: str) -> tuple[int, int] | None:
    """Convert offsets in code units of `encoding` to code points. Returns None if they do not fit `text`."""
    unit_size = len(" ".encode(encoding))
    with suppress(UnicodeError):
        encoded = text.encode(encoding)
        if 0 <= start <= end <= len(encoded) // unit_size:
            return len(encoded[: start * unit_size].decode(encoding)), len(
                encoded[: end * unit_size].decode(encoding)
            )
    return None


def register_entity(annotation: dict[str, Any], surface_form: str, report: DroppedFieldReport) -> str:
    """Return the slot label of an `{"entity", "role", "value"}` annotation, and record its synonym."""
    entity, role, canonical = annotation.get("entity"), annotation.get("role"), annotation.get("value")
    if not isinstance(entity, str) or not entity.strip() or not isinstance(role, str | None):
        raise InputError(
            f'the annotation {format_value(annotation)} needs an "entity" and "role" of type string'
        )
    entity = entity.strip().replace("::", ".")  # LUIS writes a hierarchical entity as `Parent::Child`
    if isinstance(canonical, dict | list):
        report.add("structured entity values")
    elif canonical not in (None, surface_form):
        report.entities.add_value(entity, str(canonical), [surface_form], is_annotation=True)
    for key in annotation.keys() - _KNOWN_KEYS - {"entity"}:
        report.add(f"entity {key}s", annotation[key] is not None)
    return report.entities.add_label(entity, role and role.strip())


def _find_inner_offsets(text: str) -> set[int]:
    """Return the offsets that are inside a word."""
    return {offset for start, end in split_words(text) for offset in range(start + 1, end)}


def _locate_text(text: str, stated: str, start: int, end: int) -> tuple[int, int] | None:
    """Return the span of `stated`, under another offset convention or else at its nearest occurrence."""
    alternatives = [decode_offsets(text, start, end, encoding) for encoding in ("utf-16-le", "utf-8")]
    for span in (*alternatives, (start, end + 1)):
        if span and span[0] >= 0 and text[span[0] : span[1]].strip() == stated:
            return span
    inner_offsets = _find_inner_offsets(text)
    ranks = {
        index: (index in inner_offsets or index + len(stated) in inner_offsets, abs(index - start))
        for index in range(len(text))
        if text.startswith(stated, index)
    }
    best_rank = min(ranks.values(), default=None)
    best = [index for index, rank in ranks.items() if rank == best_rank]
    return (best[0], best[0] + len(stated)) if len(best) == 1 else None


def _matches_text(text: str, start: int, end: int, stated: str, may_be_synonym: bool) -> bool:
    if not 0 <= start < end <= len(text):
        return False
    actual = text[start:end]
    # Label Studio escapes the line breaks in a span's text.
    if actual == stated or remove_whitespace(actual.casefold()) == remove_whitespace(
        stated.replace("\\n", " ").casefold()
    ):
        return True
    # Shifted offsets usually cut a word. If they do not, the span still has the length of the stated text.
    is_shifted = len(actual) == len(stated) and stated in text
    return may_be_synonym and not is_shifted and _find_inner_offsets(text).isdisjoint((start, end))


def _parse_span(text: str, span: dict[str, Any], report: DroppedFieldReport, location: Location) -> Slot:
    keys = next((keys for keys in _OFFSET_KEYS if keys.start in span), _OFFSET_KEYS[0])
    label_key = next((key for key in _LABEL_KEYS if span.get(key) is not None), "label")
    label, start, end = span.get(label_key), span.get(keys.start), span.get(keys.end)
    if isinstance(label, list) and label:
        report.add(FURTHER_LABELS, len(label) - 1, location)
        label = label[0]
    # A data frame with a missing value stores integers as floats.
    start, end = (
        int(offset) if type(offset) is float and offset.is_integer() else offset for offset in (start, end)
    )
    if not isinstance(label, str) or type(start) is not int or type(end) is not int:
        raise InputError(
            f'a slot needs a "label" and integer "start" and "end", but got {format_value(span)}'
        )
    end += {"endPos": 1, "length": start}.get(keys.end, 0)
    if keys.encoding:
        start, end = decode_offsets(text, start, end, keys.encoding) or (start, end)
    # In Rasa's notation, "value" is either the span's text or its canonical value.
    stated_key = next((key for key in _TEXT_KEYS if span.get(key) is not None), "value")
    stated, may_be_synonym = span.get(stated_key), (label_key, stated_key) == ("entity", "value")
    if (
        isinstance(stated, str)
        and stated.strip()
        and not _matches_text(text, start, end, stated, may_be_synonym)
    ):
        if not (located := _locate_text(text, stated.strip(), start, end)):
            actual = format_value(text[start:end])
            raise InputError(f"slot {label!r} states the text {format_value(stated)}, but spans {actual}")
        report.add_repair("slot offsets moved to their stated text", location=location)
        start, end = located
    if label_key == "entity":
        return make_slot(text, register_entity(span, text[start:end].strip(), report), start, end)
    for key in span.keys() - _KNOWN_KEYS - {label_key}:
        report.add(f'slot key "{key}"', span[key] is not None)
    role = span.get("role")
    return make_slot(text, f"{label}.{role}" if role else label, start, end)


def _iterate_leaves(spans: list[Any], report: DroppedFieldReport) -> Iterator[dict[str, Any]]:
    stack = spans[::-1]
    while stack:
        span = stack.pop()
        if isinstance(span, list | tuple) and len(span) == 3:
            yield dict(zip(("start", "end", "label"), span, strict=True))
        elif not isinstance(span, dict):
            raise InputError(f"a slot must be an object or [start, end, label], not {format_value(span)}")
        elif span.get("answer") in ("reject", "ignore"):
            report.add("rejected spans")
        elif isinstance(span.get("children"), list) and span["children"]:
            report.add("parent entities, whose children are used")
            stack += span["children"][::-1]
        else:
            yield span


def parse_spans(text: str, spans: list[Any], report: DroppedFieldReport, location: Location) -> list[Slot]:
    """Return the slots of `spans`, which may use any supported tool's keys and offset convention.

    A span that disagrees with the text that it states is moved to that text, or else raises `InputError`.
    """
    return [_parse_span(text, span, report, location) for span in _iterate_leaves(spans, report)]


def remove_overlaps(slots: list[Slot], report: DroppedFieldReport, location: Location) -> list[Slot]:
    """Keep the shortest of overlapping slots, for the platforms that allow overlaps."""
    kept: list[Slot] = []
    is_used = bytearray(MAX_TEXT_LENGTH if slots else 0)
    for slot in sorted(slots, key=lambda slot: slot["end"] - slot["start"]):
        if is_used.find(1, slot["start"], slot["end"]) < 0:
            is_used[slot["start"] : slot["end"]] = b"\1" * len(slot["value"])
            kept.append(slot)
    report.add("entities that overlap a shorter one", len(slots) - len(kept), location)
    return kept
