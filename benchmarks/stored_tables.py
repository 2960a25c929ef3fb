"""Formats the stored results of the studies, and of the benchmarks that print their JSON."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

from hf_slu.reporting.tables import format_markdown_table
from hf_slu.studies import lm_seeding, reordering
from hf_slu.studies.runner import Runner

# The suffix of a result file's name, as in confidence_minilm.json, and its name in a table.
MODEL_NAMES = {"labse": "LaBSE", "minilm": "MiniLM", "bilstm": "BiLSTM", "export": "BiLSTM export"}
LANGUAGE_NAMES = {"en": "English", "hi": "Hindi"}
STUDY_SEEDS = [1, 2, 3]

type Rows = Iterator[dict[str, Any]]


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def iterate_confidence_rows(model: str, result: dict[str, Any]) -> Rows:
    synthetic_fraction = fmean(result["gibberish above 0.5"].values())
    yield {
        "Model": model,
        **{
            f"Calibration error, {data}": f"{scores['calibration error']:.3f}"
            for data, scores in result.items()
            if "calibration error" in scores
        },
        "Synthetic texts that score over 0.5, %": format_percent(synthetic_fraction),
    }


def iterate_robustness_rows(model: str, result: dict[str, Any]) -> Rows:
    for data, variants in result.items():
        yield {"Model, data": f"{model}, {data}"} | {
            name[0].upper() + name[1:]: f"{100 * (scores['varied'] - scores['clean']):+.1f}"
            for name, scores in variants.items()
        }


def iterate_speech_rows(model: str, result: dict[str, Any]) -> Rows:
    metrics = {"Intent accuracy": "intent_accuracy", "Slot F1": "slot_f1", "Exact match": "exact_match"}
    for name, scores in {"true text": result["true_text"], "transcripts": result}.items():
        yield {"Model, input": f"{model}, {name}"} | {
            title: format_percent(scores[key]) for title, key in metrics.items()
        }


def iterate_projection_rows(model: str, result: dict[str, Any]) -> Rows:
    for name, scores in result["labels"].items():
        yield {
            "Model, labels": f"{model}, {name}",
            "Rows": f"{scores['rows']:,}",
            "Exact match": format_percent(scores["exact_match"]),
            "Slot F1": format_percent(scores["slot_f1"]),
        }


def iterate_deleted_slot_rows(model: str, result: dict[str, Any]) -> Rows:
    deleted = result["deleted_slots"]
    yield {
        "Model": model,
        "Rows": deleted["rows"],
        "Slot dropped, %": format_percent(deleted["dropped"]),
        "Slot misplaced with a score of 0.5 or more, %": format_percent(deleted["misplaced"]),
    }


def iterate_label_error_rows(model: str, result: dict[str, Any]) -> Rows:
    yield {"Model": model, "Found, for each seed": ", ".join(map(str, result["detected_counts"]))}


def iterate_slot_list_rows(_: str, result: dict[str, Any]) -> Rows:
    for value_count, key in ((0, "errors_without_lists"), (result["value_count"], "errors_with_lists")):
        yield {
            "Values in the lists": f"{value_count:,}",
            "Errors on the listed labels": result[key]["listed_labels"],
            "Errors on other labels": result[key]["other_labels"],
        }


def iterate_list_latency_rows(_: str, result: dict[str, Any]) -> Rows:
    if latency := result.get("latency"):
        for name, key in {"A `SlotValueIndex`": "index_ms", "The same list again": "same_list_ms"}.items():
            yield {
                "100,000 values as": name,
                "Median latency against no list": f"{latency[key] / latency['no_list_ms']:.1f}x",
                "Indexing, CPU seconds": f"{latency['indexing_seconds']:.1f}",
            }


def iterate_value_rows(_: str, result: dict[str, Any]) -> Rows:
    for key, title in {"all_cases": "All", "dates_and_times": "Dates and times"}.items():
        for system, scores in result[key].items():
            row = {"Cases, system": f"{title}, {system.replace('_', '-')}"}
            for code, language in LANGUAGE_NAMES.items():
                total = sum(scores[code].values())
                right, wrong = (format_percent(scores[code][name] / total) for name in ("right", "wrong"))
                row[f"{language} right / wrong, % (cases)"] = f"{right} / {wrong} ({total})"
            yield row | {"CPU µs a case": scores["cpu_microseconds_per_case"]}


def iterate_value_coverage_rows(_: str, result: dict[str, Any]) -> Rows:
    for locale, labels in result["massive_test"].items():
        for label, counts in labels.items():
            yield {
                "Slots": f"{locale} `{label}` ({counts['slots']})",
                "hf-slu, %": format_percent(counts["hf_slu"] / counts["slots"]),
                f"dateparser {result['dateparser_version']}, %": format_percent(
                    counts["dateparser"] / counts["slots"]
                ),
            }


# For each table, the prefix of its result files' names and the function that yields a file's rows.
TABLES = {
    "confidence": ("confidence", iterate_confidence_rows),
    "robustness": ("robustness", iterate_robustness_rows),
    "speech": ("speech", iterate_speech_rows),
    "projection": ("projection", iterate_projection_rows),
    "deleted_slots": ("projection", iterate_deleted_slot_rows),
    "label_errors": ("label_errors", iterate_label_error_rows),
    "slot_lists": ("slot_lists", iterate_slot_list_rows),
    "slot_list_latency": ("slot_lists", iterate_list_latency_rows),
    "values": ("value_resolution", iterate_value_rows),
    "value_coverage": ("value_resolution", iterate_value_coverage_rows),
}


def format_study_tables(study_module: Any, directory: Path) -> str:
    """Return a study's tables, without the rows and the tables that have no finished run."""
    # The runner also writes its report, so it gets a copy of the results.
    with tempfile.TemporaryDirectory() as temporary_directory:
        shutil.copytree(directory, temporary_directory, dirs_exist_ok=True)
        tables = Runner(study_module.build_study(STUDY_SEEDS), temporary_directory).write_report()
    tables = re.sub(r"(?m)^(?!.*[1-9] of \d)\|.*\b0 of \d.*\n", "", tables)
    return re.sub(r"(?m)^### .*\n\n\|.*\n\|---.*\n(?!\|)", "", tables)


def format_tables(results_directory: Path) -> dict[str, str]:
    """Return the Markdown tables by name. A table without a result file is left out."""
    tables = {
        "study_lm_seeding": format_study_tables(lm_seeding, results_directory / "lm-seeding"),
        "study_reordering": format_study_tables(reordering, results_directory / "reordering"),
    }
    for name, (prefix, iterate_rows) in TABLES.items():
        rows = []
        for path in sorted(results_directory.glob(f"{prefix}*.json")):
            model = path.stem.removeprefix(f"{prefix}_")
            rows += iterate_rows(MODEL_NAMES.get(model, model), json.loads(path.read_bytes()))
        header = list(max(rows, key=len, default={}))
        # Two result files can give the same baseline row.
        if cells := dict.fromkeys(tuple(row.get(title, "") for title in header) for row in rows):
            tables[name] = format_markdown_table(header, cells)
    return tables
