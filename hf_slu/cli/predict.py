"""`hf-slu predict`."""

import argparse
import sys
from collections.abc import Iterable
from pathlib import Path

from ..core.errors import InputError
from ..core.prediction_options import add_prediction_arguments, read_prediction_options
from ..data import InputRow, read_input_batches
from ..file_utils import check_not_replaced
from ..loading import load_predictor
from ..serving.files import create_text_rows, predict_to_file, read_slot_value_lists
from .data_options import add_data_options, get_data_options
from .help_texts import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("texts", metavar="TEXT", nargs="*", help="utterances (default: standard input)")
    parser.add_argument("--input", metavar="DATA", help="utterances in any supported format")
    parser.add_argument(
        "--output", metavar="FILE", default="-", help="JSON Lines, CSV or TSV (default: standard output)"
    )
    add_prediction_arguments(parser)
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    if args.texts and args.input:
        raise InputError("pass TEXT or --input, not both")
    if not args.texts and not args.input and sys.stdin.isatty():
        raise InputError("pass TEXT or --input, or pipe utterances to standard input")
    batches: Iterable[list[InputRow]]
    if args.texts:
        batches = [create_text_rows(args.texts)]
    else:
        batches = read_input_batches(
            args.input or "-", args.split, get_data_options(args), output=args.output
        )
    if args.slot_values:
        check_not_replaced(Path(args.slot_values), args.slot_values, args.output)
    predictor = load_predictor(args.model)
    options = read_prediction_options(args, predictor, read_slot_value_lists)
    row_count, error_count, first_error = predict_to_file(predictor, batches, args.output, **options)
    if error_count:
        raise InputError(f"{error_count:,} of {row_count:,} rows have an error; the first is {first_error}")
