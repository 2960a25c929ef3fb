# SPDX-License-Identifier: Apache-2.0
"""The language model that initializes a BiLSTM. Several languages can share it, as in Wada et al. (2019)."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_slu import VersionedConfig
from .modeling_bilstm import BidirectionalLSTM
from .modeling_slu import SluPreTrainedModel
from .version import LANGUAGE_MODEL

# The tokenizer's first ids. `<s>` starts the forward direction, and `</s>` the backward one.
PAD_ID, UNK_ID, BOS_ID, EOS_ID = range(4)
# The first embedding rows are shared by all languages. Each language has a separate `<unk>` row, so the
# shared one is reused as the end-of-sentence target of both directions.
_SHARED_ROW_COUNT, _STOP_ROW = 4, UNK_ID
_SOFTMAX_CHUNK_SIZE = 256


class LstmLanguageModelConfig(VersionedConfig):
    """The config of `LstmLanguageModel`. The layer sizes and `dropout` are as in `BiLSTMNNLUConfig`.

    Args:
        languages: The language tags, in the order of `language_ids`.
        language_sizes: The number of embedding rows of each language.
        softmax_samples: The expected number of negative samples of the sampled softmax in training.
    """

    model_type = LANGUAGE_MODEL

    languages: list[str] = field(default_factory=list)
    language_sizes: list[int] = field(default_factory=list)
    vocab_size: int = 4000
    embedding_size: int = 128
    hidden_size: int = 192
    num_hidden_layers: int = 1
    dropout: float | int = 0.2
    softmax_samples: int = 512
    pad_token_id: int = PAD_ID
    bos_token_id: int = BOS_ID
    eos_token_id: int = EOS_ID


@dataclass
class LanguageModelOutput(ModelOutput):
    loss: Tensor | None = None
    forward_states: Tensor | None = None  # (batch_size, token_count, hidden_size)
    backward_states: Tensor | None = None
    # (batch_size, token_count - 1): the negative log-likelihood of each token, given the preceding tokens
    forward_losses: Tensor | None = None
    # (batch_size, token_count - 1): the same, given the following tokens
    backward_losses: Tensor | None = None


class LstmLanguageModel(SluPreTrainedModel):
    """A forward and a backward LSTM that predict the next token.

    Each language has separate embeddings for the tokens that it uses, tied to its output layer. The LSTMs,
    the start embeddings and the end-of-sentence vector are shared.

    Args:
        config: The languages and the layer sizes.
    """

    config_class = LstmLanguageModelConfig

    def __init__(self, config: LstmLanguageModelConfig) -> None:
        super().__init__(config)
        row_count = _SHARED_ROW_COUNT + sum(config.language_sizes)
        self.embeddings = nn.Embedding(row_count, config.embedding_size)
        self.output_bias = nn.Parameter(torch.zeros(row_count))
        self.dropout = nn.Dropout(config.dropout)
        self.lstm = BidirectionalLSTM(
            config.embedding_size, config.hidden_size, config.num_hidden_layers, config.dropout
        )
        self.projections = nn.ModuleList(nn.Linear(config.hidden_size, config.embedding_size) for _ in "fb")
        # For each language and token: its corpus count, and its embedding row.
        for name in ("counts", "rows"):
            self.register_buffer(name, torch.zeros(len(config.languages), config.vocab_size).long())
        self.post_init()

    @classmethod
    def from_counts(cls, counts: Tensor, **settings: Any) -> "LstmLanguageModel":
        """Return an untrained model for a corpus.

        Args:
            counts: (language_count, vocab_size); the corpus count of each token.
            **settings: Arguments of `LstmLanguageModelConfig`.
        """
        is_local = _find_local_tokens(counts)
        config = cls.config_class(
            vocab_size=counts.size(1), language_sizes=is_local.sum(1).tolist(), **settings
        )
        model = cls(config)
        row_indices = _SHARED_ROW_COUNT - 1 + is_local.flatten().cumsum(0).view_as(is_local)
        model.rows = torch.where(is_local, row_indices, row_indices[:, UNK_ID, None])
        model.rows[:, [PAD_ID, BOS_ID, EOS_ID]] = torch.tensor([PAD_ID, BOS_ID, EOS_ID])
        model.counts = counts
        # A bias of log unigram frequencies leaves the embeddings to model only the context.
        frequencies = (counts + 1) / counts.sum(1, keepdim=True)
        model.output_bias.data[_STOP_ROW] = frequencies[:, EOS_ID].mean().log()
        model.output_bias.data[_SHARED_ROW_COUNT:] = frequencies[is_local].log()
        return model

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight, std=0.1)
        elif isinstance(module, nn.Linear | nn.LSTM):
            module.reset_parameters()

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        language_ids: Tensor | None = None,
        first_pieces: Tensor | None = None,
    ) -> LanguageModelOutput:
        """Compute the states and losses of both directions. Training on a CPU uses a sampled softmax.

        Args:
            input_ids: (batch_size, token_count).
            attention_mask: (batch_size, token_count); 0 marks padding.
            language_ids: (batch_size,); indices into `config.languages`. Optional with one language.
            first_pieces: Unused; accepted because the tokenizer returns it.
        """
        if attention_mask is None:
            attention_mask = torch.ones_like(input_ids)
        if language_ids is None:
            if len(self.config.languages) > 1:
                raise ValueError(f"`language_ids` is required: each text's index in {self.config.languages}")
            language_ids = input_ids.new_zeros(len(input_ids))
        rows = self.rows[language_ids[:, None], input_ids]
        forwards, backwards = self.lstm(self.dropout(self.embeddings(rows)), attention_mask)
        # (2, batch_size, token_count - 1, embedding_size)
        contexts = enumerate([forwards[:, :-1], backwards[:, 1:]])
        queries = torch.stack([self.projections[index](self.dropout(states)) for index, states in contexts])
        targets = torch.stack([rows[:, 1:], rows[:, :-1]])
        targets = targets.masked_fill(targets < _SHARED_ROW_COUNT, _STOP_ROW)
        is_token = attention_mask[:, 1:].bool().expand_as(targets)
        if targets.is_cpu:
            losses = torch.zeros_like(targets, dtype=torch.float)
            for language in language_ids.unique().tolist():
                selected = is_token & (language_ids == language)[:, None]
                losses[selected] = self._compute_losses(queries[selected], targets[selected], language)
        else:
            losses = self._compute_dense_losses(queries, targets, language_ids) * is_token
        return LanguageModelOutput(losses.sum() / is_token.sum(), forwards, backwards, losses[0], losses[1])

    def _compute_dense_losses(self, queries: Tensor, targets: Tensor, language_ids: Tensor) -> Tensor:
        """Return exact losses with static shapes, so that a GPU never synchronizes with the host."""
        rows = self.rows.masked_fill(self.rows < _SHARED_ROW_COUNT, _STOP_ROW)
        bias = self.output_bias.new_full((len(rows), len(self.output_bias)), -torch.inf)
        bias = bias.scatter(1, rows, 0.0) + self.output_bias
        # The embeddings may be computed, and then have no `weight`.
        weight = self.embeddings(torch.arange(len(self.output_bias), device=queries.device))
        logits = functional.linear(queries, weight) + bias[language_ids, None]
        losses = functional.cross_entropy(logits.flatten(0, 2), targets.flatten(), reduction="none")
        return losses.view_as(targets)

    def _compute_losses(self, queries: Tensor, targets: Tensor, language: int) -> Tensor:
        probabilities = self._compute_sampling_probabilities(language)
        probabilities[targets] = 1.0
        is_sampled = torch.rand_like(probabilities) < probabilities if self.training else probabilities
        candidates = is_sampled.nonzero()[:, 0]
        # Subtracting the log inclusion probability corrects the logits for the sampling.
        bias = self.output_bias[candidates] - probabilities[candidates].log()
        weight, labels = self.embeddings(candidates), torch.searchsorted(candidates, targets)
        logits = (functional.linear(chunk, weight, bias) for chunk in queries.split(_SOFTMAX_CHUNK_SIZE))
        chunks = zip(logits, labels.split(_SOFTMAX_CHUNK_SIZE), strict=True)
        return torch.cat([functional.cross_entropy(*chunk, reduction="none") for chunk in chunks])

    def _compute_sampling_probabilities(self, language: int) -> Tensor:
        """Return the probability that each embedding row is included in the softmax of `language`."""
        is_local = _find_local_tokens(self.counts[language])
        weights = (self.counts[language][is_local] + 1) ** 0.5
        probabilities = torch.zeros_like(self.output_bias, dtype=torch.float)
        sampled = (self.config.softmax_samples * weights / weights.sum()).clamp(max=1)
        probabilities[self.rows[language][is_local]] = sampled if self.training else 1.0
        probabilities[_STOP_ROW] = 1.0
        return probabilities

    @torch.no_grad()
    def merge_embeddings(self, languages: list[int]) -> Tensor:
        """Average each token's embeddings over `languages`, weighted by its frequency in each.

        Args:
            languages: Indices into `config.languages`.

        Returns:
            (vocab_size, embedding_size). A token that none of the languages uses gets the `<unk>` embedding.
        """
        counts = self.counts[languages]
        weights = counts / counts.sum(1, keepdim=True)
        weights = weights + (weights.sum(0) == 0)
        return (self.embeddings(self.rows[languages]) * (weights / weights.sum(0)).unsqueeze(2)).sum(0)


def _find_local_tokens(counts: Tensor) -> Tensor:
    """Return a mask of the tokens that have a language-specific embedding row."""
    is_local = counts > 0
    is_local[..., [PAD_ID, BOS_ID, EOS_ID]] = False
    is_local[..., UNK_ID] = True
    return is_local
