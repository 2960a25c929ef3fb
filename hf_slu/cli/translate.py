"""`hf-slu translate`: project the labels of utterances onto their translations."""

import argparse

from ..data import WRITERS
from ..translation.translate import translate
from .data_options import add_data_options, get_data_options
from .help_texts import OUTPUT_HELP


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a trained model that reads both languages")
    parser.add_argument("data", metavar="DATA", help="labelled source utterances")
    parser.add_argument("output", metavar="OUTPUT", help=OUTPUT_HELP)
    parser.add_argument("--target_language", required=True, metavar="TAG", help="such as hi or fr-FR")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument(
        "--translations", metavar="FILE", help="a line or a record for each row; blank means not translated"
    )
    source.add_argument("--translation_model", metavar="MODEL", help="a Marian, M2M100, NLLB or T5 model")
    parser.add_argument(
        "--to", choices=["records", *WRITERS], help="the format to write (default: by the name of OUTPUT)"
    )
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    translate(
        args.model,
        args.data,
        args.output,
        args.target_language,
        translations=args.translations,
        translation_model=args.translation_model,
        output_format=args.to,
        split=args.split,
        options=get_data_options(args),
    )
