"""The options for reading DATA, shared by every command that reads it."""

import argparse

from ..data import FORMAT_NAMES, DataOptions
from .help_texts import DATA_DIR_HELP


def _parse_column_pairs(argument: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in argument.split(",")]
    if not all(field.strip() and equals for field, equals, _ in pairs):
        raise argparse.ArgumentTypeError(f"expected FIELD=COLUMN pairs such as text=query, not {argument!r}")
    return {field.strip(): column.strip() for field, _, column in pairs}


def add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading data")
    group.add_argument("--format", choices=FORMAT_NAMES, help="the format of the data (default: detected)")
    group.add_argument("--encoding", help="the encoding of text files (default: UTF-8)")
    group.add_argument("--data_dir", help=DATA_DIR_HELP)
    group.add_argument(
        "--columns",
        type=_parse_column_pairs,
        default={},
        metavar="FIELD=COLUMN,...",
        help="which column holds which field, as in text=query,intent=category",
    )
    group.add_argument("--split", help="the split to read, where the data has splits")


def get_data_options(args: argparse.Namespace) -> DataOptions:
    return DataOptions(args.format, args.data_dir, args.columns, args.encoding)
