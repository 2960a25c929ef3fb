"""`hf-slu export`."""

import argparse

from .data_options import add_data_options, get_data_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a directory or a Hub id")
    parser.add_argument("output_dir", metavar="DIR", help="the directory to write")
    parser.add_argument(
        "--languages",
        metavar="TAG",
        nargs="+",
        default=(),
        help="trim a transformer's vocabulary to the scripts of these languages, such as en hi",
    )
    parser.add_argument(
        "--check_data",
        metavar="DATA",
        help="utterances, with or without labels, on which the export must agree with the model; the "
        "validation split, if it has splits (default: about 200 synthetic texts)",
    )
    parser.add_argument(
        "--overwrite_output_dir",
        action="store_true",
        help="replace an earlier export, but never a directory that has other files",
    )
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    # Imported here, so that --help does not wait for torch.
    from ..export.exporting import export_model

    report = export_model(
        args.model,
        args.output_dir,
        languages=args.languages,
        check_data=args.check_data,
        split=args.split,
        data_options=get_data_options(args),
        overwrite_output_dir=args.overwrite_output_dir,
    )
    print(
        f"{args.output_dir}: {report.size:,} bytes. It agrees with the model on "
        f"{report.agreement:.1%} of {report.checked_texts:,} {'' if args.check_data else 'synthetic '}texts."
    )
