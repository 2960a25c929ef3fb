"""Measures intent confidence on test rows, synthetic out-of-scope examples and unseen intents."""

import argparse
import json
import random
import string

from hf_slu import load_predictor
from hf_slu.data import read_records
from hf_slu.reporting.confidence import auroc, expected_calibration_error
from hf_slu.scoring import score

KEYBOARD_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
CONSONANTS, VOWELS = "bcdfghjklmnprstvwz", "aeiou"


def generate_word(kind: str, rng: random.Random) -> str:
    if kind == "made-up words":
        return "".join(rng.choice(CONSONANTS) + rng.choice(VOWELS) for _ in range(rng.randint(2, 4)))
    keys = rng.choice(KEYBOARD_ROWS) if kind == "keyboard rows" else string.ascii_lowercase
    return "".join(rng.choices(keys, k=rng.randint(2, 9)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("data", nargs="+")
    args = parser.parse_args()
    predictor, rng = load_predictor(args.model), random.Random(0)
    results: dict[str, dict] = {"gibberish above 0.5": {}}
    # Training sees random letters only, so the other two kinds measure generalization.
    for kind in ("random letters", "keyboard rows", "made-up words"):
        texts = [" ".join(generate_word(kind, rng) for _ in range(rng.randint(1, 6))) for _ in range(100)]
        results["gibberish above 0.5"][kind] = (
            sum(row["intent_score"] > 0.5 for row in predictor.stream(texts)) / 100
        )
    for data in args.data:
        records = list(read_records(data, prefer="test", labelled=True))
        predictions = predictor.predict(records)
        in_scope_rows, out_of_scope_rows = [], []
        for record, prediction in zip(records, predictions, strict=True):
            in_scope = record["intent"] in predictor.intents
            (in_scope_rows if in_scope else out_of_scope_rows).append(
                (prediction["intent_score"], record["intent"] == prediction["intent"])
            )
        scores, is_correct = zip(*in_scope_rows, strict=True)
        results[data] = {
            **score(records, predictions, "span"),
            "calibration error": expected_calibration_error(scores, is_correct),
            "out-of-scope rows": len(out_of_scope_rows),
            "out-of-scope AUROC": auroc(scores, [score for score, _ in out_of_scope_rows]),
        }
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
