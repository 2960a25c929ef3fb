"""Embeddings that share parameters during training, and are saved as a plain table."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.text_encoding import pad_sequences
from .tokenizer import SPECIAL_TOKENS

_NGRAM_LENGTHS = (3, 4, 5)
_MAX_NGRAMS = 20_000
_MAX_NGRAMS_PER_TOKEN = 20


class ComputedEmbeddings(nn.Module):
    """Replaces the embedding `table` during training, and adds `compute_vectors` to its rows."""

    def __init__(self, table: nn.Embedding) -> None:
        super().__init__()
        self.table = table

    def compute_vectors(self, token_ids: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, input_ids: Tensor) -> Tensor:
        if not input_ids.is_cpu:
            # The size of `unique`'s result would make the host wait for the device in every step.
            vectors = self.compute_vectors(input_ids.flatten()).unflatten(0, input_ids.shape)
            return self.table(input_ids) + vectors
        token_ids, inverse_indices = input_ids.unique(return_inverse=True)
        return functional.embedding(inverse_indices, self.table(token_ids) + self.compute_vectors(token_ids))


class NgramEmbeddings(ComputedEmbeddings):
    """Adds the embeddings of a token's character n-grams, so that a rare token learns from similar ones."""

    def __init__(self, table: nn.Embedding, tokens: Sequence[str]) -> None:
        super().__init__(table)
        token_ngrams = list(map(_extract_ngrams, tokens))
        counts = Counter(ngram for ngrams in token_ngrams for ngram in ngrams).most_common(_MAX_NGRAMS)
        ids = {ngram: index for index, (ngram, count) in enumerate(counts, 1) if count > 1}
        rows = [
            [ids[ngram] for ngram in ngrams if ngram in ids][:_MAX_NGRAMS_PER_TOKEN]
            for ngrams in token_ngrams
        ]
        self.ngram_ids = nn.Buffer(torch.from_numpy(pad_sequences(rows, 0)), persistent=False)
        self.ngram_embeddings = nn.Parameter(0.1 * torch.randn(len(ids) + 1, table.embedding_dim))

    def compute_vectors(self, token_ids: Tensor) -> Tensor:
        ngram_ids = self.ngram_ids[token_ids]
        weights = functional.normalize((ngram_ids > 0).float(), dim=1)
        return functional.embedding_bag(
            ngram_ids, self.ngram_embeddings, mode="sum", per_sample_weights=weights
        )


def _extract_ngrams(token: str) -> list[str]:
    if token in SPECIAL_TOKENS.values():
        return []
    return sorted({token[start : start + n] for n in _NGRAM_LENGTHS for start in range(len(token) - n + 1)})


def apply_pca(vectors: Tensor, component_count: int) -> Tensor:
    """Return `vectors` projected onto their first `component_count` principal axes, without centering."""
    return vectors @ torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -component_count:]


@torch.no_grad()
def fold_embeddings(model: nn.Module) -> None:
    """Replace the model's `ComputedEmbeddings`, if it has them, with the equivalent plain table."""
    if isinstance(computed := model.embeddings, ComputedEmbeddings):
        weight = computed.table.weight
        weight.copy_(computed.eval()(torch.arange(len(weight), device=weight.device)))
        model.embeddings = computed.table.requires_grad_()
