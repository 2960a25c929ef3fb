"""The `hf-slu` command.

Each subcommand is a module with `add_arguments(parser)` and `run(args)`, which returns the exit status or
None for 0. A module that sets `TAKES_TRAINING_ARGUMENTS` gets unparsed options in `args.training_arguments`.
A module may define `expand_arguments(arguments)`, which rewrites the arguments before they are parsed.
"""

import argparse
import dataclasses
import gc
import importlib
import logging
import os
import re
import signal
import sys
from collections.abc import Sequence
from types import ModuleType

from ..core.errors import InputError
from ..core.version import __version__
from ..integrations.transformers_registration import suppress_transformers_logging

COMMANDS = {
    "train": "train a model on labelled utterances",
    "predict": "predict the domain, intent and slots of utterances",
    "serve": "serve predictions over HTTP",
    "evaluate": "score a model on labelled utterances",
    "score": "score predictions against references",
    "cross-validate": "score out-of-fold predictions, and find wrong labels",
    "inspect": "show the statistics and problems of a dataset",
    "convert": "write data in another format",
    "reorder": "change the word order of labelled utterances",
    "translate": "project the labels of utterances onto their translations",
    "pretrain-lm": "pretrain a language model that initializes a BiLSTM",
    "distill": "distill a trained model into a small BiLSTM",
    "export": "write a model as int8 ONNX that runs without torch",
    "study": "run a set of experiments and write its tables",
    "push": "publish a model, a dataset or a metric on the Hub",
    "app": "try a model in the browser",
}


def _parse_command_name(arguments: Sequence[str]) -> str:
    parser = argparse.ArgumentParser(
        prog="hf-slu",
        description="Turn an utterance into a domain, an intent and slots.",
        suggest_on_error=True,
    )
    parser.add_argument("--version", action="version", version=f"hf-slu {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparsers.add_parser(name, help=summary)
    return str(parser.parse_args(arguments[:1]).command)


def _normalize_option_names(arguments: Sequence[str]) -> list[str]:
    """Return `arguments` with `--output-dir` rewritten as `--output_dir`, up to a bare `--`."""
    end = arguments.index("--") if "--" in arguments else len(arguments)
    options = [
        re.sub(r"^--([\w-]+)(?==|$)", lambda match: "--" + match[1].replace("-", "_"), argument)
        for argument in arguments[:end]
    ]
    return [*options, *arguments[end:]]


def _format_error(error: Exception, parser: argparse.ArgumentParser, takes_training_arguments: bool) -> str:
    """Return the error message, with each backticked name of one of the command's options as `--name`."""
    options = set(parser._option_string_actions)
    if takes_training_arguments and "`" in str(error):
        from transformers import TrainingArguments

        options.update(f"--{field.name}" for field in dataclasses.fields(TrainingArguments))
    return re.sub(
        r"`(\w+)`", lambda match: f"--{match[1]}" if f"--{match[1]}" in options else match[0], str(error)
    )


def _import_command(name: str) -> ModuleType:
    # Importing only the requested command keeps other commands' dependencies out of its startup time.
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")


def build_parser(name: str) -> argparse.ArgumentParser:
    """Return the parser of the subcommand `name`."""
    parser = argparse.ArgumentParser(
        prog=f"hf-slu {name}", description=COMMANDS[name], allow_abbrev=False, suggest_on_error=True
    )
    _import_command(name).add_arguments(parser)
    return parser


def _run_command(name: str, arguments: Sequence[str]) -> int:
    command, parser = _import_command(name), build_parser(name)
    takes_training_arguments = getattr(command, "TAKES_TRAINING_ARGUMENTS", False)
    try:
        arguments = _normalize_option_names(getattr(command, "expand_arguments", list)(arguments))
        if takes_training_arguments:
            args, unparsed_arguments = parser.parse_known_args(arguments)
            args.training_arguments = unparsed_arguments
        else:
            args = parser.parse_intermixed_args(arguments)
        exit_status = command.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again on exit, which would raise a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (InputError, OSError) as error:
        print(
            f"{parser.prog}: error: {_format_error(error, parser, takes_training_arguments)}", file=sys.stderr
        )
        return 2
    return exit_status or 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand. Exceptions other than `InputError` and `OSError` are bugs, and propagate.

    Args:
        argv: The arguments after the program name. Defaults to `sys.argv[1:]`.

    Returns:
        The exit status.
    """
    arguments = sys.argv[1:] if argv is None else argv
    name = _parse_command_name(arguments)
    logger, handler = logging.getLogger("hf_slu"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    suppress_transformers_logging()
    # At the default threshold, garbage collection during the import of torch slows a short run.
    gc.set_threshold(10_000)
    # The default SIGTERM handler exits without unwinding, which leaves temporary files behind.
    previous_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        return _run_command(name, arguments[1:])
    except KeyboardInterrupt:
        print(f"\nhf-slu {name}: interrupted", file=sys.stderr)
        return 130
    finally:
        logger.removeHandler(handler)
        signal.signal(signal.SIGTERM, previous_handler)
