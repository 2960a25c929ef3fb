"""Reordering that imitates a few labelled utterances in the target language."""

import random
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from ...core.errors import InputError
from ...core.records import Record
from .. import english
from ..segments import Block, get_block_label, get_block_text, permute_blocks, to_blocks, to_segments

_MIN_LAYOUTS_PER_INTENT = 3


class _Layout(NamedTuple):
    """The fractions of an utterance's non-slot text before its first slot and after its last."""

    before: float
    after: float


class LearnedOrder:
    """Orders slots by their labels' mean positions in `examples`, and other words by one example's layout.

    Sampling a layout for each record, instead of averaging, preserves the distribution of word orders.
    """

    def __init__(self, examples: Iterable[Record]) -> None:
        self._layouts: dict[tuple[bool, str | None], list[_Layout]] = defaultdict(list)
        positions = defaultdict(list)
        for example in examples:
            slots = example["slots"]
            gaps = [sum(map(str.isalnum, segment.text)) for segment in to_segments(example)[::2]]
            if slots and sum(gaps):
                layout = _Layout(gaps[0] / sum(gaps), gaps[-1] / sum(gaps))
                for intent in dict.fromkeys((None, example["intent"])):
                    self._layouts[len(slots) > 1, intent].append(layout)
            for rank, slot in enumerate(slots if len(slots) > 1 else ()):
                positions[slot["label"]].append(rank / (len(slots) - 1))
        self._layouts = dict(self._layouts)
        self._all_layouts = [*self._layouts.get((False, None), []), *self._layouts.get((True, None), [])]
        if not self._all_layouts:
            raise InputError("learned reordering requires `target_examples` with both slots and other words")
        # One pseudo-observation at 0.5 smooths the positions of rare labels.
        self._mean_positions = {
            label: fmean([*label_positions, 0.5]) for label, label_positions in positions.items()
        }
        self._head_final = fmean(layout.after - layout.before for layout in self._all_layouts) > 0

    def __call__(self, record: Record) -> Record:
        blocks = to_blocks(record)
        groups, words = self._group_slots(blocks)
        if not groups:
            return record
        layout = self._sample_layout(record, has_several_slots=len(groups) > 1)
        before, after = layout if len(groups) > 1 else (layout.before, 1 - layout.before)
        if self._head_final:
            # An English command starts with its verb, so the leading words move to the end.
            moved_count = round(after * len(words))
            words = words[moved_count:] + words[:moved_count]
        step = (1 - before - after) / max(len(groups) - 1, 1)
        order, start = [], 0
        for rank, group in enumerate(groups):
            # At least one word precedes the first slot if one does in the example.
            end = max(start, before > 0, round((before + rank * step) * len(words)))
            order += words[start:end] + group
            start = end
        return permute_blocks(record, blocks, order + words[start:])

    def _group_slots(self, blocks: list[Block]) -> tuple[list[list[int]], list[int]]:
        """Return block indices: of each slot with its preposition, in target order; and of other words."""
        ranked_groups: list[tuple[float, list[int]]] = []
        words: list[int] = []
        for index, block in enumerate(blocks):
            label = get_block_label(block)
            if label is None:
                words.append(index)
                continue
            group = [index]
            if (
                words[-1:] == [index - 1]
                and get_block_text(blocks[index - 1]).lower() in english.PREPOSITIONS
            ):
                group.insert(self._head_final, words.pop())
            ranked_groups.append((self._mean_positions.get(label, 0.5), group))
        return [group for _, group in sorted(ranked_groups)], words

    def _sample_layout(self, record: Record, has_several_slots: bool) -> _Layout:
        layouts = self._layouts.get((has_several_slots, record["intent"]), [])
        if len(layouts) < _MIN_LAYOUTS_PER_INTENT:
            layouts = self._layouts.get((has_several_slots, None), self._all_layouts)
        return random.Random(record["text"]).choice(layouts)
