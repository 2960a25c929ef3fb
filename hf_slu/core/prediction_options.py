# SPDX-License-Identifier: Apache-2.0
"""The prediction options on a command line, for `hf-slu predict`, `hf-slu serve` and an export's script."""

import argparse
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .errors import InputError
from .predictor import Predictor, format_error_row


def _parse_slot_types(argument: str) -> list[tuple[str, str]]:
    pairs = [pair.rpartition("=") for pair in argument.split(",")]
    if not all(label.strip() for label, _, _ in pairs):
        raise argparse.ArgumentTypeError(f"expected LABEL=TYPE pairs such as amount=number, not {argument!r}")
    return [(label.strip(), slot_type.strip()) for label, _, slot_type in pairs]


def add_prediction_arguments(parser: argparse.ArgumentParser) -> None:
    """Add an option for each prediction option."""
    add = parser.add_argument_group("prediction").add_argument
    add("--min_score", type=float, metavar="X", help="below this score the intent is null")
    add("--top_k", type=int, metavar="N", help="also list this many of the best intents")
    add("--intents", nargs="+", action="extend", metavar="NAME,...", help="predict only these intents")
    add("--slot_values", metavar="FILE", help="values to favor for each slot label")
    add(
        "--slot_types",
        type=_parse_slot_types,
        action="extend",
        metavar="LABEL=TYPE,...",
        help="resolve these labels as a number, ordinal, duration, date, time or datetime",
    )
    add(
        "--reference_time",
        metavar="TIMESTAMP",
        help="the ISO 8601 time that dates are relative to (default: now)",
    )


def _read_json(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"`slot_values`: cannot read {path} as JSON: {error}") from None


def read_prediction_options(
    args: argparse.Namespace, predictor: Predictor, read_lists: Callable[[str], Any] = _read_json
) -> dict[str, Any]:
    """Return the keyword arguments of `Predictor.predict`. `read_lists` reads the `slot_values` file."""
    return {
        "min_score": args.min_score,
        "top_k": args.top_k,
        "intents": args.intents
        and [
            name
            for argument in args.intents
            for name in ([argument] if argument in predictor.intents else argument.split(","))
        ],
        "slot_values": None if args.slot_values is None else read_lists(args.slot_values),
        "slot_types": dict(args.slot_types or ()),
        "reference_time": args.reference_time,
    }


def print_predictions(predictor: Predictor, args: argparse.Namespace, texts: Iterable[str]) -> int:
    """Print one JSON line per text as it arrives. Return the exit status: 2 if a text was invalid, else 0."""
    options, exit_status = predictor.create_options(**read_prediction_options(args, predictor)), 0
    for text in texts:
        row: Any = predictor.predict_each([text], [options])[0]
        if isinstance(row, InputError):
            row, exit_status = format_error_row(text, str(row)), 2
        print(json.dumps(row, ensure_ascii=False), flush=True)
    return exit_status
