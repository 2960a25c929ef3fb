# SPDX-License-Identifier: Apache-2.0
"""Loads an export as a `Predictor`, without torch."""

import gzip
import json
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import onnxruntime
from tokenizers import Tokenizer

from .errors import InputError
from .predictor import Predictor
from .version import BILSTM, check_format_version

TOKENIZER_FILE, COMPRESSED_TOKENIZER_FILE = "tokenizer.json", "tokenizer.json.gz"
# The keys that every format has.
_CONFIG_TYPES = {
    "model_type": str,
    **dict.fromkeys(("format_version", "max_pieces", "pad_token_id"), int),
    **dict.fromkeys(("intents", "domains", "slot_labels"), list),
    **dict.fromkeys(("crc32", "domains_of_intent", "slot_values"), dict),
}


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    check_format_version(config.get("format_version", 0))
    for key, expected_type in _CONFIG_TYPES.items():
        if not isinstance(config.get(key), expected_type):
            raise InputError(f"{path} is damaged: {key!r} must be of type {expected_type.__name__}")
    return config


def load_tokenizer(path: Path) -> Tokenizer:
    """Load either kind of tokenizer file."""
    if path.name == TOKENIZER_FILE:
        return Tokenizer.from_file(str(path))
    spec = json.loads(gzip.decompress(path.read_bytes()))
    model, token = spec["model"], ""
    # The first character of an entry is the length of the prefix that it shares with the previous token.
    tokens = [token := token[: int(entry[0])] + entry[1:] for entry in model["vocab"]]
    if model["type"] == "Unigram":
        model["vocab"] = list(zip(tokens, model.pop("scores"), strict=True))
    else:
        model["vocab"] = dict(zip(tokens, range(len(tokens)), strict=True))
    return Tokenizer.from_str(json.dumps(spec))


def _compute_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as stream:
        while chunk := stream.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def load_export(directory: str | Path, threads: int | None = None) -> Predictor:
    """Load an export of any stored format.

    Args:
        directory: The export's directory.
        threads: The thread count. By default a transformer uses every core, and a BiLSTM one.

    Returns:
        A predictor that runs on onnxruntime.
    """
    directory = Path(directory)
    try:
        config = _read_config(directory / "config.json")
        tokenizer_name = (
            COMPRESSED_TOKENIZER_FILE if COMPRESSED_TOKENIZER_FILE in config["crc32"] else TOKENIZER_FILE
        )
        for name in ("model.onnx", tokenizer_name):
            if _compute_checksum(directory / name) != config["crc32"].get(name):
                raise InputError(f"{directory / name} is damaged, or belongs to another export")
    except FileNotFoundError as error:
        raise InputError(
            f"{directory} is an incomplete export: it has no {Path(error.filename).name}"
        ) from None
    options = onnxruntime.SessionOptions()
    is_bilstm = config["model_type"] == BILSTM
    options.intra_op_num_threads = threads or int(is_bilstm)
    # onnxruntime warns that the optional input "tag_bias" is an initializer.
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(directory / "model.onnx", options, ["CPUExecutionProvider"])
    return Predictor(
        load_tokenizer(directory / tokenizer_name),
        config,
        partial(session.run, None),
        # A transformer's products reach full speed on few tokens, and smaller batches have less padding.
        batch_tokens=1024 if is_bilstm else 256,
        supports_tag_bias=bool(session.get_overridable_initializers()),
    )
