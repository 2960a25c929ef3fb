"""Measures the effect of reordering English train rows on Hindi, for joint and per-domain models."""

import statistics
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from ..data import load_data, write_records
from ..reporting.tables import METRIC_NAMES
from .results import Panel, Results, format_change, format_section
from .runner import Artifact, Run, Study

DOMAINS = ("iot", "weather", "play", "music", "alarm", "calendar")
PAPER_EPOCHS = 50

_SOURCE, _TARGET = "massive:en-US", "massive:hi-IN"
_ENCODERS = {"minilm": "MiniLM", "mbert": "mBERT"}
_METHODS = {
    "none": "No reordering",
    "slots": "Slots",
    "parse": "Parse",
    "recipe": "Augmentation",
    "examples": "100 Hindi rows, no reordering",
    "learned": "100 Hindi rows, learned",
    "few-shot": "100 Hindi rows, augmentation",
}
_FEW_SHOT_METHODS = ("examples", "learned", "few-shot")
_DOMAIN_METHODS = ("none", "slots", "parse")
_METRICS = ("semer", "slot_f1", "intent_accuracy")

_MINILM = {
    "model_name_or_path": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "intent_head": "classifier",
    "num_train_epochs": 2,
}
_MINILM_DOMAIN_SCHEDULE = {"num_train_epochs": 5, "per_device_train_batch_size": 16}
# An epoch of one domain is only 6 to 40 steps, so the schedule is in steps. SemER on the English dev rows
# stops it: exact match on so few rows stays constant for long periods.
_MBERT_DOMAIN_SCHEDULE = {
    "eval_data": _SOURCE,
    "max_steps": 1500,
    "eval_steps": 50,
    "metric_for_best_model": "semer",
    "early_stopping_patience": 6,
}
# The preset's learning rates do not fit its heads within a few epochs.
_SHORT_SCHEDULE = {
    "learning_rate": 4e-5,
    "head_learning_rate": 1e-3,
    "crf_learning_rate": 1e-2,
    "lr_scheduler_type": "linear",
    "warmup_steps": 0.1,
    "per_device_train_batch_size": 16,
}

# Relative changes in per cent, from private data. Each domain maps to the most similar published one.
_PUBLISHED_SEMER = {
    "iot": "-13.5 (home automation)",
    "weather": "-30.2 (weather)",
    "play": "-5.8 (video)",
    "music": "-13.0 (music)",
    "alarm": "-8.7 (notifications)",
}
_PUBLISHED_MEANS = {
    "slots": {"semer": "-13.3", "slot_f1": "+15.5", "intent_accuracy": "+1.2"},
    "parse": {"semer": "+0.75", "slot_f1": "-9.2"},
}


def build_study(
    seeds: Sequence[int], domains: Sequence[str] = DOMAINS, paper_epochs: int = PAPER_EPOCHS
) -> Study:
    """Return the study.

    Args:
        seeds: The seeds of the MiniLM runs. mBERT uses only the first.
        domains: The MASSIVE domains that each get their own models.
        paper_epochs: The epoch count of the mBERT runs. At 50 or more, per-domain runs stop early instead.
    """
    mbert: dict[str, Any] = {"preset": "paper-mbert", "num_train_epochs": paper_epochs}
    mbert_domain = {"preset": "paper-mbert", **_MBERT_DOMAIN_SCHEDULE}
    if paper_epochs < PAPER_EPOCHS:
        mbert = mbert_domain = mbert | _SHORT_SCHEDULE
    runs = []
    for encoder, settings, domain_settings, encoder_seeds in (
        ("minilm", _MINILM, _MINILM | _MINILM_DOMAIN_SCHEDULE, seeds),
        ("mbert", mbert, mbert_domain, seeds[:1]),
    ):
        for seed in encoder_seeds:
            runs += [_build_run(f"{encoder}-all", method, seed, settings) for method in _METHODS]
            runs += [
                _build_run(f"{encoder}-{domain}", method, seed, {**domain_settings, "domains": [domain]})
                for domain, method in product(domains, _DOMAIN_METHODS)
            ]
    return Study(runs, partial(_format_tables, domains), _build_panels)


