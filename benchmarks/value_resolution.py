"""Measure value resolution against dateparser, and its coverage of MASSIVE's date and time slots."""

import argparse
import json
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

import dateparser

from hf_slu.data import read_records
from hf_slu.values.resolution import resolve_slots, resolve_value

TEMPORAL_TYPES = ("date", "time", "datetime")
# Used where the data has no reference time.
DEFAULT_REFERENCE_TIME = datetime(2027, 1, 8, 10)

Resolver = Callable[[str, str, str, datetime], Any]


def resolve_with_dateparser(text: str, slot_type: str, language: str, reference_time: datetime) -> str | None:
    """Return dateparser's value in `resolve_value`'s format, with the same preference for the future."""
    settings = {"RELATIVE_BASE": reference_time, "PREFER_DATES_FROM": "future"}
    moment = dateparser.parse(text, languages=[language], settings=settings)
    if moment is None:
        return None
    return {"date": moment.date(), "time": moment.time(), "datetime": moment}[slot_type].isoformat()


def score_cases(cases: list[dict[str, Any]], resolve: Resolver) -> dict[str, Any]:
    """Return the counts of right, wrong and null values by language, and the mean CPU time of a case."""
    counts: dict[str, Counter[str]] = defaultdict(lambda: Counter(right=0, wrong=0, null=0))
    # The first pass loads tables, so the second is timed.
    for _ in range(2):
        start_time = time.process_time()
        values = [
            resolve(case["text"], case["type"], case["language"], case["reference_time"]) for case in cases
        ]
        elapsed_seconds = time.process_time() - start_time
    for case, value in zip(cases, values, strict=True):
        is_right = (
            math.isclose(value, case["value"]) if isinstance(value, int | float) else value == case["value"]
        )
        counts[case["language"]]["right" if is_right else "null" if value is None else "wrong"] += 1
    return {**counts, "cpu_microseconds_per_case": round(elapsed_seconds / len(cases) * 1e6)}


def measure_coverage(path: Path, language: str) -> dict[str, Counter[str]]:
    """Return how many `date` and `time` slots of a MASSIVE test split each system resolves."""
    slot_types = {"date": "date", "time": "time"}
    counts: dict[str, Counter[str]] = {label: Counter() for label in slot_types}
    for record in read_records(path, split="test"):
        text, slots = record["text"], record["slots"]
        values = resolve_slots(text, slots, slot_types, language, DEFAULT_REFERENCE_TIME)
        for slot, value in zip(slots, values, strict=True):
            if (label := slot["label"]) in slot_types:
                slot_text = text[slot["start"] : slot["end"]]
                baseline_value = resolve_with_dateparser(slot_text, label, language, DEFAULT_REFERENCE_TIME)
                counts[label].update(
                    slots=1, hf_slu=int(value is not None), dateparser=int(baseline_value is not None)
                )
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", type=Path, help="JSON lines with text, language, type, reference_time, value"
    )
    parser.add_argument("massive_directory", type=Path, help="The directory with en-US.jsonl and hi-IN.jsonl")
    args = parser.parse_args()

    cases = [json.loads(line) for line in args.cases.read_text(encoding="utf-8").splitlines()]
    for case in cases:
        timestamp = case["reference_time"]
        case["reference_time"] = datetime.fromisoformat(timestamp) if timestamp else DEFAULT_REFERENCE_TIME
    temporal_cases = [case for case in cases if case["type"] in TEMPORAL_TYPES]
    results = {
        "all_cases": {"hf_slu": score_cases(cases, resolve_value)},
        "dates_and_times": {
            "hf_slu": score_cases(temporal_cases, resolve_value),
            "dateparser": score_cases(temporal_cases, resolve_with_dateparser),
        },
        "massive_test": {
            locale: measure_coverage(args.massive_directory / f"{locale}.jsonl", locale[:2])
            for locale in ("en-US", "hi-IN")
        },
        "dateparser_version": dateparser.__version__,
    }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
