"""The vocabulary and the layer sizes of a BiLSTM whose export must fit a size limit."""

import logging
import math
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import partial
from typing import Any

from ..core.configuration_slu import BiLSTMNNLUConfig
from ..core.errors import InputError
from ..core.modeling_bilstm import BiLSTMNNLU
from ..export.sizing import compute_export_size

logger = logging.getLogger(__name__)

_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "ki": 2**10, "mi": 2**20}
_HIDDEN_SIZES = range(12, 257, 4)
# The sizes that suit one megabyte. Smaller limits scale them down.
_REFERENCE_BYTES, _EMBEDDING_SIZE = 1_000_000, 96
_MAX_VOCAB_SIZE = 30_000
# The fractions of the limit to try for the embedding table and the vocabulary, in order.
_VOCABULARY_FRACTIONS = (0.68, 0.5, 0.3, 0.15, 0.05)
_BYTES_PER_TOKEN_STRING = 3


def parse_size(size: str | int) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(ki?|mi?|)b?", str(size).strip().lower())
    if not match:
        raise InputError(f"`max_size` must be like 1MB, 500kB or 250000, not {size!r}")
    return int(float(match[1]) * _SIZE_UNITS[match[2]])


def build_largest_model(
    max_bytes: int, config_values: dict[str, Any], build_tokenizer: Callable[[int], Any]
) -> tuple[BiLSTMNNLU, Any]:
    """Return the largest untrained model whose compressed export fits, and its tokenizer.

    Args:
        max_bytes: The limit on the size of the export's directory.
        config_values: Arguments of the config. The sizes among them are kept.
        build_tokenizer: Returns a tokenizer with at most the given number of tokens.
    """
    scale = min(1.0, math.sqrt(max_bytes / _REFERENCE_BYTES))
    embedding_size = config_values.get("embedding_size", 12 * max(2, round(scale * _EMBEDDING_SIZE / 12)))
    code_count = next(embedding_size // size for size in (3, 4, 2, 1) if embedding_size % size == 0)
    token_count = max_bytes / (code_count + _BYTES_PER_TOKEN_STRING)
    vocab_sizes = [min(_MAX_VOCAB_SIZE, int(fraction * token_count)) for fraction in _VOCABULARY_FRACTIONS]
    hidden_sizes = [config_values["hidden_size"]] if "hidden_size" in config_values else _HIDDEN_SIZES

    def build_model(tokenizer: Any, hidden_size: int) -> BiLSTMNNLU:
        sizes = {"vocab_size": len(tokenizer), "embedding_size": embedding_size, "hidden_size": hidden_size}
        return BiLSTMNNLU(BiLSTMNNLUConfig(**config_values | sizes, embedding_code_count=code_count))

    def compute_size(tokenizer: Any, hidden_size: int) -> int:
        return compute_export_size(build_model(tokenizer, hidden_size), tokenizer)

    # An LSTM that is narrower than its input would waste the embeddings, so the vocabulary shrinks first.
    min_hidden_size = config_values.get("hidden_size", min(embedding_size, _HIDDEN_SIZES[-1]))
    hidden_size, best_tokenizer = 0, None
    for vocab_size in [config_values["vocab_size"]] if "vocab_size" in config_values else vocab_sizes:
        tokenizer = build_tokenizer(vocab_size)
        count = bisect_right(hidden_sizes, max_bytes, key=partial(compute_size, tokenizer))
        if count and hidden_sizes[count - 1] > hidden_size:
            hidden_size, best_tokenizer = hidden_sizes[count - 1], tokenizer
        if hidden_size >= min_hidden_size:
            break
    if best_tokenizer is None:
        min_bytes = compute_size(tokenizer, hidden_sizes[0])
        raise InputError(f"`max_size` is {max_bytes:,} bytes, and the smallest model needs {min_bytes:,}")
    sizes = len(best_tokenizer), embedding_size, hidden_size
    logger.info("The model has %d tokens, an embedding size of %d and a hidden size of %d.", *sizes)
    return build_model(best_tokenizer, hidden_size), best_tokenizer
