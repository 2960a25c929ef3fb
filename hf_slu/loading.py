"""Loads a MODEL argument: a model or an export, from a directory or the Hub."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .core.errors import InputError
from .core.predictor import Predictor
from .core.revisions import split_revision
from .core.version import BERT, BILSTM, check_format_version

_MODEL_FILES = ["*.json", "*.json.gz", "*.safetensors", "*.onnx", "README.md"]


def resolve_model_directory(model: str | Path) -> Path:
    """Return the directory of `model`, which is downloaded first if it is a Hub id or "id@revision"."""
    if Path(model).is_dir():
        return Path(model)
    if Path(model).exists():
        raise InputError(f"{model} is a file, and a model is a directory")
    name, revision = split_revision(model)
    if revision is None and Path(model).parent != Path() and Path(model).parent.is_dir():
        raise InputError(f"{model}: there is no such directory")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=_MODEL_FILES))
    except (OSError, ValueError) as error:
        raise InputError(
            f"{model} is not a directory, and cannot be downloaded from the Hub: {get_first_line(error)}"
        ) from None


def get_first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def read_config(directory: Path) -> dict[str, Any]:
    try:
        config = json.loads((directory / "config.json").read_bytes())
    except FileNotFoundError:
        raise InputError(f"{directory} is not a model: it has no config.json") from None
    except ValueError as error:
        raise InputError(f"{directory / 'config.json'} is damaged: {error}") from None
    if not isinstance(config, dict):
        raise InputError(f"{directory / 'config.json'} is not a model's config")
    check_format_version(config.get("format_version", 0))
    return config


@contextmanager
def wrap_loading_errors(model: str | Path) -> Iterator[None]:
    """Raise `InputError` if the files of `model` cannot be read. tokenizers raises a bare `Exception`."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{model} cannot be loaded: {get_first_line(error)}") from error


def resolve_trained_model_directory(model: str | Path) -> Path:
    directory = resolve_model_directory(model)
    model_type = read_config(directory).get("model_type")
    if model_type not in (BERT, BILSTM):
        raise InputError(
            f"{model} is a {model_type} model, not one trained by hf-slu to find intents and slots"
        )
    if not is_export(directory) and not (directory / "tokenizer.json").is_file():
        raise InputError(f"{model} has no tokenizer.json")
    return directory


def is_export(directory: Path) -> bool:
    return "crc32" in read_config(directory)


def load_model(model: str | Path) -> tuple[Any, Any]:
    """Return a trained torch model, on the CPU, and its tokenizer. The random stream does not advance."""
    directory = resolve_trained_model_directory(model)
    if is_export(directory):
        raise InputError(f"{model} is an export; this needs the model that it was made from")
    import torch
    from transformers import AutoModel

    # Otherwise a seeded run would depend on whether a cache miss makes it load a model.
    with torch.random.fork_rng(devices=[]), wrap_loading_errors(model):
        return AutoModel.from_pretrained(directory, trust_remote_code=False), load_tokenizer(directory)


def load_tokenizer(directory: Path) -> Any:
    """Return the `SluTokenizer` of a model or language model in any stored format."""
    from .core.tokenization_slu import SluTokenizer

    with wrap_loading_errors(f"{directory}: its tokenizer"):
        return SluTokenizer.from_pretrained(directory)


def compute_cache_key(model: str | Path, *settings: Any) -> str:
    """Return a hash of `settings` and of the version of a pretrained model, to key its cached outputs."""
    from transformers.utils import cached_file

    name, revision = split_revision(model)
    with wrap_loading_errors(model):
        directory = Path(str(cached_file(name, "config.json", revision=revision))).parent.resolve()
    # A Hub snapshot's directory names its commit. A local model may have been replaced in place.
    files = sorted(directory.iterdir()) if Path(name).is_dir() else []
    versions = [(file.name, file.stat().st_mtime_ns) for file in files]
    return hashlib.sha256(repr([str(directory), versions, *settings]).encode()).hexdigest()[:32]


def move_to_accelerator(model: Any) -> Any:
    import torch

    return model.to(torch.accelerator.current_accelerator(check_available=True) or "cpu")


def load_predictor(model: str | Path) -> Predictor:
    """Load a trained model or an export for prediction. An export is loaded without importing torch.

    Args:
        model: A directory, or a Hub id with an optional "@revision".

    Returns:
        A predictor: `load_predictor("out/hi").predict(["play jazz"])`.
    """
    directory = resolve_trained_model_directory(model)
    if is_export(directory):
        from .core.onnx_backend import load_export

        with wrap_loading_errors(model):
            return load_export(directory)
    torch_model, tokenizer = load_model(directory)
    return move_to_accelerator(torch_model).create_predictor(tokenizer)
