"""Options of the training commands: the fields of their dataclasses and of `TrainingArguments`."""

import argparse
import json
from collections.abc import Iterable, Sequence
from dataclasses import Field, fields
from pathlib import Path
from typing import Any, get_args

from ..core.errors import InputError
from ..training.arguments import REQUIRED_OPTIONS, format_options
from ..training.defaults import BILSTM_DEFAULTS, NOISY_TRANSFER_DEFAULTS
from .data_options import add_data_options

_METAVARS = {int: "N", float: "X", bool: "true|false"}


def _parse_boolean(word: str) -> bool:
    if word.lower() not in ("true", "yes", "false", "no"):
        raise argparse.ArgumentTypeError(f"expected true or false, not {word!r}")
    return word.lower() in ("true", "yes")


def add_training_options(
    parser: argparse.ArgumentParser, argument_classes: Iterable[Any], excluded: Iterable[str] = ()
) -> None:
    """Add a group for each dataclass, with an option for each field that is new and not `excluded`."""
    parser.epilog = (
        "Any option of transformers' TrainingArguments works too, such as --num_train_epochs or --seed. "
        "A first argument ARGS.json or ARGS.yaml is a file of options."
    )
    added_names = set(excluded)
    for argument_class in argument_classes:
        group = parser.add_argument_group(argument_class.__doc__)
        for option in fields(argument_class):
            if option.metadata and option.name not in added_names:
                added_names.add(option.name)
                group.add_argument(f"--{option.name}", **_get_argparse_keywords(option))
    add_data_options(parser)


def _format_help(option: Field[Any]) -> str:
    """Return the option's help text, with its default if that is true or a number."""
    text, default = option.metadata["help"], option.default
    if not isinstance(default, int | float) or default is False or "default" in text:
        return text
    exception = ", or by model" if option.name in BILSTM_DEFAULTS | NOISY_TRANSFER_DEFAULTS else ""
    return f"{text} (default: {str(default).lower()}{exception})"


def _get_argparse_keywords(option: Field[Any]) -> dict[str, Any]:
    value_type: Any = (get_args(option.type) or [option.type])[0]
    choices = option.metadata.get("choices")
    keywords = {
        "default": argparse.SUPPRESS,
        "required": option.name in REQUIRED_OPTIONS,
        "help": _format_help(option),
        "choices": choices,
        "metavar": None if choices else option.metadata.get("metavar", _METAVARS.get(value_type, "NAME")),
    }
    if option.default == ():
        return keywords | {"nargs": "+", "action": "extend"}
    if value_type is bool:
        return keywords | {"type": _parse_boolean, "nargs": "?", "const": True}
    return keywords | {"type": value_type}


def expand_arguments(arguments: Sequence[str]) -> list[str]:
    """Replace a leading JSON or YAML file with the options in it. Options that follow it take precedence."""
    if (
        not arguments
        or not arguments[0].lower().endswith((".json", ".yaml", ".yml"))
        or arguments[0].startswith("-")
    ):
        return list(arguments)
    import yaml

    # As in YAML 1.2, `no` is a string: it is a value of `save_strategy`, and the tag of Norwegian.
    loader: Any = type("ArgumentLoader", (yaml.SafeLoader,), {})
    booleans = {"true": True, "false": False}
    loader.add_constructor(
        "tag:yaml.org,2002:bool", lambda _, node: booleans.get(node.value.lower(), node.value)
    )
    path, *others = arguments
    try:
        content = Path(path).read_bytes()
        options = json.loads(content) if path.lower().endswith(".json") else yaml.load(content, loader)
    except (ValueError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be parsed: {error}") from None
    if not isinstance(options, dict):
        raise InputError(f"{path} must map option names to values")
    overridden = {word[2:].partition("=")[0].replace("-", "_") for word in others if word.startswith("--")}
    options = {str(name).replace("-", "_"): value for name, value in options.items()}
    return [*format_options({name: options[name] for name in options if name not in overridden}), *others]


def get_provided_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return only the options that the user typed, so that presets and defaults can supply the rest."""
    from transformers import HfArgumentParser, TrainingArguments

    options = {name: value for name, value in vars(args).items() if value not in (None, {})}
    parser = HfArgumentParser(TrainingArguments, allow_abbrev=False, exit_on_error=False)
    for action in parser._actions:
        action.default = argparse.SUPPRESS
    try:
        return options | vars(parser.parse_args(options.pop("training_arguments")))
    except argparse.ArgumentError as error:
        raise InputError(str(error)) from None


def print_on_main_process(table: str) -> None:
    from accelerate import PartialState

    PartialState().print(table)
