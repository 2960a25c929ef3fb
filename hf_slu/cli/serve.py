"""`hf-slu serve`."""

import argparse
import signal
import sys

from ..core.errors import InputError
from ..core.prediction_options import add_prediction_arguments, read_prediction_options
from ..loading import load_predictor
from ..serving import DEFAULT_MAX_BODY_SIZE, DEFAULT_MAX_QUEUE_LENGTH
from ..serving.files import read_slot_value_lists
from .help_texts import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free port (default: %(default)s)")
    parser.add_argument(
        "--max_body_size",
        type=int,
        default=DEFAULT_MAX_BODY_SIZE,
        metavar="BYTES",
        help="a larger request gets status 413 (default: %(default)s)",
    )
    parser.add_argument(
        "--max_queue_length",
        type=int,
        default=DEFAULT_MAX_QUEUE_LENGTH,
        metavar="N",
        help="past this many waiting utterances, a request gets status 503 (default: %(default)s)",
    )
    add_prediction_arguments(parser)


def run(args: argparse.Namespace) -> None:
    try:
        from ..serving.app import create_app, run_server
    except ModuleNotFoundError as error:
        raise InputError(f'the server needs {error.name}: pip install "hf-slu[serve]"') from None
    predictor = load_predictor(args.model)
    options = read_prediction_options(args, predictor, read_slot_value_lists)
    app = create_app(
        predictor, max_body_size=args.max_body_size, max_queue_length=args.max_queue_length, **options
    )
    # uvicorn raises the signal again after it has finished its requests, which is a successful exit.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    run_server(app, args.host, args.port)
