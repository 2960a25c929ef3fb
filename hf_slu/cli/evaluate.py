"""`hf-slu evaluate`."""

import argparse
from pathlib import Path

from ..reporting.evaluation import evaluate_model
from ..reporting.tables import format_score_table
from .help_texts import MODEL_HELP
from .score_options import add_score_options, get_score_options, report_results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    parser.add_argument("data", metavar="DATA", help="labelled utterances; the test split, if it has splits")
    parser.add_argument(
        "--min_score", type=float, metavar="X", help="the intent score below which the intent is null"
    )
    parser.add_argument(
        "--transcripts", metavar="FILE", help="an ASR transcript for each row of DATA, in order"
    )
    add_score_options(parser)


def run(args: argparse.Namespace) -> int:
    results = evaluate_model(
        args.model,
        args.data,
        min_score=args.min_score,
        transcripts=args.transcripts,
        **get_score_options(args),
    )
    if not args.transcripts:
        table = format_score_table({Path(args.data).name: results[0].scores})
        return report_results(args, args.data, results, table, {})
    true_text, transcripts = results
    table = format_score_table({"true text": true_text.scores, "transcripts": transcripts.scores})
    return report_results(args, args.data, [transcripts], table, {"true_text": true_text.to_dict()})
