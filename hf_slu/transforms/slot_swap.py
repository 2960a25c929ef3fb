"""Augmentation that exchanges slot values between records."""

import random
from collections import defaultdict
from collections.abc import Iterable

from ..core.records import Record
from .segments import Segment, rewrite_segments


class _Reservoir:
    """A reservoir sample of the distinct values in a stream."""

    def __init__(self) -> None:
        self.values: list[str] = []
        self._members: set[str] = set()
        self._seen_count = 0

    def add(self, value: str, max_size: int, rng: random.Random) -> None:
        if value in self._members:
            return
        self._seen_count += 1
        if len(self.values) < max_size:
            self.values.append(value)
            self._members.add(value)
        elif (index := rng.randrange(self._seen_count)) < max_size:
            self._members.remove(self.values[index])
            self.values[index] = value
            self._members.add(value)


class SlotSwap:
    """Replaces slot values by other values of the same label and locale.

    Args:
        records: The records that supply the values.
        rate: The probability of replacing each slot's value.
        same_intent_rate: The probability of sampling only from values seen with the record's intent.
        max_values: The maximum number of values kept for each label and intent.
    """

    def __init__(
        self,
        records: Iterable[Record],
        rate: float = 1.0,
        same_intent_rate: float = 0.8,
        max_values: int = 2000,
    ) -> None:
        self.rate = rate
        self.same_intent_rate = same_intent_rate
        rng = random.Random(0)
        pools: dict[tuple[str | None, ...], _Reservoir] = defaultdict(_Reservoir)
        for record in records:
            for slot in record["slots"]:
                key = (record["locale"], slot["label"])
                pools[key].add(slot["value"], max_values, rng)
                pools[*key, record["intent"]].add(slot["value"], max_values, rng)
        self._values = {key: pool.values for key, pool in pools.items()}

    def __call__(self, record: Record, rng: random.Random) -> Record:
        def sample_value(segment: Segment) -> str:
            if segment.slot is None or rng.random() >= self.rate:
                return segment.text
            key = (record["locale"], segment.slot["label"])
            values = self._values.get((*key, record["intent"]), [])
            if values in ([], [segment.text]) or rng.random() >= self.same_intent_rate:
                values = self._values.get(key, [segment.text])
            first, *second = rng.sample(values, min(2, len(values)))
            return second[0] if second and first == segment.text else first

        return rewrite_segments(record, sample_value)
