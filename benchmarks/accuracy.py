"""Trains and scores the runs that accuracy.toml lists, and stores one JSON file for each.

    python benchmarks/accuracy.py [RUN...]

RUN is a glob pattern such as "labse-hi-*". A run that has a result is skipped. Models stay in out/accuracy,
because some runs start from another's. HF_SLU_DATA must name the directory of the corpora.
"""

import contextlib
import fnmatch
import io
import json
import os
import random
import shlex
import sys
import tomllib
from collections import Counter
from importlib.metadata import version
from pathlib import Path
from string import Template
from typing import Any

from result_files import RESULTS_DIRECTORY, describe_hardware

from hf_slu.cli import main
from hf_slu.core.records import Record
from hf_slu.data import read_records, write_records

MODEL_DIRECTORY = Path("out/accuracy")


def list_runs() -> dict[str, dict[str, Any]]:
    """Return each run's entry in accuracy.toml with its `seed`, by the name of its result file."""
    experiments = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {
        f"{name}-seed{seed}": experiment | {"seed": seed}
        for name, experiment in experiments.items()
        for seed in range(1, experiment.get("seeds", 1) + 1)
    }


def sample_by_intent(data: str, seed: int, size: int, exclude: str | None = None) -> list[Record]:
    """Return `size` random train records of each intent other than `exclude`."""
    records = list(read_records(os.path.expandvars(data), "train"))
    random.Random(seed).shuffle(records)
    counts: Counter[str | None] = Counter()
    sample = []
    for record in records:
        counts[record["intent"]] += 1
        if counts[record["intent"]] <= size and record["intent"] != exclude:
            sample.append(record)
    return sample


def run_command(command: str, variables: dict[str, Any]) -> str:
    """Run an hf-slu command with its `$` variables replaced, and return its standard output."""
    arguments = [Template(word).substitute(os.environ | variables) for word in shlex.split(command)]
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if exit_status := main(arguments):
            raise SystemExit(exit_status)
    return output.getvalue()


def describe_environment() -> str:
    import torch

    device = torch.cuda.get_device_name() if torch.cuda.is_available() else describe_hardware()
    return f"{device}, Python {sys.version_info.major}.{sys.version_info.minor}, torch {version('torch')}"


def measure_run(name: str, run: dict[str, Any]) -> dict[str, Any]:
    """Run the commands of `run`, and return them with the model's scores."""
    model = MODEL_DIRECTORY / run.get("model", name)
    variables = {"MODEL": model, "MODELS": MODEL_DIRECTORY, "SAMPLE": f"{model}.jsonl"}
    result: dict[str, Any] = {"run": run, "environment": describe_environment(), "scores": {}}
    MODEL_DIRECTORY.mkdir(parents=True, exist_ok=True)
    if "sample" in run:
        write_records(sample_by_intent(seed=run["seed"], **run["sample"]), f"{model}.jsonl")
    if "command" in run:
        run_command(
            f"{run['command']} --seed {run['seed']} --output_dir $MODEL --overwrite_output_dir", variables
        )
    if run.get("export"):
        variables["MODEL"] = export = Path(f"{model}-export")
        run_command(f"export {shlex.quote(str(model))} $MODEL --overwrite_output_dir", variables)
        result["export_bytes"] = sum(path.stat().st_size for path in export.rglob("*") if path.is_file())
    for key, arguments in run["evaluate"].items():
        scores = json.loads(run_command(f"evaluate $MODEL {arguments} --match span --json", variables))
        result["scores"][key] = {name: value for name, value in scores.items() if not name.startswith("by_")}
        # A later evaluation can apply the threshold that the first one chose.
        variables.setdefault("THRESHOLD", scores.get("best_threshold"))
    return result


def store_runs(patterns: list[str], directory: Path = RESULTS_DIRECTORY / "accuracy") -> None:
    directory.mkdir(parents=True, exist_ok=True)
    for name, run in list_runs().items():
        path = directory / f"{name}.json"
        if not path.exists() and any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns):
            path.write_text(json.dumps(measure_run(name, run), indent=1) + "\n")


if __name__ == "__main__":
    store_runs(sys.argv[1:] or ["*"])
