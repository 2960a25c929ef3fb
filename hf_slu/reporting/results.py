"""The result of scoring one system's predictions."""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ..scoring import (
    SLOT_KEYS,
    Counts,
    Row,
    Scores,
    compute_scores,
    is_error_row,
    remove_domains,
    subtract_multiset,
    sum_counts,
)


class Outcome(NamedTuple):
    """One utterance's counts, the reference's fields that scores are grouped by, and the prediction."""

    counts: Counts
    locale: str | None
    domain: str | None
    intent: str | None
    predicted_intent: str | None
    top_intent: str | None  # the predicted intent before any `min_score`
    is_error: bool


class EvaluationResult:
    """Accumulates one system's outcomes, row by row.

    Args:
        name: The name of the system.
        match: "value" or "span", as for `hf_slu.scoring.score`.
        keep_errors: Whether to keep the wrong rows, which the error report needs.
        out_of_scope_intent: The intent of references for which a null intent is correct.
    """

    def __init__(
        self,
        name: str,
        match: str = "value",
        keep_errors: bool = False,
        out_of_scope_intent: str | None = None,
    ) -> None:
        self.name, self.match, self.keep_errors = name, match, keep_errors
        self.out_of_scope_intent = out_of_scope_intent
        self.outcomes: list[Outcome] = []
        self.intent_scores: list[float | None] = []
        self.errors: dict[int, tuple[Row, Row]] = {}  # row index -> reference and prediction
        self.row_numbers: Sequence[int] = range(1, sys.maxsize)  # in the data, by row index
        self._interned: dict[tuple[Any, ...], Outcome] = {}
        self._reference_slots: dict[str, int] = defaultdict(int)
        self._predicted_slots: dict[str, int] = defaultdict(int)
        self._unmatched_slots: dict[str, int] = defaultdict(int)

    def add_row(self, reference: Row, prediction: Row, counts: Counts) -> None:
        """Add one item of `compare_rows`. Both rows must have every key of a record."""
        if self.keep_errors and counts.wrong_utterances:
            self.errors[len(self.outcomes)] = reference, prediction
        intent, alternatives = prediction["intent"], prediction.get("alternatives")
        top_intent = alternatives[0]["intent"] if alternatives and intent is None else intent
        labels = reference["locale"], reference["domain"], reference["intent"], intent, top_intent
        fields = counts, *labels, "error" in prediction and is_error_row(prediction)
        # Equal outcomes share one object, so that a row costs only a pointer.
        self.outcomes.append(
            self._interned.get(fields) or self._interned.setdefault(fields, Outcome(*fields))
        )
        self.intent_scores.append(prediction.get("intent_score"))
        for slot in reference["slots"]:
            self._reference_slots[slot["label"]] += 1
        for slot in prediction["slots"]:
            self._predicted_slots[slot["label"]] += 1
        if counts.slot_errors:
            keys = (
                [SLOT_KEYS[self.match](row, slot) for slot in row["slots"]] for row in (reference, prediction)
            )
            for label, *_ in subtract_multiset(*keys):
                self._unmatched_slots[label] += 1

    def finalize_domains(self) -> None:
        """Ignore domains if the system predicted none. Call it after the last row."""
        if not any(outcome.counts.predicted_domains for outcome in self._interned.values()):
            updated = {
                outcome: outcome._replace(counts=remove_domains(outcome.counts))
                for outcome in self._interned.values()
            }
            self.outcomes = [updated[outcome] for outcome in self.outcomes]
            self.errors = {
                index: rows
                for index, rows in self.errors.items()
                if self.outcomes[index].counts.wrong_utterances
            }

    @property
    def row_counts(self) -> list[Counts]:
        """The counts of each row, in order."""
        return [outcome.counts for outcome in self.outcomes]

    @property
    def scores(self) -> Scores:
        """The metrics of `hf_slu.scoring.score`, and with `out_of_scope_intent`, the out-of-scope metrics."""
        return self.score_outcomes(self.outcomes)

    def score_outcomes(self, outcomes: list[Outcome]) -> Scores:
        """Return `scores` for a subset of `outcomes`."""
        scores = compute_scores(sum_counts(outcome.counts for outcome in outcomes))
        if self.out_of_scope_intent is not None:
            scores |= self._score_intents(
                outcomes, [not outcome.counts.wrong_intents for outcome in outcomes]
            )
        return scores

    def _score_intents(self, outcomes: list[Outcome], correct: list[bool]) -> Scores:
        groups: tuple[list[bool], list[bool]] = [], []
        for outcome, is_correct in zip(outcomes, correct, strict=True):
            groups[outcome.intent == self.out_of_scope_intent].append(is_correct)
        metrics = {
            "intent_accuracy": correct,
            "in_scope_accuracy": groups[0],
            "out_of_scope_recall": groups[1],
        }
        return {key: sum(values) / len(values) if values else None for key, values in metrics.items()}

    def find_best_threshold(self) -> tuple[float, Scores] | None:
        """Find the lowest `min_score` with the highest intent accuracy over in-scope and out-of-scope rows.

        Returns:
            The threshold, midway between two scores, and the intent accuracy, in-scope accuracy and
            out-of-scope recall there. None without out-of-scope references or without intent scores.
        """
        # Whether each row is correct if it is accepted, and if it is rejected.
        rows = []
        gains: Counter[float] = Counter()  # of rejecting the rows that have each score
        for outcome, score in zip(self.outcomes, self.intent_scores, strict=True):
            if_accepted = if_rejected = not outcome.counts.wrong_intents
            if score is not None and outcome.top_intent is not None:
                if_accepted = outcome.top_intent == outcome.intent
                if_rejected = outcome.intent == self.out_of_scope_intent
                gains[score] += if_rejected - if_accepted
            rows.append((score or 0.0, if_accepted, if_rejected))
        if not gains or all(
            outcome.intent != self.out_of_scope_intent for outcome in self._interned.values()
        ):
            return None
        threshold, gain, max_gain = 0.0, 0, 0
        for score, next_score in pairwise(sorted({*gains, 1.0})):
            if (gain := gain + gains[score]) > max_gain:
                threshold, max_gain = (score + next_score) / 2, gain
        correct = [
            if_accepted if score >= threshold else if_rejected for score, if_accepted, if_rejected in rows
        ]
        return threshold, self._score_intents(self.outcomes, correct)

    def to_dict(self) -> dict[str, Any]:
        """Return the `--json` output: `scores`, the best threshold, and scores by intent and slot label."""
        summary: dict[str, Any] = {**self.scores}
        if self.out_of_scope_intent is not None:
            summary["best_threshold"], summary["at_best_threshold"] = self.find_best_threshold() or (
                None,
                None,
            )
        by_slot_label = {
            label: _score_class(counts.correct_slots, counts.reference_slots, counts.predicted_slots)
            for label, counts in self.count_slot_labels().items()
        }
        return summary | {"by_intent": self._score_each_intent(), "by_slot_label": by_slot_label}

    def _score_each_intent(self) -> dict[str, Scores]:
        groups, by_intent = self.group_counts("intent"), {}
        predicted = Counter(
            outcome.predicted_intent or self.out_of_scope_intent
            for outcome in self.outcomes
            if not outcome.is_error
        )
        for intent in sorted({*groups, *filter(None, predicted)}):
            counts = groups.get(intent, Counts())
            scores = compute_scores(counts)
            by_intent[intent] = {
                **_score_class(
                    counts.utterances - counts.wrong_intents, counts.utterances, predicted[intent]
                ),
                **{key: scores[key] for key in ("exact_match", "slot_f1", "semer")},
            }
        return by_intent

    def group_counts(self, field: str) -> dict[str, Counts]:
        """Return the summed counts for each value of the references' "locale", "domain" or "intent"."""
        groups = defaultdict(list)
        for outcome in self.outcomes:
            if (value := getattr(outcome, field)) is not None:
                groups[value].append(outcome.counts)
        return {value: sum_counts(groups[value]) for value in sorted(groups)}

    def count_slot_labels(self) -> dict[str, Counts]:
        """Return the counts of reference, predicted and correct slots for each slot label."""
        groups = {}
        for label in sorted({*self._reference_slots, *self._predicted_slots}):
            expected, predicted = self._reference_slots[label], self._predicted_slots[label]
            correct = expected - self._unmatched_slots[label]
            groups[label] = Counts(reference_slots=expected, predicted_slots=predicted, correct_slots=correct)
        return groups


def _score_class(correct_count: int, reference_count: int, predicted_count: int) -> Scores:
    """Return the support, precision, recall and F1 of one intent or slot label."""
    counts = Counts(
        correct_slots=correct_count, reference_slots=reference_count, predicted_slots=predicted_count
    )
    scores = compute_scores(counts)
    return {
        "support": reference_count,
        **{key: scores[f"slot_{key}"] for key in ("precision", "recall", "f1")},
    }
