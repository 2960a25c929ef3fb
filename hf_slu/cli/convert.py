"""`hf-slu convert`: write data in another format."""

import argparse

from ..data import WRITERS, convert_data
from .data_options import add_data_options, get_data_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a file, directory, archive, Hub data set or corpus")
    parser.add_argument(
        "output", metavar="OUTPUT", help="a file, - for standard output, or DIR/ for a file per split"
    )
    parser.add_argument(
        "--to",
        choices=["records", *WRITERS],
        help="the format to write (default: by the name of OUTPUT, else records as JSON Lines)",
    )
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    convert_data(args.data, args.output, args.to, args.split, get_data_options(args))
