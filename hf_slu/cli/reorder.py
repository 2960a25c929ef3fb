"""`hf-slu reorder`: change the word order of labelled utterances."""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import batched

from ..core.errors import InputError
from ..core.records import Record
from ..data import read_records, write_records
from ..transforms.mapping import MapFunction
from ..transforms.reorder.methods import METHODS, reordering
from .data_options import add_data_options, get_data_options
from .help_texts import OUTPUT_HELP

_BATCH_SIZE = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="labelled English utterances")
    parser.add_argument("output", metavar="OUTPUT", help=OUTPUT_HELP)
    parser.add_argument(
        "--method",
        required=True,
        choices=METHODS,
        help="slots: move the words before the first slot to the end; parse: verb-final order by rules; "
        "learned: the order of --target_examples",
    )
    parser.add_argument(
        "--target_examples", metavar="DATA", help="about 100 labelled utterances in the target language"
    )
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    options = get_data_options(args)
    examples = None
    if args.target_examples:
        if args.method != "learned":
            raise InputError(f"--target_examples is for --method learned, not {args.method}")
        example_options = replace(options, format=None, columns={})
        examples = read_records(args.target_examples, options=example_options, output=args.output)
    function = reordering(args.method, examples)
    records = read_records(args.data, args.split, options, output=args.output)
    write_records(_reorder_records(records, function), args.output)


def _reorder_records(records: Iterator[Record], function: MapFunction) -> Iterator[Record]:
    for batch in batched(records, _BATCH_SIZE, strict=False):
        yield from function.transform_batch(batch)
