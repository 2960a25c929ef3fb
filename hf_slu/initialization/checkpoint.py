"""Continuing from a trained model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from transformers import PreTrainedConfig

from ..core.errors import InputError
from ..core.heads import JointHeads
from ..core.modeling_slu import SluModel
from ..core.revisions import split_revision
from ..core.version import BERT, BILSTM
from ..loading import load_model, read_config, resolve_model_directory, wrap_loading_errors
from ..training.arguments import get_field_names


def read_model_type(name_or_path: str) -> str | None:
    if Path(name_or_path).is_dir():
        return read_config(Path(name_or_path)).get("model_type")
    with wrap_loading_errors(name_or_path):
        name, revision = split_revision(name_or_path)
        return PreTrainedConfig.get_config_dict(name, revision=revision)[0].get("model_type")


def read_trained_config(name_or_path: str | None) -> dict[str, Any]:
    """Return the config of a model that hf-slu has trained, and an empty one for any other start."""
    is_trained = name_or_path and read_model_type(name_or_path) in (BERT, BILSTM)
    return read_config(resolve_model_directory(str(name_or_path))) if is_trained else {}


def check_labels_present(trained_config: Mapping[str, Any], labels: Mapping[str, Any]) -> None:
    """Raise if `labels` lacks a label of the trained model, which training would teach it to forget."""
    for key in ("intents", "slot_labels"):
        if missing := sorted(set(trained_config.get(key, ())) - set(labels[key])):
            raise InputError(
                f"`train_data` has no record for {len(missing)} of the model's {key.replace('_', ' ')} "
                f"({', '.join(missing[:5])}), so the model would forget them: add the data that it was "
                "trained on to `train_data`, or pass `allow_missing_labels`"
            )


def get_config_values(arguments: Any, config_class: Any) -> dict[str, Any]:
    """Return the arguments that are set and that are also fields of `config_class`."""
    names = get_field_names(config_class)
    return {name: value for name, value in vars(arguments).items() if name in names and value is not None}


def load_trained_model(arguments: Any, labels: dict[str, Any]) -> tuple[SluModel, Any]:
    """Return the model in `model_name_or_path` with `labels` added to its own, and its tokenizer."""
    model, tokenizer = load_model(arguments.model_name_or_path)
    config = model.config
    for name, value in get_config_values(arguments, type(config)).items():
        if value != (trained_value := getattr(config, name)):
            raise InputError(
                f"`{name}` is {value}, but {arguments.model_name_or_path} is trained with {trained_value}"
            )
    config.temperature = 1.0
    config.out_of_scope_intent = labels["out_of_scope_intent"]
    for name in ("intents", "domains", "slot_labels", "possessive_labels"):
        setattr(config, name, list(dict.fromkeys([*getattr(config, name), *labels[name]])))
    for intent, domains in labels["domains_of_intent"].items():
        config.domains_of_intent[intent] = sorted({*domains, *config.domains_of_intent.get(intent, ())})
    trained_weights, model.heads = model.heads.state_dict(), JointHeads(model.heads.input_size, config)
    # New labels are appended, so each trained tensor is a leading slice of its replacement.
    for name, weight in trained_weights.items():
        model.heads.get_parameter(name).data[tuple(map(slice, weight.shape))] = weight
    return model, tokenizer
