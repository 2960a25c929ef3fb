"""`hf-slu score`."""

import argparse
from pathlib import Path

from ..reporting.evaluation import score_files
from ..reporting.tables import format_comparison_table, format_score_table
from .score_options import add_score_options, get_score_options, report_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("references", metavar="REFERENCES", help="labelled utterances, in any format")
    parser.add_argument(
        "predictions", metavar="PREDICTIONS", help="one prediction for each reference, in order"
    )
    parser.add_argument(
        "second", metavar="SECOND", nargs="?", help="another system's predictions, to compare"
    )
    add_score_options(parser)


def run(args: argparse.Namespace) -> int:
    paths = [args.predictions] if args.second is None else [args.predictions, args.second]
    results = score_files(args.references, *paths, **get_score_options(args))
    if args.second is None:
        table = format_score_table({Path(args.predictions).name: results[0].scores})
        return report_results(args, args.references, results, table, {})
    from ..reporting.resampling import compare_systems

    first, second = results
    differences = compare_systems(first.row_counts, second.row_counts)
    table = format_comparison_table(first.scores, second.scores, differences)
    return report_results(
        args, args.references, results, table, {"second": second.to_dict(), "comparison": differences}
    )
