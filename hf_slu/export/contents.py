"""The files of an export, other than its model card."""

import ast
import io
import json
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import orjson

from ..core.modeling_slu import SluModel
from ..core.onnx_backend import COMPRESSED_TOKENIZER_FILE, TOKENIZER_FILE
from ..core.source_bundle import collect_flat_sources
from ..core.version import FORMAT_VERSION, __version__
from ..languages import Language
from .graph import build_onnx_graph, is_compressed
from .vocabulary import serialize_tokenizer, sort_vocabulary, trim_vocabulary

FILE_NAMES = {
    "model.onnx",
    TOKENIZER_FILE,
    COMPRESSED_TOKENIZER_FILE,
    "config.json",
    "predict.py",
    "runtime.zip",
    "README.md",
}

_LICENSE_NOTICE = "# From hf-slu. SPDX-License-Identifier: Apache-2.0\n"
_CONFIG_KEYS = (
    *("model_type", "pad_token_id", "max_pieces", "intents", "domains", "domains_of_intent"),
    *("slot_labels", "possessive_labels", "out_of_scope_intent"),
    *("slot_values", "slot_values_steer_decoding", "slot_types", "slot_patterns"),
)


def build_export_files(
    model: SluModel, tokenizer: Any, languages: Sequence[Language] = ()
) -> dict[str, bytes]:
    """Return each file's name and content. `languages` trims the vocabulary."""
    spec = json.loads(tokenizer.backend_tokenizer.to_str())
    token_ids = None
    if is_compressed(model):
        token_ids = sort_vocabulary(spec, model.config.pad_token_id)
    elif languages:
        token_ids = trim_vocabulary(spec, languages, model.config.pad_token_id)
    files = {"model.onnx": build_onnx_graph(model, token_ids)} | serialize_tokenizer(
        spec, is_compressed(model)
    )
    config = {
        "format_version": FORMAT_VERSION,
        "hf_slu_version": __version__,
        "crc32": {name: zlib.crc32(content) for name, content in files.items()},
        **{key: getattr(model.config, key) for key in _CONFIG_KEYS},
        "reads_words": getattr(model.config, "reads_words", False),
    }
    return files | {
        "config.json": orjson.dumps(config),
        "predict.py": Path(__file__).with_name("predict.py").read_bytes(),
        "runtime.zip": _build_runtime_archive(bool(model.config.slot_types)),
    }


def _minify_source(source: str) -> str:
    """Return `source` without comments, docstrings and function annotations."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(tree)


@cache
def _build_runtime_archive(resolves_values: bool) -> bytes:
    """Return the modules that `predict.py` imports, with the value grammar only if `resolves_values`."""
    exclude = () if resolves_values else ("resolution",)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, source in collect_flat_sources(["onnx_backend", "prediction_options"], exclude).items():
            # A ZipInfo has a fixed date, so the archive is reproducible.
            entry = zipfile.ZipInfo(name)
            archive.writestr(entry, _LICENSE_NOTICE + _minify_source(source), zipfile.ZIP_DEFLATED, 9)
    return content.getvalue()
