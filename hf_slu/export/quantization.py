"""int8 weights, and the graph nodes that read them.

No node makes a row's result depend on the other rows of its batch, or overflows on a CPU without VNNI.
"""

import math
from typing import Any

import numpy as np
from onnx import TensorProto

from .builder import FLOAT, ONNXRUNTIME_DOMAIN, GraphBuilder, Value

MAX_INT8 = 127
# The limit for weights of an int8 product. Without VNNI, pairs of products are summed in int16, which holds
# 2 * 255 * 64.
MAX_MATMUL_WEIGHT = 64
# Packed weights take 64 / 12 = 5.3 bits each: 37 ** 12 < 2 ** 63.
_MAX_PACKED_INTEGER, _DIGITS_PER_INT64 = 18, 12
_HADAMARD_BLOCK_SIZE = 32
_CHUNK_ROW_COUNT = 8192


def to_numpy(tensor: Any) -> np.ndarray:
    return tensor.float().numpy(force=True)


def quantize_rows(weight: np.ndarray, max_integer: int = MAX_INT8) -> tuple[np.ndarray, np.ndarray]:
    """Return `weight` as int8 within ±`max_integer`, and each row's maximum magnitude as float16."""
    integers, maxima = [], []
    # Chunks avoid a float copy of a large embedding table.
    for chunk in np.split(weight, range(_CHUNK_ROW_COUNT, len(weight), _CHUNK_ROW_COUNT)):
        maxima.append(abs(chunk).max(-1, keepdims=True).clip(min=1e-4).astype(np.float16))
        scaled = chunk * (np.float32(max_integer) / maxima[-1])
        integers.append(scaled.round().clip(-max_integer, max_integer).astype(np.int8))
    return np.concatenate(integers), np.concatenate(maxima)


def add_quantized_weight(graph: GraphBuilder, weight: np.ndarray, max_integer: int) -> tuple[Any, Value]:
    """Store `weight`, and return its int8 values, within ±`max_integer`, and each row's float scale.

    onnxruntime evaluates nodes that depend only on weights once, when it loads the graph.
    """
    if graph.pack_weights:
        max_integer = _MAX_PACKED_INTEGER
    integers, maxima = quantize_rows(weight, max_integer)
    scales = graph.Cast(maxima, to=FLOAT) / float(max_integer)
    return _add_packed_integers(graph, integers) if graph.pack_weights else integers, scales


def _add_packed_integers(graph: GraphBuilder, integers: np.ndarray) -> Value:
    """Store `integers` as the digits of int64 numbers, and return the nodes that unpack them."""
    radix = 2 * _MAX_PACKED_INTEGER + 1
    powers = radix ** np.arange(_DIGITS_PER_INT64)[:, None]
    digits = np.pad(integers.ravel() + _MAX_PACKED_INTEGER, (0, -integers.size % len(powers)))
    numbers = (digits.reshape(len(powers), -1) * powers).sum(0)
    unpacked = graph.Reshape(graph.Mod(graph.Div(numbers, powers), radix) - _MAX_PACKED_INTEGER, [-1])
    unpacked = graph.Reshape(graph.Slice(unpacked, [0], [integers.size]), integers.shape)
    return graph.Cast(unpacked, to=TensorProto.INT8)


def add_dequantized_weight(graph: GraphBuilder, weight: np.ndarray) -> Value:
    """Store `weight` quantized, and return it as floats."""
    integers, scales = add_quantized_weight(graph, weight, MAX_INT8)
    return graph.Cast(integers, to=FLOAT) * scales


def add_int8_embedding(graph: GraphBuilder, table: np.ndarray, ids: Any) -> Value:
    """Store `table` as int8, and return its rows at `ids` as floats."""
    integers, maxima = (graph.Cast(graph.Gather(array, ids), to=FLOAT) for array in quantize_rows(table))
    return integers * (maxima / float(MAX_INT8))


def add_int8_matmul(graph: GraphBuilder, inputs: Value, weight: np.ndarray) -> Value:
    """Return `inputs @ weight.T` as a matrix, multiplied in int8 with a scale for each input vector.

    A transformer's activations have a few outlier columns. Rotating blocks of columns of both operands by a
    Hadamard matrix preserves the product and halves the quantization error.
    """
    block_size, signs = math.gcd(weight.shape[1], _HADAMARD_BLOCK_SIZE), np.ones((1, 1), np.float32)
    while len(signs) < block_size:
        signs = np.block([[signs, signs], [signs, -signs]])
    rotation = signs / math.sqrt(block_size)
    weight = (weight.reshape(-1, block_size) @ rotation).reshape(weight.shape)
    integers, maxima = quantize_rows(weight, MAX_MATMUL_WEIGHT)
    rows = graph.Reshape(graph.Reshape(inputs, [-1, block_size]) @ rotation, [-1, weight.shape[1]])
    row_scales = graph.Max(graph.ReduceMax(graph.Abs(rows), [1], keepdims=0), 1e-6) / float(MAX_INT8)
    zero_point = np.uint8(128)
    rows = graph.QuantizeLinear(rows, row_scales, graph.Expand(zero_point, graph.Shape(row_scales)), axis=0)
    scales = graph.Cast(maxima[:, 0], to=FLOAT) / float(MAX_MATMUL_WEIGHT)
    product = graph.MatMulIntegerToFloat(rows, integers.T, 1.0, scales, zero_point, domain=ONNXRUNTIME_DOMAIN)
    return product * graph.Unsqueeze(row_scales, [1])
