"""Computes the size of an export without writing it."""

from typing import Any

import numpy as np

from ..core.modeling_slu import SluModel
from .contents import build_export_files
from .graph import is_compressed
from .product_quantization import replace_embeddings

# For the model card, which exists only once the model is saved, and for the bytecode cache of `predict.py`.
RESERVED_BYTES = 4000


def compute_export_size(model: SluModel, tokenizer: Any) -> int:
    """Return an upper bound on the bytes of the export directory. Training does not change it."""
    if is_compressed(model):
        # A zero table has the same size, and needs no k-means.
        model = replace_embeddings(model, np.zeros(model.embeddings.weight.shape, np.float32))
    return sum(map(len, build_export_files(model, tokenizer).values())) + RESERVED_BYTES
