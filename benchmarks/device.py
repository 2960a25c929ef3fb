"""Compares exports with spaCy, logistic regression with CRFsuite, and mBERT, from text to prediction.

    python benchmarks/device.py accuracy "hf-slu BiLSTM=out/device" --work_dir out/peers
    python benchmarks/device.py timing --work_dir out/peers

`accuracy` trains the peers and scores every system, keeps both in the work directory, and may share the
machine. `timing` measures the systems of the last `accuracy` run, and needs the machine to itself.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from device_report import write_report
from device_systems import prepare_systems

from hf_slu.data import read_records

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}


def run_accuracy(args):
    models = dict(model.split("=", 1) if "=" in model else (Path(model).name, model) for model in args.models)
    systems = prepare_systems(models, args.data, args.split, args.mbert, args.work_dir)
    mbert_systems = (system for system in systems if system["group"] == "mBERT")
    for system, exact_match in zip(mbert_systems, args.mbert_exact_match, strict=False):
        system["exact_match"] = exact_match
    run = {"data": args.data, "split": args.split, "systems": systems}
    run["has_provided_mbert_scores"] = bool(args.mbert_exact_match)
    (args.work_dir / "systems.json").write_text(json.dumps(run, indent=2))
    for system in systems:
        print(f"{system['name']}: exact match {system['exact_match']}, {system['bytes']:,} bytes")


def _run_probe(system, single, batch, seconds):
    job = {"system": system, "single": single, "batch": batch, "seconds": seconds, "launched": time.time()}
    command = [sys.executable, Path(__file__).with_name("device_probe.py")]
    environment = os.environ | ONE_THREAD
    return json.loads(subprocess.check_output(command, input=json.dumps(job).encode(), env=environment))


def _summarize_probes(probes):
    latencies = [seconds for probe in probes for seconds in probe["latencies"]]
    return {
        **{
            key: statistics.median(probe[key] for probe in probes)
            for key in ("cold_start_s", "peak_memory_mb", "requests_per_s")
        },
        "median_latency_ms": 1000 * np.median(latencies),
        "p99_latency_ms": 1000 * np.percentile(latencies, 99),
        "single_requests": len(latencies),
    }


def run_timing(args):
    run = json.loads((args.work_dir / "systems.json").read_text())
    # Latency and throughput use different splits, so no system can cache a text.
    single, batch = ([row["text"] for row in read_records(run["data"], s)] for s in ("validation", "test"))
    probes = [[] for _ in run["systems"]]
    # Rounds interleave the systems, so that variations in machine load affect all of them.
    for seed in range(args.rounds):
        for texts in (single, batch):
            random.Random(seed).shuffle(texts)
        for system, results in zip(run["systems"], probes, strict=True):
            results.append(_run_probe(system, single, batch, args.seconds))
    for system, results in zip(run["systems"], probes, strict=True):
        system |= _summarize_probes(results)
        del system["directory"]
    write_report(run | {"load_average": os.getloadavg()[0]})


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    subparsers = parser.add_subparsers(required=True)
    accuracy_parser, timing_parser = subparsers.add_parser("accuracy"), subparsers.add_parser("timing")
    for subparser, run in ((accuracy_parser, run_accuracy), (timing_parser, run_timing)):
        subparser.add_argument("--work_dir", type=Path, required=True, help="where peers and scores are kept")
        subparser.set_defaults(run=run)
    accuracy_parser.add_argument(
        "models", metavar="[NAME=]DIRECTORY", nargs="+", help="our exports or models"
    )
    accuracy_parser.add_argument(
        "--data", default="massive:en-US", help="with train, validation and test splits"
    )
    accuracy_parser.add_argument("--split", default="test", help="the split to score")
    accuracy_parser.add_argument(
        "--mbert",
        default="train",
        help="a trained mBERT's directory; `train`, the default; or `untrained`, for size and speed only",
    )
    accuracy_parser.add_argument(
        "--mbert_exact_match",
        type=float,
        nargs="+",
        default=[],
        metavar="FRACTION",
        help="with `--mbert untrained`: a trained mBERT's exact match in torch, and optionally in int8",
    )
    timing_parser.add_argument("--rounds", type=int, default=3, help="fresh processes for each system")
    timing_parser.add_argument(
        "--seconds", type=float, default=2.0, help="duration of each latency measurement"
    )
    args = parser.parse_args()
    args.run(args)


if __name__ == "__main__":
    main()
