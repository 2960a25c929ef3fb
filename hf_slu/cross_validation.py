"""Cross-validation: out-of-fold scores, and the rows whose intent labels are most likely wrong."""

import json
import logging
import os
import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypedDict

import hf_slu

from .core.errors import InputError
from .core.predictor import check_min_score
from .core.records import Record
from .data import (
    DataOptions,
    DataReader,
    SlotDefinitions,
    Source,
    locate_long_text_errors,
    merge_slot_values,
    read_slot_definitions,
    read_slot_values,
    to_dataset,
)
from .file_utils import create_temporary_directory
from .reporting.evaluation import score_systems
from .reporting.results import EvaluationResult
from .scoring import OUT_OF_SCOPE_MIN_SCORE, Row, Scores, check_match
from .training.arguments import collect_options
from .training.holdout import (
    find_trained_groups,
    hash_groups,
    hash_texts,
    parse_bucket_bitmap,
    select_holdout,
)
from .values.lists import group_synonyms

logger = logging.getLogger(__name__)

# The options of `train` that have no meaning here, and why.
UNSUPPORTED_OPTIONS = {
    **dict.fromkeys(
        ("output_dir", "overwrite_output_dir", "resume_from_checkpoint", "push_to_hub"), "it keeps no model"
    ),
    "test_data": "it scores the held-out folds",
    "translations": "its rows would not be aligned with a fold's; use `translation_model`",
}

# Scores on fewer texts than this say nothing about the model.
_MIN_UNSEEN_TEXTS = 20


class LabelError(TypedDict):
    """A row whose label scored below another intent. `row` counts from 1, over the rows read."""

    row: int
    id: str | None
    text: str
    intent: str | None
    intent_score: float
    predicted_intent: str
    predicted_score: float


@dataclass
class CrossValidationResult:
    """The result of `cross_validate`.

    Args:
        pooled: The out-of-fold predictions, scored together.
        fold_scores: The scores of each fold.
        label_errors: The suspected label errors, most likely first.
    """

    pooled: EvaluationResult
    fold_scores: list[Scores]
    label_errors: list[LabelError]

    @property
    def standard_deviations(self) -> Scores:
        """Each metric's sample standard deviation over the folds in which it is defined."""
        values = {
            key: [score for scores in self.fold_scores if (score := scores[key]) is not None]
            for key in self.fold_scores[0]
        }
        return {key: statistics.stdev(scores) if len(scores) > 1 else None for key, scores in values.items()}


def cross_validate(
    train_data: Source | Sequence[Source],
    folds: int = 5,
    *,
    match: str = "value",
    min_score: float | None = None,
    **options: Any,
) -> CrossValidationResult:
    """Predict each fold of the data with a model that is trained on the other folds.

    If `model_name_or_path` is a trained model, the rows that it may have been trained on are not scored.

    Args:
        train_data: Labelled utterances, as for `hf_slu.train`.
        folds: The number of folds.
        match: "value" or "span", as for `hf_slu.scoring.score`.
        min_score: The intent score below which the intent is null. By default, 0.5 if there is an
            out-of-scope intent, as in the scores of `hf_slu.train`, and otherwise 0.
        **options: Options of `hf_slu.train`, except `UNSUPPORTED_OPTIONS`. `seed` also determines the folds.
            `format` and `columns` apply only to `train_data`.

    Returns:
        The out-of-fold scores and the suspected label errors.
    """
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() & UNSUPPORTED_OPTIONS:
        raise InputError(f"cross-validation does not take `{name}`: {UNSUPPORTED_OPTIONS[name]}")
    check_match(match, InputError)
    check_min_score(min_score or 0)
    sources = list(train_data) if isinstance(train_data, list | tuple) else [train_data]
    data_options = DataOptions(
        **{field.name: options[field.name] for field in fields(DataOptions) if field.name in options}
    )
    split, domains = options.pop("split", None), options.get("domains")
    options = {name: value for name, value in options.items() if name not in ("format", "columns")}
    domains = [domains] if isinstance(domains, str) else domains
    readers = [DataReader(source, data_options) for source in sources]
    all_splits = [_load_training_splits(reader, split) for reader in readers]
    records = [
        record
        for splits in all_splits
        for record in splits["train"].to_list()
        if not domains or record["domain"] in domains
    ]
    base_config = _read_base_config(options.get("model_name_or_path"))
    out_of_scope_intent = options.get("out_of_scope_intent", base_config.get("out_of_scope_intent"))
    if min_score is None and out_of_scope_intent is not None:
        min_score = OUT_OF_SCOPE_MIN_SCORE
    scored_indices = _select_unseen_rows(records, base_config, folds)
    scored_records = [records[index] for index in scored_indices]
    fold_positions = assign_folds(scored_records, folds, options.get("seed", 0))
    if not base_config:  # a trained model keeps its head, and each intent has a row that every fold trains on
        _check_intents_span_folds(records, fold_positions, out_of_scope_intent)
        options["intent_head"] = _resolve_intent_head(all_splits, options)
    all_definitions = [read_slot_definitions(reader) for reader in readers]

    predictions: dict[int, Row] = {}
    with locate_long_text_errors(sources, data_options):
        for fold, positions in enumerate(fold_positions, 1):
            logger.info("Fold %d of %d", fold, folds)
            held_out = {scored_indices[position] for position in positions}
            train_records = [record for index, record in enumerate(records) if index not in held_out]
            test_records = [scored_records[position] for position in positions]
            with create_temporary_directory() as directory:
                fold_options = options | _build_slot_options(
                    all_definitions, train_records, options, directory
                )
                hf_slu.train(
                    train_data=to_dataset(train_records), output_dir=directory / "model", **fold_options
                )
                rows = _predict_records(directory / "model", test_records, min_score, out_of_scope_intent)
                predictions.update(zip(positions, rows, strict=True))
    ordered = [predictions[position] for position in range(len(scored_records))]
    [pooled] = score_systems(
        scored_records, [("cross-validation", ordered)], match, True, out_of_scope_intent
    )
    fold_scores = [
        pooled.score_outcomes([pooled.outcomes[position] for position in positions])
        for positions in fold_positions
    ]
    pooled.row_numbers = [index + 1 for index in scored_indices]
    return CrossValidationResult(
        pooled, fold_scores, rank_label_errors(scored_records, ordered, pooled.row_numbers)
    )


