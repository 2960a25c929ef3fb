"""TOP brackets: `[IN:DELETE_ALARM delete [SL:DATE_TIME tomorrow's ] alarm ]`."""

import re
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...core.records import Slot, format_value, make_slot
from ..data_file import DroppedFieldReport
from .spans import join_chunks
from .tags import UNALIGNED_TEXTS, align_slots

_TOKEN = re.compile(r"\[(?:IN|SL):[^\s\[\]]*|\]|[^\s\[\]]+|\[", re.IGNORECASE)


class Chunk(NamedTuple):
    """An outermost slot, or with the label None a word outside all slots."""

    label: str | None
    words: list[str]
    nested_nodes: list[str]


def is_logical_form(value: Any) -> bool:
    return isinstance(value, str) and value.lstrip()[:4].upper() == "[IN:"


def split_logical_form(logical_form: str) -> tuple[str, list[Chunk], bool]:
    """Return the outermost intent, the chunks, and whether the brackets are balanced."""
    intent, depth, is_balanced = "", 0, True
    chunks: list[Chunk] = []
    for token in _TOKEN.findall(logical_form):
        is_balanced &= depth > 0 or not intent
        if token == "]":
            depth = max(depth - 1, 0)
        elif token[0] == "[" and len(token) > 1:
            depth += 1
            if depth == 1:
                intent = intent or token[4:]
            elif depth == 2:
                chunks.append(Chunk(token[4:], [], []))
            else:
                chunks[-1].nested_nodes.append(token)
        elif depth > 1:
            chunks[-1].words.append(token)
        else:
            chunks.append(Chunk(None, [token], []))
    return intent, chunks, is_balanced and not depth


def report_nested_nodes(chunks: list[Chunk], report: DroppedFieldReport) -> None:
    report.add("intents and slots nested in a slot", sum(len(chunk.nested_nodes) for chunk in chunks))


def _find_slots(text: str, slots: list[Slot]) -> list[Slot] | None:
    """Locate `slots` in `text` in order, ignoring case and spacing. Returns None if one is missing."""
    located, position = [], 0
    for slot in slots:
        pattern = r"\s*".join(map(re.escape, slot["value"].split()))
        if not (match := re.compile(rf"(?<!\w){pattern}(?!\w)", re.IGNORECASE).search(text, position)):
            return None
        located.append(make_slot(text, slot["label"], *match.span()))
        position = match.end()
    return located


def parse_logical_form(
    logical_form: Any, text: str | None, report: DroppedFieldReport
) -> tuple[str, str, list[Slot]]:
    """Return the intent, the text and the outermost slots. `text` defaults to the logical form's words."""
    intent, chunks, is_balanced = split_logical_form(logical_form if is_logical_form(logical_form) else "")
    if not intent or not is_balanced:
        raise InputError(
            f"{format_value(logical_form)} is not a balanced logical form such as [IN:STOP stop ]"
        )
    report_nested_nodes(chunks, report)
    pairs = [pair for label, words, _ in chunks for pair in ((" ", None), (" ".join(words), label))]
    words, slots = join_chunks(pairs[1:])
    if text is not None:
        # A decoupled logical form omits the words outside slots.
        aligned = align_slots(slots, words, text) or _find_slots(text, slots)
        if aligned is not None:
            return intent, text, aligned
        report.add(UNALIGNED_TEXTS)
    return intent, words, slots
