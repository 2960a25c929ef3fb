"""A transformer's training and prediction speed against standard baselines. Use an idle machine.

`training` times a complete `hf-slu train` process of one epoch. Baselines are timed over a few warm steps,
which excludes start-up, evaluation and saving. `prediction` times a model's pipeline and its export.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from functools import partial
from itertools import batched
from pathlib import Path

from processes import measure_process
from result_files import append_provenance, load_result, save_result

import hf_slu
from hf_slu.data import read_records
from hf_slu.reporting.tables import format_markdown_table

PIPELINE, EXPORT = "hf-slu pipeline", "hf-slu export"
ROUND_SIZE = 320


def read_shuffled_texts(data: str, split: str) -> list[str]:
    texts = [record["text"] for record in read_records(data, prefer=split)]
    random.Random(0).shuffle(texts)
    return texts


def run_training(args: argparse.Namespace) -> None:
    texts, start = read_shuffled_texts(args.data, "train"), time.perf_counter()
    _, peak_megabytes = measure_process(
        *("-m", "hf_slu", "train", f"--train_data={args.data}", f"--model_name_or_path={args.encoder}"),
        *("--num_train_epochs=1", f"--output_dir={args.output_dir}", "--overwrite_output_dir"),
    )
    rates = {"hf-slu": len(texts) / (time.perf_counter() - start)}
    scores = json.loads(Path(args.output_dir, "scores.json").read_bytes())

    from training_baselines import JointBaseline, measure_jointbert_throughput, measure_trainer_throughput

    config = hf_slu.BertForJointIntentSlotConfig.from_pretrained(args.output_dir)
    baseline = JointBaseline(args.encoder, len(config.intents), config.num_tags), args.encoder, texts
    rates["JointBERT's recipe"] = measure_jointbert_throughput(*baseline, args.baseline_steps)
    rates["Stock `Trainer`"] = measure_trainer_throughput(*baseline, 2 * args.baseline_steps)
    result = {
        "utterances_per_second": rates,
        "peak_memory_mb": round(peak_megabytes),
        "dev_exact_match": next(scores[name]["exact_match"] for name in scores if "validation" in name),
    }
    save_result("training_speed", result)


def run_prediction(args: argparse.Namespace) -> None:
    import transformers

    pipeline = transformers.pipeline("slu", args.model)
    tagger = transformers.pipeline(
        "token-classification",
        transformers.AutoModelForTokenClassification.from_pretrained(
            args.encoder, num_labels=pipeline.model.config.num_tags
        ),
        tokenizer=args.encoder,
        aggregation_strategy="simple",
    )
    with tempfile.TemporaryDirectory() as directory:
        if not args.export:
            hf_slu.export_model(args.model, directory)
        systems = {PIPELINE: pipeline, EXPORT: hf_slu.load_predictor(args.export or directory).predict}
    systems |= {f"`token-classification`, batch size {n}": partial(tagger, batch_size=n) for n in (8, 32)}
    texts, seconds = read_shuffled_texts(args.data, "test"), Counter()
    for predict in systems.values():
        predict(texts[-32:])
    del texts[args.rows :]
    # Rounds interleave the systems, so that variations in machine load affect all of them.
    for batch in batched(texts, ROUND_SIZE, strict=False):
        for name, predict in systems.items():
            start = time.perf_counter()
            predict(list(batch))
            seconds[name] += time.perf_counter() - start
    save_result(
        "prediction_speed", {"utterances_per_second": {n: len(texts) / s for n, s in seconds.items()}}
    )


def format_tables(directory: Path) -> dict[str, str]:
    tables = {}
    if result := load_result(directory, "training_speed"):
        rates = result["utterances_per_second"]
        rows = [(name, f"{rate:.1f}", f"{rates['hf-slu'] / rate:.1f}x") for name, rate in rates.items()]
        table = format_markdown_table(["Training", "Utterances/s", "hf-slu's speedup"], rows)
        table += (
            f"\n\nAfter the epoch, exact match on dev is {100 * result['dev_exact_match']:.1f}. "
            f"Peak memory is {result['peak_memory_mb']:,} MB."
        )
        tables["training_speed"] = append_provenance(table, result)
    if result := load_result(directory, "prediction_speed"):
        rates = result["utterances_per_second"]
        baseline_rate = max(rate for name, rate in rates.items() if name not in (PIPELINE, EXPORT))
        rows = [(name, f"{rate:.0f}", f"{rate / baseline_rate:.1f}x") for name, rate in rates.items()]
        table = format_markdown_table(["Prediction", "Utterances/s", "Against the faster baseline"], rows)
        tables["prediction_speed"] = append_provenance(table, result)
    return tables


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    subparsers = parser.add_subparsers(required=True)
    training, prediction = subparsers.add_parser("training"), subparsers.add_parser("prediction")
    for subparser, run in ((training, run_training), (prediction, run_prediction)):
        subparser.add_argument("--data", default="massive:en-US")
        subparser.add_argument("--encoder", default="google-bert/bert-base-multilingual-cased")
        subparser.set_defaults(run=run)
    training.add_argument("--output_dir", default="out/one-epoch")
    training.add_argument("--baseline_steps", type=int, default=6)
    prediction.add_argument("model", help="a model on --encoder")
    prediction.add_argument("--export", help="the model's export (default: a temporary one)")
    prediction.add_argument("--rows", type=int, default=640)
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
