"""`hf-slu cross-validate`."""

import argparse
import contextlib
import sys

from ..cross_validation import UNSUPPORTED_OPTIONS, cross_validate
from ..reporting.tables import format_label_errors, format_score_table
from ..scoring import OUT_OF_SCOPE_MIN_SCORE
from ..training.arguments import TRAIN_ARGUMENT_CLASSES
from .score_options import add_output_options, report_results
from .training_options import add_training_options, get_provided_options
from .training_options import expand_arguments as expand_arguments

TAKES_TRAINING_ARGUMENTS = True
MAX_PRINTED_LABEL_ERRORS = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="the number of folds (default: 5)")
    parser.add_argument(
        "--min_score",
        type=float,
        metavar="X",
        help="the intent score below which the intent is null "
        f"(default: {OUT_OF_SCOPE_MIN_SCORE} with an out-of-scope intent)",
    )
    add_output_options(parser)
    add_training_options(parser, TRAIN_ARGUMENT_CLASSES, excluded=UNSUPPORTED_OPTIONS)


def run(args: argparse.Namespace) -> int:
    options = get_provided_options(args)
    for name in ("json", "report", "limits"):
        options.pop(name, None)
    with contextlib.redirect_stdout(sys.stderr):  # for the trainer's logs
        result = cross_validate(**options)
    columns = {f"fold {number}": scores for number, scores in enumerate(result.fold_scores, 1)}
    table = format_score_table(
        {"all rows": result.pooled.scores, "std": result.standard_deviations, **columns}
    )
    if label_errors := result.label_errors[:MAX_PRINTED_LABEL_ERRORS]:
        table += (
            f"\n\nSuspected label errors, {len(label_errors)} of {len(result.label_errors):,} "
            f"(row, label -> prediction, text):\n{format_label_errors(label_errors)}"
        )
    json_fields = {
        "std": result.standard_deviations,
        "folds": result.fold_scores,
        "label_errors": result.label_errors,
    }
    return report_results(args, args.train_data[0], [result.pooled], table, json_fields, result.label_errors)
