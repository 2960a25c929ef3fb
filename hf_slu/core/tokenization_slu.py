# SPDX-License-Identifier: Apache-2.0
"""The transformers tokenizer of every model, whose output is the model's input."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from transformers import BatchEncoding, PreTrainedTokenizerFast
from transformers.utils import to_py_obj

from .text_encoding import IGNORE_INDEX, NO_WORD, TextEncoder, pad_sequences

# The inputs that have one entry per word, and their padding values.
_WORD_LEVEL_PADDING = {"first_pieces": NO_WORD, "tag_ids": IGNORE_INDEX}
_UNLIMITED_LENGTH = 1 << 30


class SluTokenizer(PreTrainedTokenizerFast):
    """A tokenizer that also returns and pads `first_pieces`, the index of each word's first token.

    The indices count from the first token that is not padding. They are omitted, so that the model raises,
    for input that `predict` has no equivalent of: text pairs, pre-split words, overflowing tokens, left
    truncation, special tokens in the text and `add_special_tokens=False`.
    """

    # With an `__init__`, transformers would rebuild the backend on load, without the word pre-tokenizer.
    _auto_class = "AutoTokenizer"

    def __call__(self, text: Any = None, *args: Any, **kwargs: Any) -> BatchEncoding:
        encoding = super().__call__(text, *args, **kwargs)
        unsupported = ("text_pair", "is_split_into_words", "return_overflowing_tokens")
        if text is None or any(args) or any(map(kwargs.get, unsupported)):
            return encoding
        texts, rows = [text] if isinstance(text, str) else text, []
        encoder = TextEncoder(self.backend_tokenizer, _UNLIMITED_LENGTH)
        if not kwargs.get("add_special_tokens", True) or not all(isinstance(each, str) for each in texts):
            return encoding
        for encoded, tokens in zip(encoder.encode(texts), encoding.encodings, strict=True):
            ids = [id for id, sequence in zip(tokens.ids, tokens.sequence_ids, strict=True) if sequence == 0]
            limit = encoder.prefix_length + len(ids)
            if ids != encoded.input_ids[encoder.prefix_length : limit]:
                return encoding
            rows.append([first for first in encoded.first_pieces if first < limit] or [NO_WORD])
        return _add_word_level_inputs(encoding, {"first_pieces": rows}, kwargs.get("padding", False))

    def pad(self, encoded_inputs: Any, padding: Any = True, *args: Any, **kwargs: Any) -> BatchEncoding:
        """Pad as the parent class does, including the word-level inputs `first_pieces` and `tag_ids`."""
        if not isinstance(encoded_inputs, Mapping):
            encoded_inputs = {key: [example[key] for example in encoded_inputs] for key in encoded_inputs[0]}
        inputs = dict(encoded_inputs)
        columns = {key: to_py_obj(inputs.pop(key)) for key in _WORD_LEVEL_PADDING if key in inputs}
        columns = {key: rows if np.ndim(rows[0]) else [rows] for key, rows in columns.items()}
        return _add_word_level_inputs(super().pad(inputs, padding, *args, **kwargs), columns, padding)


def _add_word_level_inputs(
    encoding: BatchEncoding, columns: dict[str, list[list[int]]], padding: Any
) -> BatchEncoding:
    """Add `columns` to `encoding`, in the container type and with the batch axis of its `input_ids`."""
    input_ids = encoding["input_ids"]
    is_batched = np.ndim(input_ids[0]) > 0
    is_list = isinstance(input_ids, list)
    # Examples that are padded to `max_length` separately are expected to stack.
    min_width = len(input_ids[0] if is_batched else input_ids) if padding == "max_length" else 1
    for key, rows in columns.items():
        values: Any = rows
        if not is_list or padding not in (False, "do_not_pad"):
            values = pad_sequences(rows, _WORD_LEVEL_PADDING[key], min_width)
            values = values.tolist() if is_list else values
        values = values if is_batched else values[0]
        encoding[key] = torch.from_numpy(values) if torch.is_tensor(input_ids) else values
    return encoding


def wrap_tokenizer(tokenizer: Tokenizer, **options: Any) -> SluTokenizer:
    """Return a `SluTokenizer` for a result of `add_word_pre_tokenizer`; `options` name its special tokens."""
    return SluTokenizer(
        tokenizer_object=tokenizer,
        split_special_tokens=True,
        model_input_names=["input_ids", "attention_mask"],
        **options,
    )
