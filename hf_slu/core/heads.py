# SPDX-License-Identifier: Apache-2.0
"""The intent, domain and slot heads, which both model families share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration_slu import SluConfig
from .crf import BioCRF, is_inside_tag
from .text_encoding import IGNORE_INDEX, NO_WORD


class EncoderOutput(NamedTuple):
    """The input of the heads. A time step is a token, or a word if the encoder pools subwords."""

    states: Tensor  # (batch_size, step_count, hidden_size)
    attention_mask: Tensor  # (batch_size, step_count)
    first_pieces: Tensor | None  # (batch_size, word_count): each word's step; None if each step is a word


class Logits(NamedTuple):
    intent: Tensor  # (batch_size, intent_count)
    domain: Tensor  # (batch_size, domain_count)
    slot: Tensor  # (batch_size, word_count, tag_count)
    word_mask: Tensor  # (batch_size, word_count)


def append_none_logit(logits: Tensor) -> Tensor:
    """Append a "none" class with a constant logit of 0, so that all real classes can have low scores."""
    return torch.cat([logits, logits.new_zeros(logits.size(0), 1)], 1)


def _build_classifier(input_size: int, class_count: int, dropout: float, config: SluConfig) -> nn.Sequential:
    layers: list[nn.Module] = [nn.Dropout(dropout)]
    for _ in range(config.head_layers):
        layers += [nn.Linear(input_size, config.head_size), nn.GELU(), nn.Dropout(dropout)]
        input_size = config.head_size
    return nn.Sequential(*layers, nn.Linear(input_size, class_count))


class UnitNorm(nn.Module):
    """Scales each vector to a length of 1."""

    def forward(self, vectors: Tensor) -> Tensor:
        return functional.normalize(vectors, dim=-1)


def _build_intent_head(input_size: int, config: SluConfig) -> nn.Sequential:
    if config.intent_head == "classifier":
        return _build_classifier(input_size, len(config.intents), config.intent_dropout, config)
    if config.intent_head != "prototypes":
        raise ValueError(f"`intent_head` must be 'classifier' or 'prototypes', got {config.intent_head!r}")
    # A whitening projection, and then the scaled cosine to each intent's prototype.
    return nn.Sequential(
        nn.Linear(input_size, input_size), UnitNorm(), nn.Linear(input_size, len(config.intents))
    )


class SharedTokenTagger(nn.Module):
    """Computes slot logits where several words share a token, with a bias towards continuing a slot."""

    # Which words at these distances share its token encodes a word's position within the token.
    _DISTANCES = (1, 2, 3, -1)

    def __init__(self, input_size: int) -> None:
        super().__init__()
        # Position embeddings. The attribute name is a stored weight name.
        self.places = nn.Parameter(torch.zeros(len(self._DISTANCES), input_size))

    def reset_parameters(self) -> None:
        nn.init.zeros_(self.places)

    def forward(self, word_states: Tensor, first_pieces: Tensor, classifier: nn.Module) -> Tensor:
        position = torch.arange(first_pieces.size(1), device=word_states.device)
        padded = functional.pad(first_pieces, (3, 1), value=IGNORE_INDEX)
        neighbors = torch.stack([padded[:, position + 3 - distance] for distance in self._DISTANCES], 2)
        is_shared = (neighbors == first_pieces.unsqueeze(2)) & (neighbors >= 0)
        scores = classifier(word_states + is_shared.to(word_states.dtype) @ self.places).float()
        tag = torch.arange(scores.size(2), device=word_states.device)
        # After a token's first word, the I-x logit is at least the B-x logit.
        is_continuation = is_shared[:, :, :1] & is_inside_tag(tag)
        return torch.where(is_continuation, torch.maximum(scores, scores.roll(1, 2)), scores)


class JointHeads(nn.Module):
    """The intent, domain and slot classifiers and the CRF, on encoder states of size `input_size`."""

    def __init__(self, input_size: int, config: SluConfig) -> None:
        super().__init__()
        if config.pooling not in ("mean", "max"):
            raise ValueError(f"`pooling` must be 'mean' or 'max', got {config.pooling!r}")
        self.input_size, self.config = input_size, config
        intent_count, domain_count, dropout = len(config.intents), len(config.domains), config.intent_dropout
        self.intent = _build_intent_head(input_size, config)
        self.domain = _build_classifier(input_size, domain_count, dropout, config) if domain_count else None
        self.slot = _build_classifier(input_size, config.num_tags, config.slot_dropout, config)
        self.shared_pieces = SharedTokenTagger(input_size) if config.words_share_pieces else None
        self.tags_of_intent = (
            nn.Linear(intent_count, config.num_tags, bias=False) if config.intent_guides_slots else None
        )
        self.crf = BioCRF(config.num_tags)

    def forward(self, states: Tensor, attention_mask: Tensor, first_pieces: Tensor | None) -> Logits:
        if first_pieces is None:
            first_pieces = (attention_mask.cumsum(1) - 1).masked_fill(attention_mask == 0, NO_WORD)
        pooled = self.pool_states(states, attention_mask)
        intent = self.intent(pooled).float()
        domain = intent[:, :0] if self.domain is None else self.domain(pooled).float()
        word_states = states.gather(1, first_pieces.clamp(min=0).unsqueeze(2).expand(-1, -1, states.size(2)))
        if self.shared_pieces is None:
            slot = self.slot(word_states).float()
        else:
            slot = self.shared_pieces(word_states, first_pieces, self.slot)
        if self.tags_of_intent is not None:
            slot = slot + self.tags_of_intent(intent.detach().softmax(1).to(states.dtype)).unsqueeze(1)
        # The CRF requires non-empty sequences, so a text without words gets one dummy position.
        is_first = torch.arange(first_pieces.size(1), device=first_pieces.device) == 0
        return Logits(intent, domain, slot, (first_pieces >= 0) | is_first)

    def pool_states(self, states: Tensor, attention_mask: Tensor) -> Tensor:
        """Return the (batch_size, input_size) input of the intent and domain heads."""
        padding = (attention_mask == 0).unsqueeze(2)
        if self.config.pooling == "max":
            return states.masked_fill(padding, -1e4).amax(1)
        return states.masked_fill(padding, 0.0).sum(1) / attention_mask.sum(1, keepdim=True)

    def compute_loss(
        self, logits: Logits, intents: Tensor, domains: Tensor | None, tags: Tensor | None
    ) -> Tensor:
        """Return the mean loss per example. A label of -100 is ignored, as are tags that start with it."""
        loss = self.config.intent_loss_weight * self._compute_class_loss(logits.intent, intents)
        if self.domain is not None and domains is not None:
            loss = loss + self.config.domain_loss_weight * self._compute_class_loss(logits.domain, domains)
        if tags is not None:
            with torch.autocast(tags.device.type, enabled=False):
                likelihood = self.crf.compute_log_likelihood(logits.slot, tags.clamp(min=0), logits.word_mask)
            loss = loss - (likelihood * (tags[:, 0] != IGNORE_INDEX)).sum()
        return loss / len(intents)

    def compute_class_scores(self, logits: Logits) -> tuple[Tensor, Tensor]:
        """Return the calibrated intent and domain probabilities."""
        return (
            append_none_logit(logits.intent / self.config.temperature).softmax(1)[:, :-1],
            append_none_logit(logits.domain / self.config.temperature).softmax(1)[:, :-1],
        )

    def decode(self, logits: Logits) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Return a `Backend`'s outputs: intent scores, domain scores, tags and tag scores."""
        return *self.compute_class_scores(logits), *self.crf.decode_with_scores(logits.slot, logits.word_mask)

    def _compute_class_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        smoothing = self.config.label_smoothing
        return functional.cross_entropy(
            append_none_logit(logits), labels, reduction="sum", label_smoothing=smoothing
        )
