"""Embeddings that are a learned function of a multilingual encoder's frozen token features.

No token has a vector of its own, so what training teaches about one token transfers to every token with
similar features, in any language. The function's values are saved as a plain table.
"""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..file_utils import get_cache_directory
from ..loading import compute_cache_key
from ..transforms.lexicon.word_embeddings import embed_sequences, get_cached_vectors, load_encoder
from .composed_embeddings import ComputedEmbeddings, apply_pca
from .encoder_vocabulary import EncoderVocabulary
from .tokenizer import SPECIAL_TOKENS

_COMPONENT_COUNT = 192
_MIN_TOKENS_PER_SCRIPT = 1000
_HIDDEN_SIZE = 384
_FEATURE_DROPOUT = 0.1
# Scaling a layer's input down and its weights up leaves its output unchanged, and slows its learning.
_LEARNING_RATE_SCALE = 0.3


class EncoderEmbeddings(ComputedEmbeddings):
    """A linear map plus a perceptron over frozen features.

    Args:
        table: The table to replace. It is frozen.
        features: (row_count, feature_count); the features of each row of `table`.
        is_pretrained: Whether to start from the vectors in `table`, instead of discarding them.
    """

    def __init__(self, table: nn.Embedding, features: Tensor, is_pretrained: bool = False) -> None:
        super().__init__(table.requires_grad_(False))
        self.features = nn.Buffer(features, persistent=False)
        self.linear = nn.Linear(features.size(1), table.embedding_dim)
        self.hidden = nn.Linear(features.size(1), _HIDDEN_SIZE)
        self.output = nn.Linear(_HIDDEN_SIZE, table.embedding_dim)
        for layer in (self.linear, self.hidden, self.output):
            layer.weight.data /= _LEARNING_RATE_SCALE
        for weight in (
            (*self.linear.parameters(), *self.output.parameters()) if is_pretrained else (table.weight,)
        ):
            nn.init.zeros_(weight)

    def compute_vectors(self, token_ids: Tensor) -> Tensor:
        features = functional.dropout(self.features[token_ids], _FEATURE_DROPOUT, self.training)
        features *= _LEARNING_RATE_SCALE
        return self.linear(features) + self.output(
            _LEARNING_RATE_SCALE * functional.gelu(self.hidden(features))
        )


def compute_token_features(vocabulary: EncoderVocabulary, tokenizer: Any) -> Tensor:
    """Return the (token_count, feature_count) features of the tokens of `tokenizer`.

    They are the principal components of the encoder's output for the token alone and of its input embedding,
    and an indicator for each special token.
    """
    special_count = len(SPECIAL_TOKENS)
    tokens = tokenizer.convert_ids_to_tokens(range(special_count, len(tokenizer)))
    vectors = torch.from_numpy(_get_token_vectors(vocabulary, tokens))
    # The mean of a script's tokens identifies the language and not the meaning, so it is subtracted.
    scripts = np.array([unicodedata.name(token[-1], "").partition(" ")[0] for token in tokens])
    names, counts = np.unique(scripts, return_counts=True)
    vectors -= vectors.mean(0)
    for name in names[counts >= _MIN_TOKENS_PER_SCRIPT]:
        is_member = torch.from_numpy(scripts == name)
        vectors[is_member] -= vectors[is_member].mean(0)
    blocks = []
    for block in vectors.chunk(2, dim=1):
        components = apply_pca(block, _COMPONENT_COUNT)
        # Full whitening would amplify noise, and none would let a few components dominate.
        components /= components.std(0).sqrt().clamp(min=1e-3)
        blocks.append(components / components.std())
    features = torch.cat(blocks, 1)
    return torch.block_diag(torch.eye(special_count) * features.size(1) ** 0.5, features)


def _get_token_vectors(vocabulary: EncoderVocabulary, tokens: Sequence[str]) -> np.ndarray:
    """Return each token's unit output vector and unit input vector, side by side."""
    name = vocabulary.name_or_path

    def embed_tokens(missing: list[str]) -> np.ndarray:
        encoder, input_ids = load_encoder(name), list(map(vocabulary.encode_token, missing))
        table = encoder.get_input_embeddings().weight.detach().cpu()
        inputs = torch.stack([table[ids[1:-1]].sum(0) for ids in input_ids])
        inputs = functional.pad(inputs, (0, encoder.config.hidden_size - inputs.size(1)))
        return np.hstack([embed_sequences(encoder, input_ids), functional.normalize(inputs).half().numpy()])

    path = get_cache_directory("token_features") / f"{compute_cache_key(name)}.npz"
    return get_cached_vectors(path, tokens, embed_tokens)
