# SPDX-License-Identifier: Apache-2.0
"""The device family: the shared heads on embeddings and a BiLSTM."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .configuration_slu import BiLSTMNNLUConfig
from .heads import EncoderOutput, JointHeads
from .modeling_slu import SluModel
from .text_encoding import NO_WORD


class BidirectionalLSTM(nn.Module):
    """Independent forward and backward LSTM stacks, as a language model requires.

    Both process padding last, so it cannot affect a real token and sequences need no packing.
    """

    def __init__(self, input_size: int, hidden_size: int, layer_count: int, dropout: float) -> None:
        super().__init__()
        dropout = dropout if layer_count > 1 else 0.0
        self.forwards, self.backwards = (
            nn.LSTM(input_size, hidden_size, layer_count, batch_first=True, dropout=dropout) for _ in range(2)
        )

    def forward(self, embeddings: Tensor, attention_mask: Tensor) -> tuple[Tensor, Tensor]:
        """Return each direction's states, (batch_size, token_count, hidden_size), in text order."""
        position = torch.arange(embeddings.size(1), device=embeddings.device)
        last = attention_mask.sum(1, keepdim=True) - 1
        reversed_indices = torch.where(position <= last, last - position, position).unsqueeze(2)

        def invert_order(sequences: Tensor) -> Tensor:
            return sequences.gather(1, reversed_indices.expand(-1, -1, sequences.size(2)))

        # Most CPUs have no LSTM kernel for the half precision that autocast would choose.
        with torch.autocast("cpu", enabled=False):
            embeddings = embeddings.to(self.forwards.weight_hh_l0.dtype)
            return self.forwards(embeddings)[0], invert_order(self.backwards(invert_order(embeddings))[0])


def pool_word_embeddings(
    embeddings: Tensor, attention_mask: Tensor, first_pieces: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Average each word's subword embeddings. `<s>` and `</s>` keep their own time steps.

    Args:
        embeddings: (batch_size, token_count, embedding_size).
        attention_mask: (batch_size, token_count); 0 marks padding.
        first_pieces: (batch_size, word_count); the index of each word's first token, padded with -1.

    Returns:
        The embeddings, attention mask and word start indices of the word-level sequence.
    """
    is_word = first_pieces != NO_WORD
    last_token, word_count = attention_mask.sum(1, keepdim=True) - 1, is_word.sum(1, keepdim=True)
    boundaries = functional.pad(functional.pad(first_pieces, (1, 0)), (0, 2), value=NO_WORD)
    position = torch.arange(boundaries.size(1), device=boundaries.device)
    is_padding = position > word_count + 1
    boundaries = torch.where(boundaries == NO_WORD, last_token + is_padding.long(), boundaries).unsqueeze(2)
    sums = functional.pad(embeddings.float().cumsum(1), (0, 0, 1, 0))
    sums = sums.gather(1, boundaries.expand(-1, -1, embeddings.size(2)))
    means = (sums[:, 1:] - sums[:, :-1]) / (boundaries[:, 1:] - boundaries[:, :-1]).clamp(min=1)
    return (
        means.to(embeddings.dtype),
        (~is_padding[:, :-1]).long(),
        torch.where(is_word, position[1:-2], NO_WORD),
    )


class BiLSTMNNLU(SluModel):
    """Token embeddings and a BiLSTM with intent, domain and slot heads.

    Args:
        config: The labels, the head settings and the layer sizes.
    """

    config_class = BiLSTMNNLUConfig

    def __init__(self, config: BiLSTMNNLUConfig) -> None:
        super().__init__(config)
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.lstm = BidirectionalLSTM(
            config.embedding_size, config.hidden_size, config.num_hidden_layers, config.dropout
        )
        self.heads = JointHeads(2 * config.hidden_size, config)
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            nn.init.normal_(module.weight, std=0.1)
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings

    def encode(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        first_pieces: Tensor | None = None,
        hidden_states: list[Tensor] | None = None,
    ) -> EncoderOutput:
        embeddings = self.embeddings(input_ids)
        if self.config.reads_words and first_pieces is not None:
            embeddings, attention_mask, first_pieces = pool_word_embeddings(
                embeddings, attention_mask, first_pieces
            )
        embeddings = self.dropout(embeddings)
        if self.training and self.config.piece_dropout:
            # Dropping whole embeddings trains the model to tag out-of-vocabulary words from their context.
            embeddings = embeddings * (torch.rand_like(embeddings[..., :1]) >= self.config.piece_dropout)
        states = torch.cat(self.lstm(embeddings, attention_mask), 2)
        if hidden_states is not None:
            hidden_states += [embeddings, states]
        return EncoderOutput(states, attention_mask, first_pieces)