def _load_training_splits(reader: DataReader, split: str | None) -> dict[str, Any]:
    """Return the train records of a source, and its validation split, with which `train` holds none out."""
    names = {"train": reader.choose_split(split, "train")}
    if reader.has_separate_validation(names["train"]):
        names["validation"] = "validation"
    return {role: to_dataset(reader.read_split(name, role == "train")) for role, name in names.items()}


def _resolve_intent_head(train_data: list[dict[str, Any]], options: Mapping[str, Any]) -> str | None:
    """Return the head that `train` selects for all of the data. A fold's fewer rows could select another."""
    from .training.train import resolve_intent_head

    return resolve_intent_head(collect_options(options, train_data=train_data, output_dir=os.devnull))


def _read_base_config(name_or_path: str | Path | None) -> dict[str, Any]:
    # Imported here, so that `cross-validate --help` does not load torch.
    from .initialization.checkpoint import read_trained_config

    return read_trained_config(str(name_or_path) if name_or_path else None)


def _select_unseen_rows(records: Sequence[Record], base_config: Mapping[str, Any], folds: int) -> list[int]:
    """Return the indices of the records that the starting model cannot have been trained on."""
    if not base_config:
        return list(range(len(records)))
    text_hashes = hash_texts(record["text"] for record in records)
    hashes = hash_groups(text_hashes, (record["id"] for record in records))
    trained_buckets = parse_bucket_bitmap(base_config.get("trained_text_buckets"))
    trained_groups = find_trained_groups(text_hashes, hashes, trained_buckets)
    unseen_hashes = set(select_holdout([records], [hashes], [len(records)], trained_groups))
    indices = [index for index, text_hash in enumerate(hashes) if text_hash in unseen_hashes]
    if len(unseen_hashes) < max(folds, _MIN_UNSEEN_TEXTS):
        raise InputError(
            f"`model_name_or_path` may have been trained on {len(records) - len(indices):,} of the "
            f"{len(records):,} rows of `train_data`, which leaves too few to score: start from the "
            "encoder or the language model that it started from"
        )
    logger.warning(
        "The scores are on %d of %d rows. The starting model may have been trained on the others, so every "
        "fold only trains on them.",
        *(len(indices), len(records)),
    )
    return indices


