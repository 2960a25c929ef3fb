"""The BiLSTM encoder, on onnxruntime's int8 LSTM operator.

That operator quantizes its inputs and hidden states by their range over the whole batch. Two extra input
columns and two extra units always hold the minimum and the maximum, so a row's result is batch-invariant.
"""

from typing import Any

import numpy as np
from onnx import TensorProto

from ..core.modeling_bilstm import BiLSTMNNLU
from .builder import FLOAT, INT64, ONNXRUNTIME_DOMAIN, GraphBuilder, Value
from .heads import EncoderValues, add_step_gather
from .product_quantization import add_product_quantized_table
from .quantization import (
    MAX_INT8,
    MAX_MATMUL_WEIGHT,
    add_quantized_weight,
    quantize_rows,
    to_numpy,
)

# In ONNX's gate order (input, output, forget, cell): saturated gates, and cell inputs of 1 and -1.
_EXTRA_UNIT_BIASES = [[20, 20], [20, 20], [20, 20], [20, -20]]


def _reorder_gates(weight: np.ndarray) -> np.ndarray:
    """Convert (4 * hidden_size, ...) in torch's gate order to (4, hidden_size, ...) in ONNX's."""
    return np.stack(np.split(weight, 4))[[0, 3, 1, 2]]


def _append_range_columns(graph: GraphBuilder, inputs: Any, dtype: type) -> Value:
    for limit in (-MAX_INT8 - 1, MAX_INT8):
        inputs = graph.Pad(inputs, [0, 1], dtype(limit), [-1])
    return inputs


def _add_weight(graph: GraphBuilder, weight: np.ndarray) -> tuple[Value, Value, Value]:
    """Return the operator's weights, scales and zero points, zero-padded for the extra columns and units."""
    integers, scales = add_quantized_weight(graph, _reorder_gates(weight), MAX_MATMUL_WEIGHT)
    integers = graph.Reshape(graph.Pad(integers, [0, 0, 0, 0, 2, 2]), [1, -1, weight.shape[1] + 2])
    scales = graph.Reshape(graph.Pad(scales, [0, 0, 0, 0, 2, 0]), [1, -1])
    return graph.Transpose(integers, perm=[0, 2, 1]), scales, graph.Cast(scales * 0.0, to=TensorProto.INT8)


def _add_layer(
    graph: GraphBuilder, inputs: Value, input_maxima: Any, lengths: Value, weights: list, direction: str
) -> Value:
    # inputs: (step_count, batch_size, input_size + 2), in which MAX_INT8 represents `input_maxima`.
    input_weight, hidden_weight, input_bias, hidden_bias = map(to_numpy, weights)
    input_integers, input_scales, input_zero_points = _add_weight(graph, input_weight * input_maxima)
    hidden_integers, *hidden_quantization = _add_weight(graph, hidden_weight)
    bias = np.hstack([_reorder_gates(input_bias + hidden_bias), _EXTRA_UNIT_BIASES], dtype=np.float16)
    hidden_states = graph.DynamicQuantizeLSTM(
        *(inputs, input_integers, hidden_integers),
        graph.Pad(graph.Cast(bias.reshape(1, -1), to=FLOAT), [0, 0, 0, bias.size]),
        *(lengths, None, None, None, input_scales / float(MAX_INT8), input_zero_points, *hidden_quantization),
        direction=direction,
        hidden_size=bias.shape[1],
        domain=ONNXRUNTIME_DOMAIN,
    )
    return graph.Slice(graph.Squeeze(hidden_states, [1]), [0], [-2], [2])


def add_word_pooling(graph: GraphBuilder, tokens: EncoderValues) -> EncoderValues:
    """Average each word's token embeddings, as `pool_word_embeddings` does."""
    embeddings, mask, word_starts = tokens
    is_word = graph.Cast(word_starts > -1, to=INT64)
    # The steps are the start token, the words and the end token.
    step_mask = graph.Pad(is_word, [2, 0, 0, 0], 1)
    token_counts = graph.ReduceSum(mask, [0])
    # Each step's exclusive end index is the next word's start, the end token's index, or the token count.
    ends = graph.Pad(word_starts, [0, 0, 2, 0], -1)
    ends = graph.Where(ends > -1, ends, token_counts - graph.Pad(step_mask, [-1, 0, 1, 0]))
    ends = graph.Concat(token_counts * 0, ends, axis=0)
    sums = add_step_gather(graph, graph.Pad(graph.CumSum(embeddings, 0), [1, 0, 0, 0, 0, 0]), ends)
    sums, sizes = (graph.Slice(x, [1], [2**31]) - graph.Slice(x, [0], [-1]) for x in (sums, ends))
    means = sums / graph.Unsqueeze(graph.Cast(graph.Max(sizes, 1), to=FLOAT), [2])
    return EncoderValues(means, step_mask, (graph.CumSum(is_word, 0) + 1) * is_word - 1)


def add_bilstm_encoder(
    graph: GraphBuilder, model: BiLSTMNNLU, tokens: EncoderValues, token_ids: list[int] | None
) -> EncoderValues:
    """Add the nodes of `model.encode`. `token_ids` selects and orders the embedding rows."""
    table, code_count = to_numpy(model.embeddings.weight), model.config.embedding_code_count
    # The first layer's weights absorb a scale for each column, so the operator reads the stored integers.
    integers, maxima = quantize_rows(table[token_ids or ...].T)
    stored = add_product_quantized_table(graph, integers.T, code_count) if code_count else integers.T
    embeddings = graph.Gather(_append_range_columns(graph, stored, np.int8), tokens.states)
    steps = tokens._replace(states=graph.Cast(embeddings, to=FLOAT))
    if model.config.reads_words:
        steps = add_word_pooling(graph, steps)
    lengths = graph.Cast(graph.ReduceSum(steps.mask, [0], keepdims=0), to=TensorProto.INT32)
    outputs = []
    for direction, lstm in (("forward", model.lstm.forwards), ("reverse", model.lstm.backwards)):
        states = _add_layer(graph, steps.states, maxima.T, lengths, lstm.all_weights[0], direction)
        for weights in lstm.all_weights[1:]:
            inputs = _append_range_columns(graph, states * float(MAX_INT8), np.float32)
            states = _add_layer(graph, inputs, 1, lengths, weights, direction)
        outputs.append(states)
    return steps._replace(states=graph.Concat(*outputs, axis=2))
