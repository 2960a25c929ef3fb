"""Renders the reference pages from the command-line parsers, the default tables and the docstrings."""

import argparse
import ast
import inspect
import pkgutil
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import hf_slu
from hf_slu.cli import COMMANDS, build_parser
from hf_slu.training import defaults

# The public names that are not attributes of `hf_slu`, by module.
SUBMODULE_NAMES = {
    "core.configuration_slu": ["SluConfig"],
    "core.predictor": ["Predictor"],
    "data": [
        "DataOptions",
        "read_records",
        "write_records",
        "convert_data",
        "inspect_data",
        "read_slot_definitions",
        "read_input_batches",
    ],
    "scoring": ["score"],
    "reporting.evaluation": ["evaluate_model", "score_files"],
    "reporting.confidence": ["expected_calibration_error", "auroc"],
    "values.resolution": ["resolve_slots", "find_values"],
    "serving.files": ["predict_to_file"],
    "serving.app": ["create_app"],
    "publishing": ["push_model", "push_data", "push_dataset", "push_metric"],
    "transforms.slot_swap": ["SlotSwap"],
    "transforms.surface": ["add_closing_mark", "write_digits"],
    "transforms.substitution": ["WordSubstitution"],
    "transforms.target_order": ["TargetOrder"],
    "transforms.target_language": ["TargetLanguageVariants"],
}
# The methods that are public, besides those that a class inherits from transformers.
METHOD_NAMES = {
    "BertForJointIntentSlot": ["from_encoder", "forward", "predict", "push_to_hub"],
    "Predictor": ["predict", "stream"],
    "SluTrainer": ["push_to_hub"],
}
DEFAULT_TABLES = {
    "`--architecture bert`": defaults.BERT_DEFAULTS,
    "`--num_train_epochs 1` from an encoder, without a preset": defaults.SINGLE_EPOCH_DEFAULTS,
    "`--architecture bilstm`": defaults.BILSTM_DEFAULTS,
    "a new BiLSTM": defaults.NEW_BILSTM_DEFAULTS,
    "`--embedding_init encoder`": defaults.ENCODER_EMBEDDING_DEFAULTS,
    "encoder embeddings and `--target_language`": defaults.NOISY_TRANSFER_DEFAULTS,
    "`--lstm_init lm`": defaults.PRETRAINED_LSTM_DEFAULTS,
    "`pretrain-lm`": defaults.PRETRAINING_DEFAULTS,
    **{f"`--preset {name}`": values for name, values in defaults.PRESETS.items()},
}
GENERATED_NOTICE = "<!-- Generated from the code by scripts/update_docs.py. -->"


def format_table(header: list[str], rows: list[list[str]]) -> str:
    """Return a Markdown table of left-aligned text."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cell.replace('|', r'\|') for cell in line)} |" for line in lines)


def format_command_reference() -> str:
    """Return docs/commands.md. An option is described under the first command that takes it."""
    blocks = [
        "# Commands",
        GENERATED_NOTICE,
        "An option is spelled with `_` or `-`. Results go to standard output and progress to standard error. "
        "Invalid input exits with status 2 and one message. DATA is any [data source](data.md#sources), and "
        "a MODEL on the Hub may be `org/name@revision`.",
        format_table(
            ["Command", "Purpose"], [[f"[`{name}`](#{name})", text] for name, text in COMMANDS.items()]
        ),
    ]
    first_commands: dict[tuple[str, str | None], str] = {}
    for name in COMMANDS:
        parser, rows, repeated = build_parser(name), [], {}
        for action in parser._actions[1:]:
            key = action.option_strings[0] if action.option_strings else f"{name} {action.dest}", action.help
            if (first_command := first_commands.setdefault(key, name)) != name:
                repeated.setdefault(first_command, []).append(f"`{key[0]}`")
            else:
                text = action.help % vars(action) + " (required)" * bool(
                    action.required and action.option_strings
                )
                rows.append([f"`{_format_invocation(action)}`", text])
        blocks += [f"## {name}", format_table(["Argument", "Meaning"], rows)]
        blocks += [f"As in [`{other}`](#{other}): {', '.join(names)}." for other, names in repeated.items()]
        if parser.epilog and first_commands.setdefault(("", parser.epilog), name) == name:
            blocks.append(f"{parser.epilog} Both hold for every command that trains.")
    rows = [
        [condition, ", ".join(f"`{name}={value}`" for name, value in values.items())]
        for condition, values in DEFAULT_TABLES.items()
    ]
    blocks += [
        "## Defaults by model",
        "A later row overrides an earlier one, and an option that you provide overrides all of them. "
        "`base_learning_rate` is no option: times 768 / the encoder's hidden size, it is `learning_rate`.",
        format_table(["With", "Values"], rows),
    ]
    return "\n\n".join(blocks) + "\n"


def _format_invocation(action: argparse.Action) -> str:
    value = "|".join(action.choices) if action.choices else (action.metavar or action.dest.upper())
    value = {0: "", "?": f"[{value}]", "*": f"[{value}...]", "+": f"{value}..."}.get(action.nargs, value)
    return " ".join([*action.option_strings, value]).strip().replace("......", "...")


def format_python_reference() -> str:
    """Return docs/api.md."""
    blocks = [
        "# Python API",
        GENERATED_NOTICE,
        "A training function takes its [command's options](commands.md) as keywords. Invalid input raises "
        "`hf_slu.InputError`. `hf_slu.RESOURCES` is the directory of the metrics and the data set builders.",
    ]
    for name, value in _iterate_public_objects():
        blocks += [f"## {name}", *_format_object(value)]
        for method_name in METHOD_NAMES.get(name.rpartition(".")[2], ()):
            blocks += [f"### {value.__name__}.{method_name}", *_format_object(getattr(value, method_name))]
    return "\n\n".join(blocks) + "\n"


def _iterate_public_objects() -> Iterator[tuple[str, Any]]:
    names = [f"hf_slu.{name}" for name in sorted(hf_slu.__all__, key=lambda name: (name[0].isupper(), name))]
    for module, members in SUBMODULE_NAMES.items():
        names += [f"hf_slu.{module}.{member}" for member in members]
    for name in names:
        if callable(value := pkgutil.resolve_name(":".join(name.rsplit(".", 1)))):
            yield name, value


def _format_object(value: Any) -> Iterator[str]:
    """Yield the signature and the docstring from the source, which omits text inherited from libraries."""
    if not inspect.isroutine(value) and not inspect.isclass(value):
        yield inspect.getdoc(value).partition("\n")[0] + " See [Transforms](transforms.md#reordering)."
        return
    node = ast.parse(textwrap.dedent(inspect.getsource(value))).body[0]
    constructors = [child for child in node.body if getattr(child, "name", None) == "__init__"]
    for function in [node] if isinstance(node, ast.FunctionDef) else constructors:
        for parameter in ast.walk(function.args):
            parameter.annotation = None
        yield f"`{node.name}({re.sub(r'^(self|cls),? ?', '', ast.unparse(function.args))})`"
    if not (docstring := ast.get_docstring(node)):
        raise ValueError(f"{node.name} is public and has no docstring")
    for paragraph in docstring.split("\n\n"):
        title, _, body = paragraph.partition(":\n    ")
        if title == "Args":
            items = (item.split(": ", 1) for item in re.split(r"\n    (?=\S)", body))
            yield "\n".join(f"- `{name}`: {' '.join(text.split())}" for name, text in items)
        elif paragraph.startswith(">>>"):
            yield f"```pycon\n{paragraph}\n```"
        else:
            yield " ".join(paragraph.split())