def assign_folds(records: Sequence[Record], folds: int, seed: int) -> list[list[int]]:
    """Return each fold's row indices, stratified by intent. A group of `hash_groups` is in one fold."""
    groups = defaultdict(list)
    text_hashes = hash_texts(record["text"] for record in records)
    for index, group_hash in enumerate(hash_groups(text_hashes, (record.get("id") for record in records))):
        groups[group_hash].append(index)
    if not 2 <= folds <= len(groups):
        raise InputError(
            f"`folds` must be from 2 to the number of distinct texts, {len(groups)}, not {folds}"
        )
    fold_indices: list[list[int]] = [[] for _ in range(folds)]
    row_counts: Counter[tuple[int, str | None]] = Counter()  # by fold and intent
    shuffled = random.Random(seed).sample(list(groups.values()), len(groups))
    for group in sorted(shuffled, key=len, reverse=True):
        intent = records[group[0]]["intent"]
        fold = min(range(folds), key=lambda fold: (row_counts[fold, intent], len(fold_indices[fold])))
        fold_indices[fold] += group
        row_counts.update((fold, records[index]["intent"]) for index in group)
    return fold_indices


def _check_intents_span_folds(
    records: Sequence[Record], fold_indices: list[list[int]], out_of_scope_intent: str | None
) -> None:
    """Report the intents whose rows are all in one fold, so that the model for that fold lacks them."""
    fold_counts = Counter(
        intent for indices in fold_indices for intent in {records[index]["intent"] for index in indices}
    )
    intents = sorted(intent for intent, fold_count in fold_counts.items() if intent and fold_count == 1)
    if len(intents) == len(fold_counts):
        raise InputError(
            "each intent of `train_data` has all of its rows in one fold, so none could be predicted: "
            "cross-validation needs at least 2 distinct texts of an intent"
        )
    if out_of_scope_intent in intents:
        raise InputError(
            f"`out_of_scope_intent` is {out_of_scope_intent!r}, which needs at least 2 distinct texts in "
            "`train_data`, so that every fold trains on one"
        )
    if intents:
        logger.warning(
            "%d intents have all of their rows in one fold, so their rows count as wrong: %s",
            *(len(intents), ", ".join(intents[:10])),
        )


def _build_slot_options(
    all_definitions: list[SlotDefinitions],
    train_records: list[Record],
    options: dict[str, Any],
    directory: Path,
) -> dict[str, Any]:
    """Return options of `train` for the sources' lookup tables, regexes and types, which a fold lacks."""
    slot_options: dict[str, Any] = {}
    for name in ("slot_types", "slot_patterns"):
        provided = options.get(name, [])
        defined = [getattr(definitions, name) for definitions in all_definitions]
        slot_options[name] = [
            *filter(None, defined),
            *(provided if isinstance(provided, list | tuple) else [provided]),
        ]
    if any(definitions.slot_values for definitions in all_definitions):
        provided_values = read_slot_values(options["slot_values"]) if "slot_values" in options else {}
        merged = merge_slot_values([*all_definitions, SlotDefinitions(provided_values)], train_records)
        slot_options["slot_values"] = directory / "slot_values.json"
        slot_options["slot_values"].write_text(json.dumps(group_synonyms(merged)))
    return slot_options


def _predict_records(
    model: Path, records: list[Record], min_score: float | None, out_of_scope_intent: str | None
) -> Iterator[Row]:
    """Yield the prediction for each record, with the score of its label."""
    predictor = hf_slu.load_predictor(model)
    for record, prediction in zip(
        records, predictor.stream(records, min_score, top_k=len(predictor.intents)), strict=True
    ):
        alternatives = prediction["alternatives"]
        scores: dict[str | None, float] = {
            alternative["intent"]: alternative["score"] for alternative in alternatives
        }
        if out_of_scope_intent is not None:
            scores.setdefault(out_of_scope_intent, max(0.0, 1 - sum(scores.values())))
        yield {**prediction, "alternatives": alternatives[:1], "label_score": scores.get(record["intent"])}


def rank_label_errors(
    records: Sequence[Record], predictions: Sequence[Row], row_numbers: Sequence[int]
) -> list[LabelError]:
    """Return the rows whose label scored below another intent, by descending difference of the two scores.

    A row whose intent its model was not trained on has no label score, and is left out.
    """
    errors = [
        LabelError(
            row=row_number,
            id=record["id"],
            text=record["text"],
            intent=record["intent"],
            intent_score=prediction["label_score"],
            predicted_intent=top["intent"],
            predicted_score=top["score"],
        )
        for row_number, record, prediction in zip(row_numbers, records, predictions, strict=True)
        for top in prediction["alternatives"]
        if prediction["label_score"] is not None and prediction["label_score"] < top["score"]
    ]
    return sorted(errors, key=lambda error: error["intent_score"] - error["predicted_score"])
