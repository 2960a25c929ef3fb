"""Pushing a model, a language model or an export, and no other file of its directory."""

import json
import logging
import re
from pathlib import Path
from typing import Any, Unpack

from ..core.errors import InputError
from ..loading import is_export
from ..reporting.cards import ModelCardData, render_model_card, replace_repo_id
from .hub import CommitOptions, upload_files

logger = logging.getLogger(__name__)

# These form an allowlist, because users keep data, predictions and notes in model directories.
WEIGHT_PATTERNS = ("model.safetensors", "model-*-of-*.safetensors", "model.onnx")
CONFIG_FILES = ("config.json", "tokenizer_config.json")
OTHER_FILES = (*CONFIG_FILES, "tokenizer.json.gz", "tokenizer.json", "model.safetensors.index.json")
EXPORT_CODE = ("predict.py", "runtime.zip")


def push_model(
    folder: str | Path,
    repo_id: str,
    private: bool = True,
    token: str | None = None,
    **commit_options: Unpack[CommitOptions],
) -> str:
    """Publish a saved model with its code and its card.

    Args:
        folder: The directory of a model, a language model or an export, saved by any version.
        repo_id: The model repository, such as "org/name".
        private: Whether a new repository is private.
        token: A Hub access token; by default, the logged-in user's.
        commit_options: `revision`, `create_pr`, `commit_message` and `commit_description`.

    Returns:
        The URL of the pull request or the repository.
    """
    directory = Path(folder)
    patterns = WEIGHT_PATTERNS + OTHER_FILES + (EXPORT_CODE if is_export(directory) else ())
    paths = {path.name: path for pattern in patterns for path in directory.glob(pattern)}
    if not any(any(directory.glob(pattern)) for pattern in WEIGHT_PATTERNS):
        raise InputError(f"{directory} is not a model: it has no weights")
    configs = {name: _read_config(paths[name]) for name in CONFIG_FILES if name in paths}
    files: dict[str, Path | bytes] = {**paths, **_find_remote_code(directory, list(configs.values()))}
    for name, config in configs.items():
        # A config without paths is uploaded unchanged, because an export has a size limit.
        if config != json.loads(paths[name].read_bytes()):
            files[name] = json.dumps(config, indent=2, ensure_ascii=False).encode()
    card = replace_repo_id(_read_card(directory, repo_id, configs["config.json"]), repo_id)
    if excluded := sorted(
        path.name for path in directory.iterdir() if path.name not in (*files, "README.md")
    ):
        logger.info("Not part of the model, so not uploaded: %s", ", ".join(excluded))
    return upload_files(files, card, repo_id, "model", private, token, **commit_options)


def _read_card(directory: Path, repo_id: str, config: dict[str, Any]) -> str:
    """Return the model's README.md. Without one, as after `save_pretrained`, render a card from `config`."""
    try:
        return (directory / "README.md").read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return render_model_card(repo_id.rpartition("/")[2], ModelCardData.from_config(config))
    except UnicodeDecodeError as error:
        raise InputError(f"{directory / 'README.md'} is not UTF-8: {error}") from None


def _read_config(path: Path) -> dict[str, Any]:
    """Return a config without the local paths that transformers records for an encoder or a tokenizer."""

    def remove_paths(config: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in config.items() if key not in ("_name_or_path", "name_or_path")}

    try:
        return json.loads(path.read_bytes(), object_hook=remove_paths)
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None


def _find_remote_code(directory: Path, configs: list[dict[str, Any]]) -> dict[str, Path]:
    """Return the modules that `configs` refer to and their transitive imports, by file name."""
    from transformers.dynamic_module_utils import get_relative_import_files

    references = json.dumps([[config.get("auto_map"), config.get("custom_pipelines")] for config in configs])
    modules = [directory / f"{name}.py" for name in re.findall(r'"(\w+)\.\w+"', references)]
    return {
        Path(file).name: Path(file)
        for module in modules
        if module.exists()
        for file in (str(module), *get_relative_import_files(module))
    }
