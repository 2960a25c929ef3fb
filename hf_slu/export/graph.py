"""A model as one ONNX graph, from token ids to decoded tags."""

import numpy as np

from ..core.modeling_bilstm import BiLSTMNNLU
from ..core.modeling_slu import SluModel
from .builder import FLOAT, INT64, GraphBuilder
from .heads import EncoderValues, add_heads
from .lstm import add_bilstm_encoder
from .transformer import add_transformer_encoder

_INPUT_AXES = {"input_ids": "pieces", "attention_mask": "pieces", "first_pieces": "words"}
_OUTPUTS = (
    ("intent_scores", FLOAT, ["batch", "intents"]),
    ("domain_scores", FLOAT, ["batch", "domains"]),
    ("tags", INT64, ["batch", "words"]),
    ("tag_scores", FLOAT, ["batch", "words"]),
)


def is_compressed(model: SluModel) -> bool:
    """Return whether the export of `model` has product-quantized embeddings and packed weights."""
    return bool(getattr(model.config, "embedding_code_count", 0))


def build_onnx_graph(model: SluModel, token_ids: list[int] | None = None) -> bytes:
    """Convert a model to int8 ONNX, without modifying it.

    Args:
        model: A model of either architecture. A transformer must be on the CPU, and a compressed model
            must come from `replace_embeddings`.
        token_ids: The rows of the embedding table to keep, in order; by default all.

    Returns:
        The content of `model.onnx`.
    """
    # ALBERT's layers share weights. A BiLSTM's size must be known before training.
    graph = GraphBuilder(
        deduplicate_weights=not isinstance(model, BiLSTMNNLU), pack_weights=is_compressed(model)
    )
    inputs = (graph.add_input(name, INT64, ["batch", axis]) for name, axis in _INPUT_AXES.items())
    tokens = EncoderValues(*map(graph.Transpose, inputs))
    tag_bias = graph.add_input("tag_bias", FLOAT, [None] * 3, default=np.zeros((1, 1, 1), np.float32))
    if isinstance(model, BiLSTMNNLU):
        encoded = add_bilstm_encoder(graph, model, tokens, token_ids)
    else:
        encoded = add_transformer_encoder(graph, model.encoder, tokens, token_ids)
    for signature, value in zip(_OUTPUTS, add_heads(graph, model.heads, encoded, tag_bias), strict=True):
        graph.add_output(*signature, value)
    return graph.model.SerializeToString()
