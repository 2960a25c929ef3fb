"""`hf-slu study`: run a set of experiments and write its tables."""

import argparse

from ..core.errors import InputError
from ..studies import lm_seeding, reordering
from ..studies.runner import Runner, Study, select_runs
from .help_texts import DATA_DIR_HELP

_REORDERING_OPTIONS = ("domains", "paper_epochs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", choices=("lm-seeding", "reordering"), help="the study")
    parser.add_argument(
        "--output_dir",
        required=True,
        help="the results directory; repeat the command to resume or parallelize",
    )
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[1, 2, 3], metavar="N", help="the seeds (default: 1 2 3)"
    )
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        metavar="PREFIX",
        help="train only the runs with these name prefixes, in this order; * is a wildcard",
    )
    parser.add_argument("--data_dir", help=DATA_DIR_HELP)
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--list", action="store_true", help="show the runs, and which are done")
    modes.add_argument("--tables_only", action="store_true", help="write tables and plot; train nothing")
    group = parser.add_argument_group("reordering")
    group.add_argument(
        "--domains",
        nargs="+",
        metavar="NAME",
        help=f"the domains that get a model each (default: {' '.join(reordering.DOMAINS)})",
    )
    group.add_argument(
        "--paper_epochs", type=int, metavar="N", help=f"epochs of mBERT (default: {reordering.PAPER_EPOCHS})"
    )


def _build_study(args: argparse.Namespace) -> Study:
    seeds = list(dict.fromkeys(args.seeds))
    if min(seeds) < 0:
        raise InputError(f"--seeds must be 0 or more, not {min(seeds)}")
    provided = {name: vars(args)[name] for name in _REORDERING_OPTIONS if vars(args)[name] is not None}
    if args.name == "reordering":
        return reordering.build_study(seeds, **provided)
    if provided:
        raise InputError(f"--{next(iter(provided))} is an option of the reordering study")
    return lm_seeding.build_study(seeds)


def run(args: argparse.Namespace) -> None:
    study = _build_study(args)
    runner, runs = Runner(study, args.output_dir, args.data_dir), select_runs(study.runs, args.only)
    if args.list:
        print("\n".join(f"{item.name}\t{'done' if runner.is_done(item) else 'missing'}" for item in runs))
        return
    if not args.tables_only:
        runner.run(runs)
    print(runner.write_report(), end="")
