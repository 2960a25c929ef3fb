"""Token tags in the BIO, IOB1, BIOES and BILOU schemes, and slot alignment across whitespace changes."""

import re
from collections.abc import Sequence
from typing import Any

from ...core.errors import InputError
from ...core.records import Slot, format_value, make_slot

# The key in a `DroppedFieldReport` of the rows for which `align_slots` returns None.
UNALIGNED_TEXTS = "texts that differ from their labelled words, which are used"
_TAG = re.compile(r"O|[BIESLU][-_].+")


def is_tag(tag: Any) -> bool:
    return isinstance(tag, str) and _TAG.fullmatch(tag) is not None


def check_tag(tag: Any) -> None:
    if type(tag) is int:
        raise InputError(f"the tag {tag} is a number with no name; store tags as strings or as a ClassLabel")
    if not is_tag(tag):
        raise InputError(f"{format_value(tag)} is not a tag such as O, B-city or I-city")


def join_tagged_tokens(tokens: Sequence[str], tags: Sequence[str]) -> tuple[str, list[Slot]]:
    """Return the tokens joined by spaces, and the slots that `tags` mark."""
    if len(tokens) != len(tags):
        raise InputError(f"there are {len(tokens)} tokens but {len(tags)} tags")
    spans: list[tuple[str, int, int]] = []
    start, open_label = 0, None
    for token, tag in zip(tokens, tags, strict=True):
        end = start + len(token)
        if tag == "O":
            open_label = None
        else:
            check_tag(tag)
            kind, label = tag[0], tag[2:]
            continues = kind in "IEL" and label == open_label
            spans.append((label, spans.pop()[1] if continues else start, end))
            open_label = label if kind in "BI" else None
        start = end + 1
    text = " ".join(tokens)
    return text, [make_slot(text, *span) for span in spans]


def remove_whitespace(text: str) -> str:
    return "".join(text.split())


def align_slots(slots: list[Slot], source: str, target: str) -> list[Slot] | None:
    """Map slots of `source` onto `target`. Returns None if the texts differ in more than whitespace."""
    if source == target:
        return slots
    if remove_whitespace(source) != remove_whitespace(target):
        return None
    offsets = [offset for offset, character in enumerate(target) if not character.isspace()]
    aligned = []
    for slot in slots:
        first, length = len(remove_whitespace(source[: slot["start"]])), len(remove_whitespace(slot["value"]))
        if not length:
            raise InputError(f"slot {slot['label']!r} holds no text")
        aligned.append(make_slot(target, slot["label"], offsets[first], offsets[first + length - 1] + 1))
    return aligned
