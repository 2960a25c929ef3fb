"""Measures the gain from initializing a BiLSTM with a language model, by the number of labelled rows."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import hf_slu

from ..reporting.tables import METRIC_NAMES
from .results import MISSING, Panel, Results, format_change, format_section, read_result
from .runner import Artifact, Run, Study

_DATA = {"en": "massive:en-US", "es": "massive:es-ES", "fr": "massive:fr-FR"}
_TARGETS = {"es": "Spanish", "fr": "French"}
_METRICS = ("irer", "icer", "dcer", "ser")
_ENGLISH_ROW_COUNT = 1000
# Training steps of a pretrained LSTM by row count, in order of execution. A random LSTM
# converges later and a bilingual model has twice the rows, so those get twice as many.
_STEPS = {1000: 800, 500: 500, 2000: 1100, 11_514: 3000}

# The last weights are scored: choosing a checkpoint would use more labels than the small sets have.
_LAST_WEIGHTS = {"eval_strategy": "no", "save_strategy": "no"}
_COMMON = {
    "tokenizer": "words",
    "vocab_size": 100_000,
    "embedding_size": 96,
    "hidden_size": 96,
    "num_hidden_layers": 1,
    "lr_scheduler_type": "linear",
    "warmup_steps": 0.06,
    **_LAST_WEIGHTS,
}
_PRETRAINING = _COMMON | {
    "num_train_epochs": 10,
    "learning_rate": 1.5e-2,
    "weight_decay": 0.1,
    "max_grad_norm": 1.0,
    "dropout": 0.15,
    "softmax_samples": 256,
    "seed": 42,
}
_TRAINING = _COMMON | {
    "architecture": "bilstm",
    "pooling": "max",
    "head_layers": 0,
    "intent_guides_slots": True,
    "domain_loss_weight": 0.5,
    "dropout": 0.3,
    "piece_dropout": 0.1,
    "intent_dropout": 0.3,
    "slot_dropout": 0.3,
    "per_device_train_batch_size": 32,
    "head_learning_rate": 1e-2,
    "crf_learning_rate": 1e-2,
    "weight_decay": 0.05,
    "max_grad_norm": 5.0,
    "augment": True,
    "slot_swap_rate": 0.5,
    "closing_mark_rate": 0,
    "digit_rate": 0,
    "gibberish_rate": 0,
    "muon": False,
    "label_smoothing_factor": 0,
}
_RANDOM_LSTM = {"learning_rate": 1e-2, "intent_loss_weight": 3}
_PRETRAINED_LSTM = {"learning_rate": 3e-3, "intent_loss_weight": 2}

_INITIALIZATIONS = {
    "random": "Random",
    "monolingual": "Monolingual LM",
    "shared": "Shared LM",
    "bilingual": "Shared LM, bilingual model",
}
# These have the product's default settings, at one row count.
_DEFAULT_ROW_COUNT = 1000
_DEFAULT_INITIALIZATIONS = {
    "default": "Random",
    "encoder": "Encoder embeddings",
    "encoder_lm": "Encoder embeddings, shared LM",
}
# Maps (lstm_init, embedding_init) to the published relative change of IRER, in per cent.
_ENGLISH_INITIALIZATIONS = {
    ("random", "fasttext"): None,
    ("lm", "random"): -6.4,
    ("lm", "fasttext"): -7.7,
    ("lm", "lm"): -9.7,
}
_INIT_NAMES = {"random": "random", "lm": "LM", "fasttext": "fastText"}
# By the comparable row count: the published datasets had 50,000, 500,000 and 3.5 million private rows.
_PUBLISHED_CHANGES = {
    ("es", "monolingual"): {500: -3.9, 2000: -2.5, 11_514: -6.4},
    ("fr", "monolingual"): {500: -5.0, 2000: -2.0, 11_514: -0.2},
    ("es", "shared"): {500: -10.8, 2000: -5.3, 11_514: -0.2},
    ("fr", "shared"): {500: -3.0, 2000: -3.9, 11_514: -0.2},
    ("es", "bilingual"): {500: -10.1, 2000: -8.4, 11_514: -0.8},
    ("fr", "bilingual"): {500: -7.9, 2000: -3.7, 11_514: -1.9},
}


def build_study(seeds: Sequence[int]) -> Study:
    """Return the study, with a run for each condition and each of `seeds`."""
    runs = [_build_target_run(*key) for key in product(_STEPS, seeds, _TARGETS, _INITIALIZATIONS)]
    runs += [_build_english_run(seed, *key) for seed, key in product(seeds, _ENGLISH_INITIALIZATIONS)]
    runs += [_build_default_run(*key) for key in product(seeds, _TARGETS, _DEFAULT_INITIALIZATIONS)]
    return Study(runs, _format_tables, _build_panels)


def _pretrain_lm(path: Path, **settings: Any) -> Any:
    return hf_slu.pretrain_lm(output_dir=path, overwrite_output_dir=True, **settings)


def _make_lm_artifact(*languages: str) -> Artifact:
    settings = {"train_data": [_DATA[language] for language in languages], **_PRETRAINING}
    settings["per_device_train_batch_size"] = 64 * len(languages)
    # A run uses its language model's tokenizer.
    overrides = dict.fromkeys(("tokenizer", "vocab_size"))
    return Artifact("-".join(["lm", *languages]), "model_name_or_path", _pretrain_lm, settings, overrides)


def _build_settings(language: str, row_count: int, is_pretrained: bool) -> dict[str, Any]:
    return {
        "train_data": [_DATA[language]],
        "eval_data": _DATA[language],
        "test_data": _DATA[language],
        "max_train_samples": row_count,
        "max_steps": _STEPS[row_count] * (1 if is_pretrained else 2),
        **_TRAINING,
        **(_PRETRAINED_LSTM if is_pretrained else _RANDOM_LSTM),
    }


def _build_target_run(row_count: int, seed: int, language: str, init: str) -> Run:
    settings = _build_settings(language, row_count, init != "random")
    if init == "bilingual":
        settings["train_data"].append(_DATA["en"])
        settings["max_steps"] *= 2
    lm = _make_lm_artifact(language) if init == "monolingual" else _make_lm_artifact(*_DATA)
    return Run(f"{row_count}-{init}-{language}", seed, settings, None if init == "random" else lm)


def _build_english_run(seed: int, lstm_init: str, embedding_init: str) -> Run:
    settings = _build_settings("en", _ENGLISH_ROW_COUNT, lstm_init == "lm")
    settings |= {"lstm_init": lstm_init, "embedding_init": embedding_init}
    if embedding_init == "fasttext":
        settings["fasttext_data"] = _DATA["en"]
    # The baseline also uses the language model's tokenizer, so that only the initial weights differ.
    return Run(f"english-{lstm_init}-{embedding_init}", seed, settings, _make_lm_artifact("en"))


def _build_default_run(seed: int, language: str, init: str) -> Run:
    settings: dict[str, Any] = dict.fromkeys(("train_data", "eval_data", "test_data"), _DATA[language])
    settings |= {"architecture": "bilstm", "max_train_samples": _DEFAULT_ROW_COUNT, **_LAST_WEIGHTS}
    settings |= {"max_steps": 1200, "per_device_train_batch_size": 32}
    settings["embedding_init"] = "random" if init == "default" else "encoder"
    lm_settings = {"train_data": [_DATA[target] for target in _TARGETS], "embedding_init": "encoder"}
    lm = Artifact("lm-encoder", "model_name_or_path", _pretrain_lm, lm_settings | _LAST_WEIGHTS, {})
    return Run(f"{init}-{language}", seed, settings, lm if init == "encoder_lm" else None)


def _format_tables(results: Results) -> str:
    def format_cells(language: str, condition: str, baseline: str, published: float | None) -> list[str]:
        change = format_change(results.compute_change(condition, baseline, _DATA[language], "irer"))
        cells = results.format_cells(condition, _DATA[language], _METRICS)
        return [*cells, "baseline" if condition == baseline else change, format_change(published, "")]

    header = ["Seeds", *(METRIC_NAMES[metric] for metric in _METRICS), "IRER change", "Published"]
    tables = []
    for language, title in _TARGETS.items():
        rows = []
        for size, (init, name) in product(sorted(_STEPS), _INITIALIZATIONS.items()):
            published = _PUBLISHED_CHANGES.get((language, init), {}).get(size)
            conditions = f"{size}-{init}-{language}", f"{size}-random-{language}"
            rows.append([name, f"{size:,}", *format_cells(language, *conditions, published)])
        tables.append(format_section(title, ["Start", "Rows", *header], rows))

    rows = []
    for key, published in _ENGLISH_INITIALIZATIONS.items():
        cells = format_cells("en", "-".join(["english", *key]), "english-random-fasttext", published)
        rows.append([", ".join(_INIT_NAMES[init] for init in key), *cells])
    tables.append(
        format_section(f"English, {_ENGLISH_ROW_COUNT:,} rows", ["LSTM, embeddings", *header], rows)
    )

    rows = [
        [title, name, *format_cells(language, f"{init}-{language}", f"default-{language}", None)[:-1]]
        for (language, title), (init, name) in product(_TARGETS.items(), _DEFAULT_INITIALIZATIONS.items())
    ]
    title = f"Default settings, {_DEFAULT_ROW_COUNT:,} rows"
    tables.append(format_section(title, ["Language", "Start", *header[:-1]], rows))

    rows = []
    for lm in [*map(_make_lm_artifact, _DATA), _make_lm_artifact(*_DATA)]:
        scores = (read_result(results.directory / f"{lm.name}.json") or {}).get("scores", {})
        cells = [f"{name} {score['perplexity']:.1f}" for name, score in scores.items()]
        rows.append([lm.name, ", ".join(cells) or MISSING])
    tables.append(format_section("Language models", ["Model", "Perplexity of a token, on dev"], rows))
    return "\n".join(tables)


def _build_panels(results: Results) -> list[Panel]:
    sizes, panels = sorted(_STEPS), []
    for language, title in _TARGETS.items():
        series = {
            name: [results.get_values(f"{size}-{init}-{language}", _DATA[language], "irer") for size in sizes]
            for init, name in _INITIALIZATIONS.items()
        }
        panels.append(Panel(title, "Labelled rows", "IRER on test (%)", [f"{n:,}" for n in sizes], series))
    return panels
