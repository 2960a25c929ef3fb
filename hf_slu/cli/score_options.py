"""The options and the output that `score`, `evaluate` and `cross-validate` share."""

import argparse
import json
import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..core.errors import InputError
from ..reporting.limits import ScoreLimit, parse_limit
from ..reporting.redaction import redact_name
from ..reporting.results import EvaluationResult
from ..reporting.tables import format_threshold_table
from ..scoring import SLOT_KEYS, Row
from .data_options import add_data_options, get_data_options

logger = logging.getLogger(__name__)


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--match",
        choices=list(SLOT_KEYS),
        default="value",
        help="compare slots by label and value (default), or by label and span as published tables do",
    )
    parser.add_argument(
        "--json", action="store_true", help="print JSON, with scores by intent and slot label, not a table"
    )
    parser.add_argument(
        "--report", type=_parse_report_path, metavar="FILE.html", help="write an error report"
    )
    for side, example in (("under", "exact_match=0.85"), ("over", "semer=0.1")):
        parser.add_argument(
            f"--fail_{side}",
            dest="limits",
            type=partial(_parse_limit, is_minimum=side == "under"),
            nargs="+",
            action="extend",
            metavar="METRIC=X",
            help=f"exit with status 1 if a score is {side} its limit, such as {example}",
        )


def add_score_options(parser: argparse.ArgumentParser) -> None:
    add_output_options(parser)
    parser.add_argument(
        "--out_of_scope_intent",
        metavar="NAME",
        help="the intent of references for which a null intent is correct (default: the model's)",
    )
    add_data_options(parser)


def _parse_report_path(value: str) -> Path:
    # This also stops `--report predictions.jsonl` from overwriting data.
    if Path(value).suffix.lower() not in (".html", ".htm") or Path(value).is_dir():
        raise argparse.ArgumentTypeError(f"expected a file name that ends in .html, not {value!r}")
    return Path(value)


def _parse_limit(value: str, is_minimum: bool) -> ScoreLimit:
    try:
        return parse_limit(value, is_minimum)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def get_score_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keyword arguments that `evaluate_model` and `score_files` share."""
    return {
        "split": args.split,
        "data_options": get_data_options(args),
        "match": args.match,
        "keep_errors": bool(args.report),
        "out_of_scope_intent": args.out_of_scope_intent,
    }


def report_results(
    args: argparse.Namespace,
    data: str,
    results: Sequence[EvaluationResult],
    table: str,
    json_fields: Mapping[str, Any],
    label_errors: Sequence[Row] = (),
) -> int:
    """Print the scores, write `--report`, and check the limits.

    Args:
        args: The parsed options of `add_output_options`.
        data: The name of the references.
        results: The results to check. The JSON and the report describe the first.
        table: The output without `--json`.
        json_fields: Keys to add to the output with `--json`.
        label_errors: Suspected label errors, for the report.

    Returns:
        The exit status: 1 if a score is beyond its limit.
    """
    if args.json:
        print(json.dumps({**results[0].to_dict(), **json_fields}))
    else:
        print(table)
        for result in results:
            if result.out_of_scope_intent is not None:
                print(
                    "\n"
                    + format_threshold_table(
                        Path(result.name).name, result.scores, result.find_best_threshold()
                    )
                )
    # The report follows the scores, so that a failure to write it does not lose them.
    if args.report:
        # jinja2 and numpy take longer to import than most files take to score.
        from ..reporting.error_report import write_report

        title = f"{redact_name(results[0].name)} on {redact_name(data)}"
        write_report(args.report, results[0], title, label_errors)
        logger.info("Wrote %s", args.report)
    status = 0
    for result in results:
        for limit in args.limits or ():
            if violation := limit.find_violation(result.scores):
                logger.error("%s: %s", result.name, violation)
                status = 1
    return status
