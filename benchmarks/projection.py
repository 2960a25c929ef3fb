"""Measures label projection against the gold labels of a parallel corpus's validation split."""

import argparse
import json
from statistics import fmean

from hf_slu.data import read_records
from hf_slu.scoring import score
from hf_slu.translation.projection import LabelProjector

SCORE_RANGES = ((0, 1.01), (0.5, 1.01), (0.8, 1.01), (0.5, 0.8), (0, 0.5))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--source", default="massive:en-US")
    parser.add_argument("--target", default="massive:hi-IN")
    args = parser.parse_args()
    sources, targets = (list(read_records(data, "validation")) for data in (args.source, args.target))
    projector = LabelProjector.from_pretrained(args.model)

    def score_pairs(pairs):
        metrics = score(*map(list, zip(*pairs, strict=True)), match="span")
        return {"rows": len(pairs), "exact_match": metrics["exact_match"], "slot_f1": metrics["slot_f1"]}

    predictions = projector.predictor.predict(targets)
    labels = {
        "predicted without the source record": score_pairs(list(zip(targets, predictions, strict=True)))
    }
    projected = projector.project_corpus(sources, [record["text"] for record in targets], None)
    for low, high in SCORE_RANGES:
        if pairs := [pair for pair in zip(targets, projected, strict=True) if low <= pair[1]["score"] < high]:
            labels[f"projected with a score of {low} to {min(high, 1)}"] = score_pairs(pairs)

    # Deleting the only slot's words simulates a translation that drops it.
    pairs = [
        (source, target["text"][: slot["start"]] + target["text"][slot["end"] :])
        for source, target in zip(sources, targets, strict=True)
        if len(source["slots"]) == len(target["slots"]) == 1
        for slot in target["slots"]
    ][:300]
    records = projector.project_pairs(pairs, None)[0]
    dropped = fmean(not record["slots"] for record in records)
    misplaced = fmean(bool(record["slots"]) and record["score"] >= 0.5 for record in records)
    deleted_slots = {"rows": len(pairs), "dropped": dropped, "misplaced": misplaced}
    print(json.dumps({"labels": labels, "deleted_slots": deleted_slots}, indent=2))


if __name__ == "__main__":
    main()
