"""`hf-slu inspect`: print label statistics and data quality findings."""

import argparse
import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..data.inspection import LABEL_KINDS, MIN_LABEL_COUNT, inspect_data
from ..reporting.tables import align_columns
from .data_options import add_data_options, get_data_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    data_help = "data without splits is training data if it is named train or comes first"
    parser.add_argument("data", nargs="+", metavar="DATA", help=data_help)
    parser.add_argument("--json", action="store_true", help="print the findings, with every label, as JSON")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    report = inspect_data(dict.fromkeys(args.data), args.split, get_data_options(args))
    print(json.dumps(report, ensure_ascii=False) if args.json else _format_report(report))


def _format_counts(labels: Mapping[str, int], limit: int) -> str:
    listed = [f"{label} ({count:,})" for label, count in labels.items()]
    return ", ".join(listed[:limit]) + (f", and {len(listed) - limit:,} more" if len(listed) > limit else "")


def _format_findings(split: Mapping[str, Any]) -> Iterator[str]:
    for key, title in (
        ("rare_labels", f"Rare {{}}, with under {MIN_LABEL_COUNT} examples in train"),
        ("labels_missing_from_train", "{} missing from train"),
    ):
        for kind, labels in split[key].items():
            if labels:
                yield f"  {title.format(kind.replace('_', ' ')).capitalize()}: {_format_counts(labels, 30)}"
    for key, title in (
        ("labels_that_look_alike", "Labels that look alike"),
        ("intents_in_several_domains", "Intent names that occur in two or more domains"),
        ("duplicate_texts", "Duplicate rows, whose text occurs earlier in the split"),
        ("texts_with_two_labellings", "Texts with two labellings"),
        ("texts_in_train", "Rows whose text also occurs in train"),
        ("slots_that_cut_a_word", "Slots that cut a word"),
    ):
        if split[key]["count"]:
            yield f"  {title}: {split[key]['count']:,}"
            yield from (f"    {text!r}" for text in split[key]["examples"])


def _format_report(report: Mapping[str, Mapping[str, Any]]) -> str:
    table = [["", "rows", "unlabelled", "domains", "intents", "slot labels", "slots"]]
    sections = []
    for name, split in report.items():
        label_counts = (len(split[kind]) for kind in LABEL_KINDS)
        counts = split["rows"], split["unlabelled_rows"], *label_counts, split["slots"]
        table.append([name, *(f"{count:,}" for count in counts)])
        labels = [
            f"  {kind.replace('_', ' ').capitalize()}: {_format_counts(split[kind], 12)}"
            for kind in LABEL_KINDS
            if split[kind]
        ]
        sections.append(
            "\n".join([name, *labels, *(list(_format_findings(split)) or ["  No problems found."])])
        )
    return "\n\n".join([align_columns(table), *sections])
