"""An intent head that is computed from examples: the cosine to each intent's mean encoder state.

A random head discards much of what a sentence encoder knows, and a few examples cannot teach it again. The
states are first whitened by their covariance within the intents, which discounts the directions in which one
intent's examples differ. An utterance that is unlike every intent then has a low cosine to all of them.
"""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..core.predictor import batch_by_length

# An intent's logit is `_LOGIT_SCALE * (cosine - _NONE_COSINE)`, until calibration adjusts both.
_LOGIT_SCALE, _NONE_COSINE = 15.0, 0.3
# The multiple of the mean eigenvalue that is added to each. Few examples underestimate the small ones.
_SHRINKAGE = 1.5
_MAX_NAME_LENGTH = 60


def split_label_name(name: str) -> str:
    """Return a label as words: "card arrival" for "card_arrival" or "CardArrival"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_./:#-]+", " ", name).strip().lower()[:_MAX_NAME_LENGTH]


def initialize_prototype_head(head: Any, is_trained: bool) -> None:
    """Give all intents one bias, the calibrated one if `is_trained`, and freeze it and the whitening."""
    projection, _, classifier = head
    classifier.bias.data.fill_(classifier.bias[0].item() if is_trained else -_LOGIT_SCALE * _NONE_COSINE)
    classifier.bias.requires_grad_(False)
    projection.requires_grad_(False)


@torch.no_grad()
def fit_prototypes(model: Any, tokenizer: Any, examples: Sequence[tuple[str, str]]) -> None:
    """Set the weights of a prototype head. Each intent's name counts as one more example of it.

    Args:
        model: A model whose `intent_head` is "prototypes".
        tokenizer: Its tokenizer.
        examples: (text, intent) pairs. An intent without any keeps its prototype, and then the whitening is
            kept too.
    """
    intents = sorted({intent for _, intent in examples})
    texts, names = zip(*examples, *((split_label_name(name) or name, name) for name in intents), strict=True)
    positions = {intent: position for position, intent in enumerate(intents)}
    states = compute_pooled_states(model, tokenizer, texts)
    labels = torch.tensor([positions[name] for name in names])
    projection, _, classifier = model.heads.intent
    if len(intents) == len(model.config.intents):
        whitening = _compute_whitening(functional.normalize(states - states.mean(0)), labels)
        projection.weight.copy_(whitening)
        projection.bias.copy_(-whitening @ states.mean(0))
    projected = functional.normalize(projection(states.to(projection.weight)).float().cpu())
    rows = [model.config.label2id[intent] for intent in intents]
    prototypes = functional.normalize(_compute_means(projected, labels))
    classifier.weight[rows] = _LOGIT_SCALE * prototypes.to(classifier.weight)


def compute_pooled_states(model: Any, tokenizer: Any, texts: Sequence[str]) -> Tensor:
    """Return the intent head's input for each of `texts`, on the CPU."""
    predictor, states = model.create_predictor(tokenizer), torch.empty(len(texts), model.heads.input_size)
    encoded = predictor.text_encoder.encode(texts, truncation=True)
    for indices in batch_by_length(encoded, predictor.batch_tokens):
        output = model.encode_batch(predictor.text_encoder.make_batch([encoded[index] for index in indices]))
        states[indices] = model.heads.pool_states(output.states, output.attention_mask).float().cpu()
    return states


def _compute_means(vectors: Tensor, labels: Tensor) -> Tensor:
    counts = labels.bincount()
    return vectors.new_zeros(len(counts), vectors.size(1)).index_add_(0, labels, vectors) / counts[:, None]


def _compute_whitening(vectors: Tensor, labels: Tensor) -> Tensor:
    """Return the inverse square root of the shrunk covariance within classes, with eigenvalues up to 1."""
    residuals = vectors - _compute_means(vectors, labels)[labels]
    eigenvalues, eigenvectors = torch.linalg.eigh(residuals.T @ residuals)
    scales = (1 + eigenvalues / (_SHRINKAGE * eigenvalues.mean() + 1e-9)).rsqrt()
    return eigenvectors * scales @ eigenvectors.T
