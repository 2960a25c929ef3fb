"""Product quantization of a BiLSTM's embedding table: one byte per token for each group of columns."""

import copy

import numpy as np
import torch

from ..core.errors import InputError
from ..core.modeling_bilstm import BiLSTMNNLU
from .builder import INT64, GraphBuilder, Value
from .quantization import to_numpy

_CODEBOOK_SIZE = 256
_KMEANS_ITERATION_COUNT = 15


def _find_distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the index of the first occurrence of each distinct row, and each row's index among those."""
    # np.unique is much faster on opaque elements than along an axis.
    rows = np.ascontiguousarray(matrix).view(f"V{matrix[0].nbytes}")[:, 0]
    return np.unique(rows, return_index=True, return_inverse=True)[1:]


def _find_rotation(table: np.ndarray, weights: np.ndarray, code_count: int) -> np.ndarray:
    """Return an orthogonal matrix that decorrelates the column groups and balances their variances."""
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(table.T, aweights=weights)))
    log_variances = np.log(variances.clip(min=1e-12))
    # Each round gives the largest remaining principal axis to the group with the smallest determinant.
    groups = np.empty((code_count, 0), int)
    for indices in np.arange(len(axes))[::-1].reshape(-1, code_count):
        groups = np.column_stack([groups[log_variances[groups].sum(1).argsort()], indices])
    # Mixing within a group preserves its k-means error, and evens out the columns for weight quantization.
    angles = 2 * np.pi * np.outer(*[np.arange(groups.shape[1])] * 2) / groups.shape[1]
    hartley_matrix = (np.cos(angles) + np.sin(angles)) / np.sqrt(len(angles))
    return (axes[:, groups] @ hartley_matrix).reshape(axes.shape).astype(np.float32)


def _cluster_vectors(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Replace each vector by its centroid, by weighted k-means from the first distinct vectors."""
    centroids = vectors[np.sort(_find_distinct_rows(vectors)[0])[:_CODEBOOK_SIZE]]
    # The column of ones adds a centroid's norm term in the product, and sums the weights below.
    extended = np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)
    for _ in range(_KMEANS_ITERATION_COUNT):
        codes = (extended @ np.vstack([centroids.T, -0.5 * (centroids**2).sum(1)])).argmax(1)
        sums = np.stack([np.bincount(codes, weights * column, len(centroids)) for column in extended.T], 1)
        np.divide(sums[:, :-1], sums[:, -1:], out=centroids, where=sums[:, -1:] > 0)
    return centroids[codes]


def quantize_embeddings(table: np.ndarray, code_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rotate and product-quantize an embedding table, deterministically. A quantized table is kept exactly.

    Args:
        table: (vocab_size, embedding_size), in order of decreasing frequency. Earlier rows weigh more.
        code_count: The number of equal, contiguous column groups.

    Returns:
        An approximation of `table @ rotation` with at most 256 distinct vectors per group, and `rotation`.
    """
    if code_count < 1 or table.shape[1] % code_count:
        raise InputError(
            f"`embedding_code_count` {code_count} does not divide `embedding_size` {table.shape[1]}"
        )
    if all(len(_find_distinct_rows(group)[0]) <= _CODEBOOK_SIZE for group in np.hsplit(table, code_count)):
        return table, np.eye(table.shape[1], dtype=np.float32)
    weights = (np.arange(len(table)) + 100) ** -0.5
    rotation = _find_rotation(table, weights, code_count)
    groups = np.hsplit(table @ rotation, code_count)
    return np.hstack([_cluster_vectors(group, weights) for group in groups]), rotation


def replace_embeddings(model: BiLSTMNNLU, table: np.ndarray) -> BiLSTMNNLU:
    """Return a copy of `model` with `table` product-quantized. The LSTM's weights absorb the rotation."""
    table, rotation = quantize_embeddings(table, model.config.embedding_code_count)
    model = copy.deepcopy(model)
    model.embeddings.weight.data.copy_(torch.from_numpy(table))
    for lstm in (model.lstm.forwards, model.lstm.backwards):
        lstm.weight_ih_l0.data.copy_(torch.from_numpy(to_numpy(lstm.weight_ih_l0) @ rotation))
    return model


def add_product_quantized_table(graph: GraphBuilder, table: np.ndarray, code_count: int) -> Value:
    """Store a product-quantized `table` as one-byte codes and codebooks, and return it decoded."""
    codes = np.empty((len(table), code_count), np.uint8)
    # Unused entries are stored too, so that the size does not depend on the weights.
    codebooks = np.zeros((code_count, _CODEBOOK_SIZE, table.shape[1] // code_count), table.dtype)
    for index, group in enumerate(np.hsplit(table, code_count)):
        first_rows, codes[:, index] = _find_distinct_rows(group)
        codebooks[index, : len(first_rows)] = group[first_rows]
    indices = graph.Cast(codes, to=INT64) + graph.Range(0, code_count, 1) * _CODEBOOK_SIZE
    return graph.Flatten(graph.Gather(np.concatenate(codebooks), indices))
