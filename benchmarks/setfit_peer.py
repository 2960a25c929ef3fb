"""Compares accuracy and training time with SetFit, on one encoder and ten examples of each intent.

Both systems use their defaults, except that SetFit samples `SETFIT_ITERATIONS` pairs of each kind for an
example, as its paper does. By default it trains on every pair, which takes far longer.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import Any

from accuracy import sample_by_intent
from result_files import append_provenance, load_result, save_result

import hf_slu
from hf_slu.core.records import Record
from hf_slu.data import read_records, to_dataset
from hf_slu.reporting.tables import format_markdown_table

EXAMPLES_PER_INTENT = 10
SETFIT_ITERATIONS = 20


def run_hf_slu(encoder: str, records: list[Record], texts: list[str], seed: int) -> tuple[float, list[Any]]:
    """Return the training time in CPU seconds, with loading and saving, and the intent of each of `texts`."""
    # The attribute is lazy, and its imports must not be timed.
    train = hf_slu.train
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.process_time()
        train(to_dataset(records), directory, model_name_or_path=encoder, seed=seed)
        seconds = time.process_time() - start_time
        return seconds, [row["intent"] for row in hf_slu.load_predictor(directory).predict(texts)]


def run_setfit(encoder: str, records: list[Record], texts: list[str], seed: int) -> tuple[float, list[Any]]:
    from setfit import SetFitModel, Trainer, TrainingArguments

    dataset = to_dataset(records).select_columns(["text", "intent"]).rename_column("intent", "label")
    with tempfile.TemporaryDirectory() as directory:
        start_time = time.process_time()
        model = SetFitModel.from_pretrained(encoder)
        args = TrainingArguments(directory, num_iterations=SETFIT_ITERATIONS, seed=seed, save_strategy="no")
        Trainer(model, args, dataset).train()
        return time.process_time() - start_time, list(model.predict(texts))


def format_tables(directory: Path) -> dict[str, str]:
    if not (result := load_result(directory, "setfit")):
        return {}
    rows = [
        [name, f"{100 * fmean(runs['accuracy']):.1f}", f"{fmean(runs['seconds']):.0f}"]
        for name, runs in result["systems"].items()
    ]
    return {
        "setfit": append_provenance(
            format_markdown_table(["System", "Intent accuracy", "Training, CPU s"], rows), result
        )
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--encoder", default="sentence-transformers/all-mpnet-base-v2")
    parser.add_argument("--intents", type=int, help="use only this many random intents")
    parser.add_argument("--samples", type=int, default=3)
    args = parser.parse_args()
    systems = {"hf-slu": run_hf_slu, "SetFit": run_setfit}
    results: dict[str, dict[str, list[float]]] = {name: {"accuracy": [], "seconds": []} for name in systems}
    for seed in range(1, args.samples + 1):
        sample = sample_by_intent(args.data, seed, EXAMPLES_PER_INTENT)
        intents = sorted({str(record["intent"]) for record in sample})
        intents = random.Random(seed).sample(intents, args.intents or len(intents))
        records = [record for record in sample if record["intent"] in intents]
        test = [record for record in read_records(args.data, "test") if record["intent"] in intents]
        for name, run_system in systems.items():
            seconds, predicted = run_system(args.encoder, records, [row["text"] for row in test], seed)
            results[name]["seconds"].append(round(seconds, 1))
            results[name]["accuracy"].append(
                fmean(intent == row["intent"] for intent, row in zip(predicted, test, strict=True))
            )
    save_result("setfit", {"systems": results})


if __name__ == "__main__":
    main()
