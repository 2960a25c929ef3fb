# SPDX-License-Identifier: Apache-2.0
"""Converts labelled records to the arguments of a model's `forward`."""

from collections.abc import Mapping, Sequence
from typing import Any

from .configuration_slu import SluConfig
from .dataset_map import map_rows
from .errors import InputError
from .possessives import strip_possessive
from .records import to_record
from .text_encoding import IGNORE_INDEX, NO_WORD, OUTSIDE, EncodedText, TextEncoder


class LabelEncoder:
    """Converts the labels of records to ids.

    A label that `config` lacks is ignored by the loss. A record with `is_gibberish` or with
    `config.out_of_scope_intent` has the "none" class.
    """

    def __init__(self, config: SluConfig) -> None:
        self.out_of_scope_intent = config.out_of_scope_intent
        self.possessive_labels = set(config.possessive_labels)
        self.intent_ids, self.domain_ids, self.slot_ids = (
            {label: index for index, label in enumerate(labels)}
            for labels in (config.intents, config.domains, config.slot_labels)
        )

    def encode_labels(
        self, records: Sequence[Mapping[str, Any]], encoded: Sequence[EncodedText]
    ) -> dict[str, Any]:
        """Return the lists `labels`, `domain_ids` and `tag_ids` (unpadded), with one entry per record."""
        return {
            "labels": [self._get_class_id(record, "intent", self.intent_ids) for record in records],
            "domain_ids": [self._get_class_id(record, "domain", self.domain_ids) for record in records],
            "tag_ids": [self._encode_tags(*pair) for pair in zip(records, encoded, strict=True)],
        }

    def _encode_tags(self, record: Mapping[str, Any], encoded: EncodedText) -> list[int]:
        slots = [
            strip_possessive(record["text"], slot) if slot["label"] in self.possessive_labels else slot
            for slot in sorted(record.get("slots") or [], key=lambda slot: slot["start"])
        ]
        return encoded.encode_tags(slots, self.slot_ids) or [OUTSIDE]

    def _get_class_id(self, record: Mapping[str, Any], key: str, ids: dict[str, int]) -> int:
        is_out_of_scope = self.out_of_scope_intent and record.get("intent") == self.out_of_scope_intent
        if is_out_of_scope or record.get("is_gibberish"):
            return len(ids)
        return ids.get(record.get(key, ""), IGNORE_INDEX)


def preprocess_records(
    examples: Mapping[str, Any], tokenizer: Any, config: SluConfig, truncation: bool = False
) -> dict[str, Any]:
    """Tokenize records and encode their labels, for `Dataset.map` with or without `batched=True`.

    Args:
        examples: A record or a batch of columns: `text`, and optionally `intent`, `domain` and `slots`.
        tokenizer: The model's tokenizer.
        config: The model's config. The loss ignores an intent or domain that it lacks.
        truncation: Whether to cut a text at `config.max_pieces` tokens, instead of raising.

    Returns:
        The unpadded `input_ids`, `attention_mask`, `first_pieces`, `labels`, `domain_ids` and `tag_ids`,
        which `DataCollatorWithPadding` pads.
    """
    keys = "text", "intent", "domain", "slots"
    return map_rows(examples, keys, lambda rows: _compute_features(rows, tokenizer, config, truncation))


def _compute_features(
    rows: list[dict[str, Any]], tokenizer: Any, config: SluConfig, truncation: bool
) -> dict[str, Any]:
    records = []
    for row in rows:
        records.append(to_record(row))
        if isinstance(row.get("intent"), int) and records[-1]["intent"] not in config.intents:
            raise InputError(f'"intent" must be a name in `config.intents`, got the id {row["intent"]}')
    text_encoder = TextEncoder(tokenizer.backend_tokenizer, config.max_pieces)
    encoded = text_encoder.encode([record["text"] for record in records], truncation)
    return {
        "input_ids": [text.input_ids for text in encoded],
        "attention_mask": [[1] * len(text.input_ids) for text in encoded],
        "first_pieces": [text.first_pieces or [NO_WORD] for text in encoded],
        **LabelEncoder(config).encode_labels(records, encoded),
    }
