"""Slot errors with and without run-time lists, and an export's latency with a list of 100,000 values.

The lists hold the values of the given labels in every split of DATA, as an application's catalog holds what
its users ask for. `--coverage` keeps only a fraction of them.
"""

import argparse
import json
import random
import statistics
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import hf_slu
from hf_slu.data import DataReader, read_records

SNIPS_LABELS = ["artist", "playlist", "city", "album", "track", "movie_name", "object_name", "entity_name"]
LARGE_LIST_SIZE = 100_000


def collect_lists(data: str, labels: Sequence[str], coverage: float) -> dict[str, list[str]]:
    splits = DataReader(data).splits or [None]
    slots = [slot for split in splits for record in read_records(data, split) for slot in record["slots"]]
    lists = {label: sorted({slot["value"] for slot in slots if slot["label"] == label}) for label in labels}
    rng = random.Random(0)
    return {label: rng.sample(values, round(coverage * len(values))) for label, values in lists.items()}


def count_errors(
    references: Sequence[Any], predictions: Sequence[Any], labels: Sequence[str]
) -> dict[str, int]:
    """Count the missed and the spurious slots, for `labels` and for the other labels."""
    counts = Counter({"listed_labels": 0, "other_labels": 0, "utterances": 0})
    for pair in zip(references, predictions, strict=True):
        expected, actual = (
            {(slot["label"], slot["start"], slot["end"]) for slot in row["slots"]} for row in pair
        )
        counts.update(
            "listed_labels" if label in labels else "other_labels" for label, _, _ in expected ^ actual
        )
        counts["utterances"] += expected != actual
    return dict(counts)


def measure_latency(export: str, texts: Sequence[str], lists: dict[str, list[str]]) -> dict[str, float]:
    """Return median latencies in ms. Each text is predicted once per setting, so caches start cold."""
    # Pad the first list with random phrases over all lists' words and English words, which match often.
    from wordfreq import top_n_list

    rng, label = random.Random(0), next(iter(lists))
    words = [word for values in lists.values() for value in values for word in value.split()]
    words += top_n_list("en", 50_000)
    large_list = dict.fromkeys(lists[label])
    while len(large_list) < LARGE_LIST_SIZE:
        large_list[" ".join(rng.choices(words, k=rng.randint(1, 3)))] = None
    slot_values = {label: list(large_list)}
    start = time.process_time()
    index = hf_slu.SlotValueIndex(slot_values)
    results = {"indexing_seconds": time.process_time() - start}
    settings = {"no_list": None, "index": index, "same_list": slot_values}
    predictors = {name: hf_slu.load_predictor(export) for name in settings}
    latencies: dict[str, list[float]] = {name: [] for name in settings}
    for text in texts:
        for name, setting in settings.items():
            start = time.process_time()
            predictors[name].predict([text], slot_values=setting)
            latencies[name].append(1000 * (time.process_time() - start))
    return results | {f"{name}_ms": statistics.median(values) for name, values in latencies.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--split", default="test")
    parser.add_argument("--labels", nargs="+", default=SNIPS_LABELS)
    parser.add_argument("--coverage", type=float, default=1.0)
    parser.add_argument("--export", help="an export whose latency to measure")
    args = parser.parse_args()
    lists = collect_lists(args.data, args.labels, args.coverage)
    records = list(read_records(args.data, args.split))
    predictor = hf_slu.load_predictor(args.model)
    results: dict[str, Any] = {
        "value_count": sum(map(len, lists.values())),
        "errors_without_lists": count_errors(records, predictor.predict(records), args.labels),
        "errors_with_lists": count_errors(
            records, predictor.predict(records, slot_values=lists), args.labels
        ),
    }
    if args.export:
        results["latency"] = measure_latency(args.export, [record["text"] for record in records], lists)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
