"""Holding out validation records by the hash of their normalized text.

The records with the lowest hashes are held out, so duplicates stay on one side, and the split is stable as
the data grows. A model records which of 4,096 hash buckets may contain a text that it was trained on, and
a run that continues from it holds out only from the other buckets. At least half of the buckets are always
marked, so the bitmap can rule a guessed text out, but cannot confirm or recover one.
"""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from ..core.records import Record
from ..data import group_by_template, normalize_utterance

_BUCKET_BITS = 12
_BUCKET_COUNT = 2**_BUCKET_BITS


def hash_texts(texts: Iterable[str]) -> np.ndarray:
    """Return a 64-bit hash of each text, ignoring case, Unicode form, spacing and outer punctuation."""
    keys = (normalize_utterance(text).encode() for text in texts)
    return np.fromiter((int.from_bytes(hashlib.sha256(key).digest()[:8]) for key in keys), np.uint64)


def hash_groups(text_hashes: np.ndarray, record_ids: Iterable[str | None]) -> np.ndarray:
    """Return hashes that are equal for records with one normalized text, or from one template."""
    return np.array(group_by_template(text_hashes.tolist(), record_ids), np.uint64)


def find_trained_groups(
    text_hashes: np.ndarray, group_hashes: np.ndarray, trained_buckets: np.ndarray | None
) -> np.ndarray:
    """Return the `group_hashes` of the texts that the model with `trained_buckets` may have seen."""
    if trained_buckets is None:
        return np.empty(0, np.uint64)
    return group_hashes[trained_buckets[_get_buckets(text_hashes)]]


def _get_buckets(hashes: np.ndarray) -> np.ndarray:
    return hashes >> (64 - _BUCKET_BITS)


def parse_bucket_bitmap(bitmap: str | None) -> np.ndarray:
    """Return which buckets a trained model may have seen. Without a `bitmap`, that is all of them."""
    if not bitmap:
        return np.ones(_BUCKET_COUNT, dtype=bool)
    return np.unpackbits(np.frombuffer(bytes.fromhex(bitmap), np.uint8)).astype(bool)


def format_bucket_bitmap(trained: np.ndarray, held_out: np.ndarray, inherited: np.ndarray | None) -> str:
    """Return the config's `trained_text_buckets`.

    Args:
        trained: The hashes of the texts that this run trains on.
        held_out: The hashes of the texts that it does not, whose buckets should stay usable.
        inherited: The buckets of the model that it continues from.
    """
    is_marked = np.zeros(_BUCKET_COUNT, dtype=bool) if inherited is None else inherited.copy()
    is_marked[_get_buckets(trained)] = True
    # The seed depends on every text, so the padding is reproducible only for someone who has the data.
    rng = np.random.default_rng(int.from_bytes(hashlib.sha256(trained.tobytes()).digest()))
    unmarked = rng.permutation(np.setdiff1d(np.flatnonzero(~is_marked), _get_buckets(held_out)))
    is_marked[unmarked[: max(0, _BUCKET_COUNT // 2 - int(is_marked.sum()))]] = True
    return np.packbits(is_marked).tobytes().hex()


def select_holdout(
    datasets: Sequence[Iterable[Record]],
    hashes: Sequence[np.ndarray],
    holdout_sizes: Sequence[int],
    trained_groups: np.ndarray | None = None,
) -> np.ndarray:
    """Return the hashes of the texts to hold out. Each label keeps a text for training.

    Args:
        datasets: The records of each data set that a run trains on.
        hashes: The result of `hash_texts` or `hash_groups` for each data set.
        holdout_sizes: The approximate number of rows to hold out of each. A data set with 0 loses none.
        trained_groups: The result of `find_trained_groups`, which are not held out.
    """
    kept_by_label: dict[tuple[str | None, ...], np.uint64] = {}
    excluded, selected = [np.empty(0, np.uint64)], [np.empty(0, np.uint64)]
    if trained_groups is not None:
        excluded.append(trained_groups)
    for dataset, row_hashes, size in zip(datasets, hashes, holdout_sizes, strict=True):
        if not size:
            excluded.append(row_hashes)
            continue
        for record, text_hash in zip(dataset, row_hashes, strict=True):
            for label in ((record["domain"], record["intent"]), *((s["label"],) for s in record["slots"])):
                kept_by_label[label] = max(text_hash, kept_by_label.get(label, text_hash))
    excluded.append(np.fromiter(kept_by_label.values(), np.uint64))
    for row_hashes, size in zip(hashes, holdout_sizes, strict=True):
        candidates, counts = np.unique(row_hashes, return_counts=True)
        # A text with more copies than `size` would be the entire validation set.
        is_eligible = (counts <= size) & ~np.isin(candidates, np.concatenate(excluded))
        counts = counts[is_eligible]
        selected.append(candidates[is_eligible][counts.cumsum() - counts < size])
    return np.concatenate(selected)
