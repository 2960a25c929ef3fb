"""`hf-slu app`."""

import argparse
from importlib.util import find_spec

from ..core.errors import InputError
from ..loading import load_predictor
from ..reporting.redaction import redact_name
from .help_texts import MODEL_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("--port", type=int, help="the port (default: the first free one from 7860)")


def run(args: argparse.Namespace) -> None:
    if args.port is not None and not 0 < args.port < 65536:
        raise InputError(f"`port` must be from 1 to 65535, not {args.port}")
    if find_spec("gradio") is None:
        raise InputError("the app needs Gradio: pip install gradio (the `app` extra)")
    predictor = load_predictor(args.model)
    from ..reporting.app import launch_app

    app = launch_app(predictor, redact_name(args.model), args.port)
    print(app.local_url, flush=True)
    app.block_thread()
