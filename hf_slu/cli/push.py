"""`hf-slu push`."""

import argparse
from pathlib import Path
from typing import Any

from ..publishing import push_data, push_metric, push_model
from ..publishing.hub import CommitOptions
from .data_options import add_data_options, get_data_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=["model", "dataset", "metric"], help="what to publish")
    parser.add_argument("source", metavar="SOURCE", help="a model directory, DATA, or semer or irer")
    parser.add_argument("repo_id", metavar="REPO_ID", help="such as org/name")
    parser.add_argument("--public", action="store_true", help="make a new repository public, not private")
    parser.add_argument(
        "--revision", help="the branch to commit to, created if missing, or refs/pr/N (default: main)"
    )
    parser.add_argument("--create_pr", action="store_true", help="open a pull request instead of committing")
    parser.add_argument("--commit_message", help="the commit's summary")
    parser.add_argument("--commit_description", help="the commit's body")
    add_data_options(parser)


def run(args: argparse.Namespace) -> None:
    options: dict[str, Any] = {
        "private": not args.public,
        **{name: getattr(args, name) for name in CommitOptions.__annotations__},
    }
    if args.kind == "model":
        print(push_model(args.source, args.repo_id, **options))
    elif args.kind == "metric":
        print(push_metric(Path(args.source).stem, args.repo_id, **options))
    else:
        print(push_data(args.source, args.repo_id, args.split, get_data_options(args), **options))
