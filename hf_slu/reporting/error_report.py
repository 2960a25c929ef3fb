"""The error report: one self-contained HTML page about a system's errors."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from ..file_utils import open_output
from ..scoring import Counts, Row, compute_scores
from .confidence import auroc, compute_coverage_curve, expected_calibration_error
from .resampling import bootstrap_intervals
from .results import EvaluationResult
from .slot_errors import SLOT_ERROR_KINDS, classify_slot_errors
from .tables import METRIC_NAMES, format_percent

MAX_THRESHOLDS = 6  # from full coverage down to half


def write_report(
    path: str | Path, result: EvaluationResult, title: str, label_errors: Sequence[Row] = ()
) -> None:
    """Write the error report.

    Args:
        path: The HTML file to write.
        result: A result that was computed with `keep_errors`.
        title: The subtitle of the page.
        label_errors: The suspected label errors from cross-validation.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("hf_slu.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=format_percent, thousands="{:,}".format, scores=compute_scores)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    groups = {field: result.group_counts(field) for field in ("locale", "domain", "intent")}
    page = environment.get_template("report.html").render(
        title=title,
        result=result,
        label_errors=label_errors,
        metric_names=METRIC_NAMES,
        kinds=SLOT_ERROR_KINDS,
        intervals=bootstrap_intervals(result.row_counts),
        groups={field: _sort_by_errors(counts) for field, counts in groups.items() if counts},
        slot_labels=_sort_by_errors(result.count_slot_labels()),
        confidence=_summarize_confidence(result),
        **_summarize_errors(result),
    )
    with open_output(path) as stream:
        # Invalid input can hold a lone surrogate, which UTF-8 cannot encode.
        stream.write(page.encode(errors="backslashreplace"))


def _sort_by_errors(groups: dict[str, Counts]) -> list[tuple[str, Counts]]:
    """Return groups of utterances, or of slots, by descending error count."""

    def count_errors(counts: Counts) -> int:
        unmatched_slots = counts.reference_slots + counts.predicted_slots - 2 * counts.correct_slots
        return counts.wrong_utterances or unmatched_slots

    return sorted(groups.items(), key=lambda group: -count_errors(group[1]))


def _summarize_errors(result: EvaluationResult) -> dict[str, Any]:
    """Return the template variables that describe the wrong rows."""
    rows = []
    kind_counts: Counter[str] = Counter()
    confusions: dict[str, Counter[tuple[str, str]]] = {"intent": Counter(), "slot label": Counter()}
    for index, (reference, prediction) in result.errors.items():
        counts = result.outcomes[index].counts
        slot_errors = classify_slot_errors(reference, prediction, result.match) if counts.slot_errors else []
        kinds = [error.kind for error in slot_errors]
        kind_counts.update(kinds)
        if counts.wrong_domains:
            kinds.append("domain")
        if counts.wrong_intents:
            kinds.append("intent")
            confusions["intent"][reference["intent"], prediction["intent"]] += 1
        for kind, expected, predicted in slot_errors:
            if kind == "label" and expected and predicted:
                confusions["slot label"][expected["label"], predicted["label"]] += 1
        if result.outcomes[index].is_error:
            kinds.append("failed")
            prediction = {**prediction, "text": f"Error: {prediction['error']}"}
        score = prediction.get("intent_score")
        rows.append(
            {
                "row": result.row_numbers[index],
                "id": reference["id"],
                "locale": reference["locale"],
                "kinds": kinds,
                "score": score and round(score, 3),
                "reference": _serialize_row(reference, [error.reference for error in slot_errors]),
                "prediction": _serialize_row(prediction, [error.prediction for error in slot_errors]),
            }
        )
    return {"wrong_rows": rows, "kind_counts": kind_counts, "confusions": confusions}


def _serialize_row(row: Row, wrong_slots: list[Any]) -> list[Any]:
    """Return a row as nested lists, which are smaller than objects in a page of 100,000 rows."""
    slots = [[slot["label"], slot["start"], slot["end"], int(slot in wrong_slots)] for slot in row["slots"]]
    return [row["text"], row["domain"], row["intent"], slots]


def _summarize_confidence(result: EvaluationResult) -> dict[str, Any] | None:
    pairs = [
        (score, not outcome.counts.wrong_intents)
        for score, outcome in zip(result.intent_scores, result.outcomes, strict=True)
        if score is not None and outcome.predicted_intent not in (None, result.out_of_scope_intent)
    ]
    if not pairs:
        return None
    scores, correct = zip(*pairs, strict=True)
    row_count = len(result.outcomes)
    return {
        "curve": compute_coverage_curve(scores, correct, row_count),
        "thresholds": compute_coverage_curve(scores, correct, row_count, 10)[::-1][:MAX_THRESHOLDS],
        "calibration_error": expected_calibration_error(scores, correct),
        "auroc": auroc(*([score for score, is_correct in pairs if is_correct == label] for label in (1, 0))),
    }
