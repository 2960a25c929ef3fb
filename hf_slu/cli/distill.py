"""`hf-slu distill`."""

import argparse

from ..reporting.tables import format_score_table
from ..training.arguments import DISTILL_ARGUMENT_CLASSES
from .training_options import add_training_options, get_provided_options, print_on_main_process
from .training_options import expand_arguments as expand_arguments

TAKES_TRAINING_ARGUMENTS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser, DISTILL_ARGUMENT_CLASSES)


def run(args: argparse.Namespace) -> None:
    options = get_provided_options(args)
    from ..distillation.distill import distill

    print_on_main_process(format_score_table(distill(**options)))
