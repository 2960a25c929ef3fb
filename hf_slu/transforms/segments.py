"""Splits a record at its slot boundaries and joins it again. Only this module computes offsets."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import regex

from ..core.records import Record, Slot
from ..core.text_encoding import UNSPACED

# Matches a character of a script that is written without spaces between words.
is_unspaced = regex.compile(f"[{UNSPACED}]").match


class Segment(NamedTuple):
    """A whole slot, or text outside the slots."""

    text: str
    slot: Slot | None = None


# The unit of reordering: a word, or a slot with its adjacent characters, such as quotes or "'s".
Block = tuple[Segment, ...]
_SPACE = Segment(" ")


def to_segments(record: Record) -> list[Segment]:
    """Return alternating non-slot and slot segments. The first and last are non-slot, and may be empty."""
    text, position, segments = record["text"], 0, []
    for slot in record["slots"]:
        segments.append(Segment(text[position : slot["start"]]))
        segments.append(Segment(text[slot["start"] : slot["end"]], slot))
        position = slot["end"]
    segments.append(Segment(text[position:]))
    return segments


def from_segments(record: Record, segments: Iterable[Segment]) -> Record:
    """Return a copy of `record` whose text is the concatenation of `segments`."""
    text = ""
    slots: list[Slot] = []
    for segment_text, slot in segments:
        if slot is not None:
            slots.append(
                {**slot, "start": len(text), "end": len(text) + len(segment_text), "value": segment_text}
            )
        text += segment_text
    return {**record, "text": text, "slots": slots}


def rewrite_segments(record: Record, rewrite: Callable[[Segment], str]) -> Record:
    """Replace each segment's text by `rewrite(segment)`, so that no edit crosses a slot boundary."""
    return from_segments(record, [Segment(rewrite(segment), segment.slot) for segment in to_segments(record)])


def to_blocks(record: Record) -> list[Block]:
    """Split `record` at whitespace outside its slots."""
    blocks: list[Block] = []
    previous = " "
    for segment in to_segments(record):
        text = segment.text
        if not text:
            continue
        new_blocks = [(segment,)] if segment.slot else [(Segment(word),) for word in text.split()]
        boundary = previous + text[0]
        if (
            blocks
            and len(boundary.strip()) == 2
            and not is_unspaced(boundary[0])
            and not is_unspaced(boundary[1])
        ):
            blocks[-1] += new_blocks.pop(0)
        blocks += new_blocks
        previous = text[-1]
    return blocks


def from_blocks(record: Record, blocks: Sequence[Block]) -> Record:
    """Join `blocks` with single spaces, except between the letters of a text that has no spaces."""
    spaced = " " in record["text"]
    segments: list[Segment] = []
    for block in blocks:
        if segments and (spaced or not is_unspaced(segments[-1].text[-1]) or not is_unspaced(block[0].text)):
            segments.append(_SPACE)
        segments += block
    return from_segments(record, segments)


def permute_blocks(record: Record, blocks: Sequence[Block], order: Sequence[int]) -> Record:
    """Arrange `blocks` in `order`. The identity permutation preserves the original whitespace."""
    if list(order) == list(range(len(blocks))):
        return record
    return from_blocks(record, [blocks[index] for index in order])


def get_block_text(block: Block) -> str:
    return block[0].text if len(block) == 1 else "".join(segment.text for segment in block)


def get_block_label(block: Block) -> str | None:
    """Return the label of the block's first slot, or None if it has no slot."""
    for segment in block:
        if segment.slot:
            return segment.slot["label"]
    return None
