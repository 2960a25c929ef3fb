"""The intent, domain and slot heads as graph nodes. Sequences are time-major."""

from typing import NamedTuple

import numpy as np
from torch import nn

from ..core.heads import JointHeads, UnitNorm
from .builder import FLOAT, GraphBuilder, Value
from .crf import add_crf_decoding
from .quantization import add_dequantized_weight, to_numpy


class EncoderValues(NamedTuple):
    """An encoder's input or output. A step is a token, or a word after word pooling."""

    states: Value  # (step_count, batch_size, hidden_size); as an input, (step_count, batch_size) token ids
    mask: Value  # (step_count, batch_size); 0 marks padding
    word_starts: Value  # (word_count, batch_size): the index of each word's first step, padded with -1


def add_step_gather(graph: GraphBuilder, states: Value, indices: Value) -> Value:
    """Return `states[indices[i, row], row]` for each `i` and `row`."""
    batch_size = graph.Gather(graph.Shape(indices), 1)
    return graph.Gather(graph.Flatten(states, axis=2), indices * batch_size + graph.Range(0, batch_size, 1))


def _add_layers(graph: GraphBuilder, module: nn.Module, states: Value) -> Value:
    # A whitening matrix must cancel the states' large mean exactly, so a prototype head keeps float weights.
    is_exact = any(isinstance(layer, UnitNorm) for layer in module.modules())
    for layer in module.modules():
        if isinstance(layer, nn.Linear):
            weight = to_numpy(layer.weight)
            states @= graph.Transpose(weight if is_exact else add_dequantized_weight(graph, weight))
            if layer.bias is not None:
                states += to_numpy(layer.bias)
        elif isinstance(layer, UnitNorm):
            states = graph.LpNormalization(states)
        elif isinstance(layer, nn.GELU):
            states = states * (graph.Erf(states / 2**0.5) + 1.0) * 0.5
    return states


def _add_shared_token_logits(
    graph: GraphBuilder, heads: JointHeads, words: Value, word_starts: Value
) -> Value:
    """Return the slot logits for words that may share a token, as `heads.shared_pieces` computes them."""
    starts = graph.Unsqueeze(word_starts, [2])
    # The start indices 1, 2 and 3 words earlier, and 1 word later.
    padded = graph.Pad(starts, [3, 0, 0, 1, 0, 0], -1)
    neighbors = [graph.Slice(padded, [start], [start - 4 or 2**31]) for start in (2, 1, 0, 4)]
    is_shared = graph.Equal(graph.Concat(*neighbors, axis=2), graph.Max(starts, 0))
    offsets = graph.Cast(is_shared, to=FLOAT) @ to_numpy(heads.get_parameter("shared_pieces.places"))
    logits = _add_layers(graph, heads.slot, words + offsets)
    # After a token's first word, the logit of B-x counts for I-x too.
    tags = np.arange(heads.config.num_tags)
    begin_logits = graph.Gather(logits, (tags - 1 + tags % 2).clip(min=0), axis=2)
    return graph.Where(graph.Gather(is_shared, [0], axis=2), graph.Max(logits, begin_logits), logits)


def add_heads(graph: GraphBuilder, heads: JointHeads, encoded: EncoderValues, tag_bias: Value) -> list[Value]:
    """Return the intent scores, domain scores, tags and tag scores, batch first, as `heads.decode` does."""
    states, mask, word_starts = encoded
    mask = graph.Unsqueeze(graph.Cast(mask, to=FLOAT), [2])
    if heads.config.pooling == "max":
        pooled = graph.ReduceMax(states + (mask - 1.0) * 1e4, [0], keepdims=0)
    else:
        pooled = graph.ReduceSum(states * (mask / graph.ReduceSum(mask, [0])), [0], keepdims=0)
    intent_logits = _add_layers(graph, heads.intent, pooled)
    domain_logits = (
        _add_layers(graph, heads.domain, pooled) if heads.domain else graph.Slice(pooled, [0], [0], [1])
    )
    words = add_step_gather(graph, states, graph.Max(word_starts, 0))
    if heads.shared_pieces is None:
        emissions = _add_layers(graph, heads.slot, words)
    else:
        emissions = _add_shared_token_logits(graph, heads, words, word_starts)
    if heads.tags_of_intent is not None:
        emissions += _add_layers(graph, heads.tags_of_intent, graph.Softmax(intent_logits))
    emissions += graph.Transpose(tag_bias, perm=[1, 0, 2])
    # The softmax includes the "none of these" class, whose logit is 0.
    class_scores = [
        graph.Slice(
            graph.Softmax(graph.Pad(logits / float(heads.config.temperature), [0, 0, 0, 1])), [0], [-1], [1]
        )
        for logits in (intent_logits, domain_logits)
    ]
    return [
        *class_scores,
        *map(graph.Transpose, add_crf_decoding(graph, heads.crf, emissions, word_starts > -1)),
    ]
