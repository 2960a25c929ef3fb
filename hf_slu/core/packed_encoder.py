# SPDX-License-Identifier: Apache-2.0
"""Runs a BERT encoder's layers on the unpadded tokens, so that padding costs almost no computation."""

import torch
from torch import Tensor, nn
from torch.nn import functional

# These model types have the same submodules as BERT, and differ only in their position ids.
BERT_MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")


def supports_packing(encoder: nn.Module) -> bool:
    """Return whether to pack. On a GPU, finding the unpadded tokens would synchronize with the host."""
    return (
        encoder.config.model_type in BERT_MODEL_TYPES
        and encoder.device.type == "cpu"
        and not encoder.is_activation_checkpointing
    )


def _compute_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor, dropout: float) -> Tensor:
    if not torch.is_autocast_enabled("cpu"):
        return functional.scaled_dot_product_attention(query, key, value, mask, dropout)
    # The CPU's fused attention is several times slower in bf16 than in fp32.
    with torch.autocast("cpu", enabled=False):
        return _compute_attention(query.float(), key.float(), value.float(), mask, dropout).to(query.dtype)


def encode_packed(encoder: nn.Module, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
    """Return the encoder's last hidden state, with zeros at padding."""
    batch_size, length = input_ids.shape
    indices = attention_mask.flatten().nonzero().squeeze(1)
    mask = attention_mask.bool()[:, None, None, :]

    def pad_tokens(packed: Tensor) -> Tensor:
        return packed.new_zeros(batch_size * length, packed.size(1)).index_copy_(0, indices, packed)

    states = (
        encoder.embeddings(input_ids=input_ids).flatten(0, 1).index_select(0, indices)
    )  # (tokens, hidden)
    for layer in encoder.encoder.layer:
        attention = layer.attention.self
        # Only attention needs the padded layout.
        query, key, value = (
            pad_tokens(projection(states))
            .view(batch_size, length, attention.num_attention_heads, -1)
            .transpose(1, 2)
            for projection in (attention.query, attention.key, attention.value)
        )
        dropout = attention.dropout.p if attention.training else 0.0
        context = _compute_attention(query, key, value, mask, dropout)
        context = context.transpose(1, 2).reshape(batch_size * length, -1).index_select(0, indices)
        states = layer.attention.output(context, states)
        states = layer.output(layer.intermediate(states), states)
    return pad_tokens(states).view(batch_size, length, -1)
