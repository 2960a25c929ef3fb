"""Formats the results that accuracy.py stored."""

import json
from functools import reduce
from operator import getitem
from pathlib import Path
from statistics import fmean, stdev

from hf_slu.languages import find_language
from hf_slu.reporting.tables import METRIC_NAMES, format_markdown_table

# Each row is an experiment in accuracy.toml, a description, and for each measure the path of a score.
FEW_EXAMPLE_ROWS = [
    ("banking77-mpnet", "BANKING77, all-mpnet-base-v2", {"Intent accuracy": "test.intent_accuracy"}),
    ("clinc150-mpnet", "CLINC150, all-mpnet-base-v2", {"In-scope accuracy": "test.in_scope_accuracy"}),
    *(
        (name, title, {"Hindi intent accuracy": "hi.intent_accuracy", "Hindi slot F1": "hi.slot_f1"})
        for name, title in {
            "massive-ten": "MASSIVE English",
            "massive-ten-classifier": "MASSIVE English, `--intent_head classifier`",
        }.items()
    ),
]
_REJECTION_MEASURES = {
    "In-scope accuracy": "test.in_scope_accuracy",
    "Out-of-scope recall": "test.out_of_scope_recall",
}
OUT_OF_SCOPE_ROWS = [
    ("clinc150-ten", "CLINC150, ten examples, threshold 0.5", _REJECTION_MEASURES),
    ("clinc150-all", "CLINC150, all in-scope rows, threshold from validation", _REJECTION_MEASURES),
    (
        "hint3",
        "HINT3 Curekart",
        {
            "Accuracy on all queries, threshold 0.5": "test.intent_accuracy",
            "The same, best threshold": "test.at_best_threshold.intent_accuracy",
        },
    ),
]
MEASURE_TABLES = {"few_examples": FEW_EXAMPLE_ROWS, "out_of_scope": OUT_OF_SCOPE_ROWS}

_JOINT_METRICS = ("intent_accuracy", "slot_f1", "exact_match")
_OTHER_TARGETS = ("es", "ta", "ja")
# Each row is an experiment, a description, and the name of one of its evaluations.
JOINT_TABLES = {
    "massive": [
        *(("labse", "LaBSE, the default", code) for code in ("en", "hi", *_OTHER_TARGETS)),
        *(("minilm", "MiniLM", code) for code in ("en", "hi", *_OTHER_TARGETS, "fr")),
        *(("mbert", "mBERT", code) for code in ("en", "hi")),
        ("mbert-peer", "mBERT, all layers for ten epochs", "en"),
        ("bilstm", "BiLSTM with random embeddings", "en"),
    ],
    "snips": [("snips", "LaBSE, the default", "test")],
    "distilled": [("device-distilled", "BiLSTM export", "en")],
}
# These tables also have the model's exact match in English.
TRANSFER_TABLES = {
    "target_language": [
        *((f"labse-{code}", "LaBSE", code) for code in ("hi", *_OTHER_TARGETS)),
        ("labse-hi-latn", "LaBSE, for `hi-Latn`", "en"),
        *((f"minilm-{code}", "MiniLM", code) for code in ("hi", *_OTHER_TARGETS, "fr")),
        ("mbert-hi", "mBERT", "hi"),
    ],
    "translations": [
        ("labse-hi-translated", "LaBSE, translations by people", "hi"),
        ("device-hi-translated", "A distilled export of 1 MB", "hi"),
        ("labse-hi-supervised", "LaBSE, supervised", "hi"),
        ("minilm-fr-translated", "MiniLM, translations by t5-small", "fr"),
    ],
    "device_languages": [(f"device-{code}", "BiLSTM export", code) for code in ("hi", *_OTHER_TARGETS)],
}
# The experiments whose first model is also scored as an export.
EXPORTED_MODELS = {"labse": "LaBSE", "minilm": "MiniLM", "bilstm": "BiLSTM"}


def format_scores(runs: list[dict], path: str) -> str:
    """Return the mean of a score in per cent, with its standard deviation if there are several runs."""
    values = [100 * reduce(getitem, path.split("."), run["scores"]) for run in runs]
    return f"{fmean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")


def load_runs(directory: Path, experiment: str) -> list[dict]:
    paths = sorted(directory.glob(f"accuracy/{experiment}-seed*.json"))
    return [json.loads(path.read_bytes()) for path in paths]


def format_quantization_table(directory: Path) -> str:
    rows = []
    for name, title in EXPORTED_MODELS.items():
        for export in load_runs(directory, f"{name}-export"):
            pair = load_runs(directory, name)[0], export
            for code in export["scores"]:
                scores = (format_scores([run], f"{code}.exact_match") for run in pair)
                rows.append([title, find_language(code).name, *scores, f"{export['export_bytes'] / 1e6:.1f}"])
    header = ["Model", "Test language", "Exact match, model", "Exact match, export", "Export, MB"]
    return format_markdown_table(header, rows)


def format_tables(directory: Path) -> dict[str, str]:
    tables = {"quantization": format_quantization_table(directory)}
    for table_name, experiments in MEASURE_TABLES.items():
        rows = [
            [title, measure, len(runs), format_scores(runs, path)]
            for name, title, measures in experiments
            if (runs := load_runs(directory, name))
            for measure, path in measures.items()
        ]
        tables[table_name] = format_markdown_table(["Train data", "Measure, on test", "Runs", "Score"], rows)
    for table_name, experiments in (JOINT_TABLES | TRANSFER_TABLES).items():
        extra_columns = {"English exact match": "en.exact_match"} if table_name in TRANSFER_TABLES else {}
        rows = []
        for name, title, evaluation in experiments:
            if runs := load_runs(directory, name):
                paths = [*(f"{evaluation}.{metric}" for metric in _JOINT_METRICS), *extra_columns.values()]
                language = find_language("en" if evaluation == "test" else evaluation).name
                rows.append([title, language, len(runs), *(format_scores(runs, path) for path in paths)])
        header = ["Model", "Test language", "Runs", *map(METRIC_NAMES.get, _JOINT_METRICS), *extra_columns]
        tables[table_name] = format_markdown_table(header, rows)
    return tables
