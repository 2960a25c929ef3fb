"""Plants wrong intent labels, and counts how many `cross_validate` ranks in its top 30.

python benchmarks/label_errors.py DATA --seeds 0 1 2 --options '{"architecture": "bilstm"}'
"""

import argparse
import json
import random

import hf_slu
from hf_slu.data import read_records, to_dataset

PLANTED_COUNT = 15
TOP_COUNT = 30


def count_detected_errors(data: str, seed: int, options: dict) -> int:
    records, generator = list(read_records(data, labelled=True)), random.Random(seed)
    intents = sorted({record["intent"] for record in records})
    planted = generator.sample(range(len(records)), PLANTED_COUNT)
    for index in planted:
        records[index]["intent"] = generator.choice(
            [name for name in intents if name != records[index]["intent"]]
        )
    errors = hf_slu.cross_validate(to_dataset(records), **options).label_errors
    return sum(error["row"] - 1 in planted for error in errors[:TOP_COUNT])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2], help="one for each planting")
    parser.add_argument("--options", type=json.loads, default={}, help="keywords of cross_validate, as JSON")
    args = parser.parse_args()
    detected_counts = [count_detected_errors(args.data, seed, args.options) for seed in args.seeds]
    print(json.dumps({"options": args.options, "detected_counts": detected_counts}))