def _build_run(scope: str, method: str, seed: int, settings: dict[str, Any]) -> Run:
    option = {"reorder": method.replace("examples", "none")}
    if method in ("recipe", "few-shot"):
        option = {"target_language": "hi"}
    settings = {"train_data": _SOURCE, "test_data": [_TARGET, _SOURCE], **settings, **option}
    examples = Artifact("examples.jsonl", "target_examples", _write_sample, {"data": _TARGET, "rows": 100})
    return Run(f"{scope}-{method}", seed, settings, examples if method in _FEW_SHOT_METHODS else None)


def _write_sample(path: Path, data: str, rows: int, data_dir: str | None) -> None:
    from ..training.corpus import iterate_records, sample_dataset

    write_records(iterate_records(sample_dataset(load_data(data, data_dir=data_dir)["train"], rows)), path)


def _format_tables(domains: Sequence[str], results: Results) -> str:
    return "\n".join(
        table
        for encoder in _ENCODERS
        for table in (
            _format_joint_table(results, encoder),
            *_format_domain_tables(results, encoder, domains),
        )
    )


def _format_title(results: Results, encoder: str, scopes: Sequence[str]) -> str:
    """Return the encoder's name with the schedules in the stored results."""
    runs = (run for scope in scopes for run in results.by_condition[f"{encoder}-{scope}-none"] if run)
    names = {None: "early stopping", 1: "1 epoch"}
    schedules = {
        names.get(count := run["settings"].get("num_train_epochs"), f"{count} epochs") for run in runs
    }
    return _ENCODERS[encoder] + (f" ({' or '.join(sorted(schedules))})" if schedules else "")


def _format_joint_table(results: Results, encoder: str) -> str:
    metrics, rows = (*_METRICS, "exact_match"), []
    for method, name in _METHODS.items():
        # Few-shot runs also train on their examples, so their baseline does too.
        baseline = "examples" if method in _FEW_SHOT_METHODS else "none"
        condition = f"{encoder}-all-{method}"
        change = results.compute_change(condition, f"{encoder}-all-{baseline}", _TARGET, "semer")
        row = [name, *results.format_cells(condition, _TARGET, metrics)]
        row.append("baseline" if method == baseline else format_change(change))
        rows.append([*row, results.format_cells(condition, _SOURCE, ["exact_match"])[1]])
    header = ["Method", "Seeds", *map(METRIC_NAMES.__getitem__, metrics), "SemER change"]
    title = f"{_format_title(results, encoder, ['all'])}: one model, on Hindi test"
    return format_section(title, [*header, "English exact match"], rows)


def _format_domain_tables(results: Results, encoder: str, domains: Sequence[str]) -> Iterator[str]:
    def compute_change(domain: str, method: str, metric: str) -> float | None:
        prefix = f"{encoder}-{domain}"
        return results.compute_change(f"{prefix}-{method}", f"{prefix}-none", _TARGET, metric)

    title, rows = _format_title(results, encoder, domains), []
    for domain in domains:
        row = [domain]
        for method in _DOMAIN_METHODS:
            seeds, semer = results.format_cells(f"{encoder}-{domain}-{method}", _TARGET, ["semer"])
            row.append(f"{semer} ({seeds})")
        row += [format_change(compute_change(domain, method, "semer")) for method in _PUBLISHED_MEANS]
        rows.append([*row, _PUBLISHED_SEMER.get(domain, "")])
    header = ["Domain", *(f"{_METHODS[method]} (seeds)" for method in _DOMAIN_METHODS)]
    header += ["Change, slots", "Change, parse", "Published, slots"]
    yield format_section(f"{title}: one model per domain, Hindi SemER", header, rows)

    rows = []
    for (method, published), metric in product(_PUBLISHED_MEANS.items(), _METRICS):
        changes = [x for domain in domains if (x := compute_change(domain, method, metric)) is not None]
        mean = format_change(statistics.mean(changes) if changes else None)
        name = f"{_METHODS[method]}, {METRIC_NAMES[metric]}"
        rows.append([name, f"{len(changes)} of {len(domains)}", mean, published.get(metric, "")])
    header = ["Method and metric", "Domains", "Change", "Published"]
    yield format_section(f"{title}: unweighted mean of the domains' relative changes", header, rows)


def _build_panels(results: Results) -> list[Panel]:
    series = {
        name: [results.get_values(f"{encoder}-all-{method}", _TARGET, "semer") for method in _METHODS]
        for encoder, name in _ENCODERS.items()
    }
    return [Panel("English labels, Hindi test", "Method", "SemER (%)", list(_METHODS), series)]
