"""Scores as plain-text tables."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..scoring import Scores

METRIC_NAMES = {
    "exact_match": "Exact match",
    "intent_accuracy": "Intent accuracy",
    "slot_f1": "Slot F1",
    "slot_precision": "Slot precision",
    "slot_recall": "Slot recall",
    "semer": "SemER",
    "ser": "SER",
    "irer": "IRER",
    "icer": "ICER",
    "dcer": "DCER",
}
OUT_OF_SCOPE_METRIC_NAMES = {
    "in_scope_accuracy": "In-scope accuracy",
    "out_of_scope_recall": "Out-of-scope recall",
}


def format_percent(fraction: float | None) -> str:
    """Return `fraction` in percent with two decimals, or "-" for None."""
    return "-" if fraction is None else f"{100 * fraction:.2f}"


def format_score_table(columns: Mapping[str, Mapping[str, float | None]]) -> str:
    """Return a table in percent, with one column for each named set of scores.

    >>> print(format_score_table({"test": {"exact_match": 0.7, "dcer": None}}))
    %             test
    Exact match  70.00
    DCER             -
    """
    lines = [
        [name, *(format_percent(scores.get(key)) for scores in columns.values())]
        for key, name in METRIC_NAMES.items()
        if any(key in scores for scores in columns.values())
    ]
    return align_columns([["%", *columns], *lines])


def format_comparison_table(first: Scores, second: Scores, differences: Mapping[str, Any]) -> str:
    """Return a table of two systems' scores and the `differences` from `compare_systems`."""
    lines = [["%", "first", "second", "difference", "95% interval", "p", "significant"]]
    for key, name in METRIC_NAMES.items():
        cells = ["-"] * 4
        if test := differences[key]:
            cells = [
                f"{100 * test['difference']:+.2f}",
                " to ".join(f"{100 * end:+.2f}" for end in test["interval"]),
                f"{test['p_value']:.4f}",
                "yes" if test["significant"] else "no",
            ]
        lines.append([name, format_percent(first[key]), format_percent(second[key]), *cells])
    return align_columns(lines)


def format_threshold_table(name: str, scores: Scores, best: tuple[float, Scores] | None) -> str:
    """Return the out-of-scope metrics as predicted, beside those from `find_best_threshold`."""
    columns = {"as predicted": scores} | ({f"best threshold, {best[0]:.6g}": best[1]} if best else {})
    metrics = {"intent_accuracy": "Accuracy over all queries", **OUT_OF_SCOPE_METRIC_NAMES}
    lines = [
        [title, *(format_percent(column[key]) for column in columns.values())]
        for key, title in metrics.items()
    ]
    return align_columns([[f"{name}, %", *columns], *lines])


def format_label_errors(errors: Sequence[Mapping[str, Any]]) -> str:
    """Return one line for each suspected label error, with control characters escaped."""
    lines = (
        f"{error['row']:>6}  {error['intent']} ({error['intent_score']:.2f}) -> "
        f"{error['predicted_intent']} ({error['predicted_score']:.2f})  {error['text']}"
        for error in errors
    )
    return "\n".join(
        re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], line) for line in lines
    )


def format_markdown_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return a Markdown table whose columns after the first are right-aligned."""
    head, *body = (f"| {' | '.join(map(str, row))} |" for row in [header, *rows])
    return "\n".join([head, f"|---|{'---:|' * (len(header) - 1)}", *body])


def align_columns(lines: Sequence[Sequence[str]]) -> str:
    """Return `lines` as a table, with the first column left-aligned and the others right-aligned."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:], strict=True)]).rstrip()
        for name, *cells in lines
    )
