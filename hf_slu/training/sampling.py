"""The examples of each epoch. Their order and their augmentation depend only on the seed and the epoch."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from datasets import Dataset

from .corpus import get_column

Transform = Callable[[Any, random.Random], Any]

_BATCHES_PER_SORT_GROUP = 16
_MAX_PREFETCHED_EXAMPLES = 50_000


class MixtureComponent(NamedTuple):
    """`size` examples per epoch from `dataset`, each passed through `transform`."""

    dataset: Dataset
    size: int
    transform: Transform


def _compute_length_keys(texts: Any) -> np.ndarray:
    """Return sort keys that order texts by word count, and then by character count."""
    return np.asarray(pc.count_substring(texts, " ").to_numpy() * 64 + pc.utf8_length(texts).to_numpy())


class MixtureDataset:
    """A torch dataset over several components.

    An example's key is `epoch * len(self) + index`, and each key seeds its own augmentation.
    """

    def __init__(self, components: Sequence[MixtureComponent], seed: int) -> None:
        self.components = [component for component in components if component.size]
        self.seed = seed
        self._tables = [component.dataset.with_format("arrow") for component in self.components]
        self._offsets = np.cumsum([0, *(component.size for component in self.components)])
        # A component whose size differs from its data set's cycles through it in this order.
        self._orders = [np.random.default_rng(seed).permutation(len(table)) for table in self._tables]
        self._length_keys = [_compute_length_keys(get_column(table, "text")) for table in self._tables]
        self._prefetched: dict[int, Any] = {}

    def __len__(self) -> int:
        return int(self._offsets[-1])

    def _locate_keys(self, keys: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield each component's index, the positions of its keys in `keys`, and their data set rows."""
        epochs, indices = np.divmod(keys, len(self))
        component_indices = np.searchsorted(self._offsets, indices, side="right") - 1
        for index in np.unique(component_indices).tolist():
            positions, order = np.flatnonzero(component_indices == index), self._orders[index]
            cursors = (
                epochs[positions] * self.components[index].size + indices[positions] - self._offsets[index]
            )
            yield index, positions, order[cursors % len(order)]

    def __getitems__(self, keys: Sequence[int]) -> list[Any]:
        if all(key in self._prefetched for key in keys):
            return [self._prefetched[key] for key in keys]
        examples: list[Any] = [None] * len(keys)
        for index, positions, rows in self._locate_keys(np.asarray(keys)):
            transform, records = self.components[index].transform, self._tables[index][rows.tolist()]
            for position, record in zip(positions.tolist(), records.to_pylist(), strict=True):
                examples[position] = transform(record, random.Random((self.seed << 48) + keys[position]))
        return examples

    def __getitem__(self, key: int) -> Any:
        return self.__getitems__([key])[0]

    def sample_by_intent(self, max_count: int) -> list[Any]:
        """Return up to `max_count` transformed records of each intent from each component."""
        rng, examples = random.Random(self.seed), []
        for component, table, order in zip(self.components, self._tables, self._orders, strict=True):
            intents = get_column(table, "intent").to_pylist()
            counts, rows = Counter[str](), []
            for row in order.tolist():
                counts[intents[row]] += 1
                if counts[intents[row]] <= max_count:
                    rows.append(row)
            examples += [component.transform(record, rng) for record in table[rows].to_pylist()]
        return examples

    def sort_by_length(self, keys: np.ndarray, batch_size: int) -> np.ndarray:
        """Return `keys` sorted by text length within consecutive groups of several batches."""
        lengths = np.empty(len(keys), dtype=np.int32)
        if 0 < len(keys) <= _MAX_PREFETCHED_EXAMPLES:
            # Augmentation changes the lengths, so the examples are made now and kept for this epoch.
            self._prefetched = dict(zip(keys.tolist(), self.__getitems__(keys.tolist()), strict=True))
            lengths = _compute_length_keys(pa.array([item["text"] for item in self._prefetched.values()]))
        else:
            for index, positions, rows in self._locate_keys(keys):
                lengths[positions] = self._length_keys[index][rows]
        return keys[np.lexsort((lengths, np.arange(len(keys)) // (batch_size * _BATCHES_PER_SORT_GROUP)))]


class MixtureSampler:
    """Yields the shuffled keys of the current epoch.

    Args:
        dataset: The data set whose keys to yield.
        get_epoch: Returns the current epoch's index.
        batch_size: If set, the texts in each batch of this size, over all processes, have similar lengths.
    """

    def __init__(self, dataset: MixtureDataset, get_epoch: Callable[[], int], batch_size: int | None) -> None:
        self.dataset, self.get_epoch, self.batch_size = dataset, get_epoch, batch_size

    def __len__(self) -> int:
        return len(self.dataset)

    def __iter__(self) -> Iterator[int]:
        epoch = self.get_epoch()
        rng = np.random.default_rng([self.dataset.seed, epoch])
        keys = np.arange(len(self)) + epoch * len(self)
        if not self.batch_size:
            return map(int, rng.permutation(keys))
        keys = self.group_keys(keys, self.batch_size, rng)
        end = len(keys) - len(keys) % self.batch_size
        keys[:end] = rng.permutation(keys[:end].reshape(-1, self.batch_size)).ravel()
        return map(int, keys)

    def group_keys(self, keys: np.ndarray, batch_size: int, rng: np.random.Generator) -> np.ndarray:
        """Return `keys` in a random order in which each `batch_size` consecutive keys form a batch."""
        keys, end = rng.permutation(keys), len(keys) - len(keys) % batch_size
        keys[:end] = self.dataset.sort_by_length(keys[:end], batch_size)
        return keys
