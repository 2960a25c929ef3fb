"""Exact match on ASR-style and typed variants of utterances, compared with the original text."""

import argparse
import json
import random
from collections.abc import Callable

from hf_slu import load_predictor
from hf_slu.core.records import Record
from hf_slu.data import read_records
from hf_slu.scoring import score
from hf_slu.transforms.segments import rewrite_segments
from hf_slu.transforms.surface import write_digits

DEVANAGARI_DIGITS = str.maketrans("0123456789", "०१२३४५६७८९")


def make_text_transform(edit: Callable[[str], str]) -> Callable[[Record], Record]:
    return lambda record: rewrite_segments(record, lambda segment: edit(segment.text))


def append_punctuation(record: Record) -> Record:
    marks = ".?!" if record["text"].isascii() else "।।?"
    return {**record, "text": record["text"] + random.Random(record["text"]).choice(marks)}


def convert_to_digits(record: Record) -> Record:
    return write_digits(record, random.Random(record["text"]))


VARIANTS: dict[str, Callable[[Record], Record]] = {
    "title case": make_text_transform(str.title),
    "capitals": make_text_transform(str.upper),
    "closing marks": append_punctuation,
    "digits": convert_to_digits,
    "Devanagari digits": lambda record: make_text_transform(lambda text: text.translate(DEVANAGARI_DIGITS))(
        convert_to_digits(record)
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", nargs="+")
    args = parser.parse_args()
    predictor = load_predictor(args.model)
    backend, cache = predictor.backend, {}

    def run_cached_backend(batch: dict) -> object:
        # Variants that give the same tokens, as all changes of case should, need no second pass.
        key = tuple((array.shape, array.tobytes()) for array in batch.values())
        if key not in cache:
            cache[key] = backend(batch)
        return cache[key]

    predictor.backend = run_cached_backend
    results: dict[str, dict] = {}
    for data in args.data:
        records = list(read_records(data, prefer="test", labelled=True))
        clean = predictor.predict(records)
        results[data] = {}
        for name, transform in VARIANTS.items():
            varied = [transform(record) for record in records]
            # Digits are scored on the rows that change, and the rest on all rows.
            rows = [
                n for n, row in enumerate(varied) if "digits" not in name or row["text"] != records[n]["text"]
            ]
            changed = [varied[n] for n in rows]
            results[data][name] = {
                "rows": len(rows),
                "clean": score([records[n] for n in rows], [clean[n] for n in rows], "span")["exact_match"],
                "varied": score(changed, predictor.predict(changed), "span")["exact_match"],
            }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
