"""Reordering based only on slot positions."""

from ...core.records import Record
from ..mapping import MapFunction
from ..segments import get_block_label, permute_blocks, to_blocks


def move_leading_words(record: Record) -> Record:
    """Move the words before the first slot to the end: "play madonna" becomes "madonna play"."""
    blocks = to_blocks(record)
    first = next((index for index, block in enumerate(blocks) if get_block_label(block)), 0)
    return permute_blocks(record, blocks, [*range(first, len(blocks)), *range(first)])


reorder_by_slots = MapFunction.from_transform(move_leading_words)
