"""`hf-slu pretrain-lm`."""

import argparse

from ..reporting.tables import align_columns
from ..training.arguments import PRETRAIN_ARGUMENT_CLASSES
from .training_options import add_training_options, get_provided_options, print_on_main_process
from .training_options import expand_arguments as expand_arguments

TAKES_TRAINING_ARGUMENTS = True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_training_options(parser, PRETRAIN_ARGUMENT_CLASSES)


def run(args: argparse.Namespace) -> None:
    options = get_provided_options(args)
    from ..pretraining.pretrain import pretrain_lm

    rows = [[name, f"{scores['perplexity']:.2f}"] for name, scores in pretrain_lm(**options).items()]
    print_on_main_process(align_columns([["Language", "Held-out perplexity"], *rows]))
