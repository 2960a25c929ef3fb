# SPDX-License-Identifier: Apache-2.0
"""Applies lists, patterns and slot types to decoding: a tag bias before the CRF, and values after it."""

import math
from bisect import bisect_left
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import numpy as np

from ..core.errors import InputError
from ..core.possessives import strip_possessive
from ..core.records import PredictedSlot, format_value
from ..core.text_encoding import EncodedText
from .lists import TYPO_COST, SlotValueIndex, ValueMatch
from .patterns import SlotPatterns, find_pattern_matches

# A match adds to the score of its tags an estimate of the log-likelihood ratio of "a listed value" against
# "other text". Rare text has more tokens, and a long list matches more text by coincidence.
_BASE_BONUS = 6.0
_BONUS_PER_TOKEN = 5.0
_TYPO_FACTOR = 0.5
_MAX_BONUS = 40.0

# Rule-based slots claim text in this order, so that "in ten minutes" is a time before it is a duration.
_TYPE_PRECEDENCE = ("datetime", "date", "time", "duration", "ordinal", "number")
_MONEY_LABELS = ("amount-of-money", "money")


def find_weighted_matches(
    encoded: EncodedText,
    token_counts: Sequence[int],
    indexes: Sequence[SlotValueIndex],
    patterns: SlotPatterns,
) -> list[tuple[ValueMatch, float]]:
    """Return the pattern matches and the list matches that can steer decoding, each with its bonus."""
    text, spans = encoded.text, encoded.spans
    matches = []
    for index in indexes:
        penalties = {label: math.log(count) for label, count in index.value_counts.items() if count}
        # A shorter match has a negative bonus.
        min_token_count = 1 + (min(penalties.values(), default=0) - _BASE_BONUS) / _BONUS_PER_TOKEN
        for match in index.find_matches(text, spans, token_counts, min_token_count):
            matches.append((match, penalties[match.label]))
    if patterns:
        matches += [
            (ValueMatch(*match, 0.0, None), 0.0) for match in find_pattern_matches(patterns, text, spans)
        ]
    weighted_matches = []
    for match, penalty in matches:
        bonus = (
            _BASE_BONUS + _BONUS_PER_TOKEN * (sum(token_counts[match.first : match.last + 1]) - 1) - penalty
        )
        weighted_matches.append((match, bonus * _TYPO_FACTOR if match.cost >= TYPO_COST else bonus))
    return weighted_matches


def add_tag_bias(
    tag_bias: np.ndarray,
    encoded: EncodedText,
    matches: Sequence[tuple[ValueMatch, float]],
    label_ids: Mapping[str, int],
) -> None:
    """Write the bonuses of one text's matches into `tag_bias`, of shape (word_count, tag_count)."""
    claimed_words: dict[str, set[int]] = {}
    for (label, first, last, *_), bonus in sorted(matches, key=lambda match: -match[1]):
        words, claimed = range(first, last + 1), claimed_words.setdefault(label, set())
        if bonus <= 0 or label not in label_ids or not claimed.isdisjoint(words):
            continue
        claimed.update(words)
        begin_tag, bonus = 2 * label_ids[label] + 1, min(bonus, _MAX_BONUS)
        tag_bias[first, begin_tag] = tag_bias[first + 1 : last + 1, begin_tag + 1] = bonus / len(words)
        # Penalize a slot that continues past the match, except over punctuation, which matching ignores.
        if last + 1 < len(encoded.spans) and encoded.text[encoded.spans[last + 1][0]].isalnum():
            tag_bias[last + 1, begin_tag + 1] = -bonus


def fill_listed_value(
    slot: PredictedSlot, encoded: EncodedText, token_counts: Sequence[int], indexes: Sequence[SlotValueIndex]
) -> None:
    """Set the slot's `canonical` from the first index that lists its words, without a typo if one does."""
    text = encoded.text
    end = strip_possessive(text, slot)["end"]
    words = slice(bisect_left(encoded.spans, (slot["start"],)), bisect_left(encoded.spans, (slot["end"],)))
    spans = encoded.spans[words]
    for index in indexes:
        if slot["label"] not in index.value_counts:
            continue
        for match in index.find_matches(text, spans, token_counts[words]):
            remainder = text[slot["start"] : spans[match.first][0]] + text[spans[match.last][1] : end]
            if match.label != slot["label"] or any(map(str.isalnum, remainder)):
                continue
            if match.cost < TYPO_COST:
                slot["canonical"] = match.canonical
                return
            if slot["canonical"] is None:
                slot["canonical"] = match.canonical


def check_slot_types(slot_types: Mapping[str, str]) -> None:
    """Raise `InputError` unless every type is known and the value grammar is available."""
    if not isinstance(slot_types, Mapping):
        raise InputError(f"`slot_types` must map slot labels to types, not {format_value(slot_types)}")
    try:
        from .resolution import SLOT_TYPES
    except ModuleNotFoundError:
        raise InputError(
            "`slot_types` needs the value grammar, which this export lacks because its model has no slot "
            "types: train with `slot_types` and export again, or load the export with hf-slu"
        ) from None
    for label, slot_type in slot_types.items():
        if slot_type not in SLOT_TYPES:
            raise InputError(
                f"`slot_types`: the type of {label!r} must be one of {', '.join(SLOT_TYPES)}, "
                f"not {format_value(slot_type)}"
            )


def _add_rule_slot(
    slots: list[PredictedSlot], text: str, label: str, start: int, end: int
) -> PredictedSlot | None:
    """Insert a slot in text order and return it, unless it overlaps an existing slot."""
    if any(slot["start"] < end and start < slot["end"] for slot in slots):
        return None
    new_slot = PredictedSlot(
        label=label, start=start, end=end, value=text[start:end], score=1.0, canonical=None
    )
    slots.insert(sum(slot["start"] < start for slot in slots), new_slot)
    return new_slot


def add_matched_slots(
    slots: list[PredictedSlot],
    encoded: EncodedText,
    token_counts: Sequence[int],
    indexes: Sequence[SlotValueIndex],
    patterns: SlotPatterns,
    labels: Collection[str],
) -> None:
    """Add a slot for each pattern match and typo-free list match of `labels` in the untagged text."""
    text, spans = encoded.text, encoded.spans
    matches = list(find_pattern_matches(patterns, text, spans))
    for index in indexes:
        if not index.value_counts.keys().isdisjoint(labels):
            matches += [
                match[:3] for match in index.find_matches(text, spans, token_counts) if match.cost < TYPO_COST
            ]
    # The longest of overlapping matches is kept.
    for label, first, last in sorted(matches, key=lambda match: match[1] - match[2]):
        if label in labels:
            _add_rule_slot(slots, text, label, encoded.get_word_start(first), encoded.get_word_end(last))


def resolve_typed_slots(
    slots: list[PredictedSlot],
    text: str,
    slot_types: Mapping[str, str],
    rule_labels: Sequence[str],
    language: str | None,
    reference_time: datetime | None,
) -> None:
    """Set `canonical` in the typed slots, then add slots for `rule_labels` from the untagged text."""
    from .resolution import find_values, has_currency, resolve_slots, resolve_value

    for slot, value in zip(
        slots, resolve_slots(text, slots, slot_types, language, reference_time), strict=True
    ):
        if slot_type := slot_types.get(slot["label"]):
            if value is None and isinstance(slot["canonical"], str):
                value = resolve_value(slot["canonical"], slot_type, language, reference_time)
            slot["canonical"] = value
    # Duckling's amount-of-money and LUIS's money have the same type as their `number`.
    money_labels = {label for label in rule_labels if "number" in rule_labels and label in _MONEY_LABELS}
    for label in sorted(
        rule_labels, key=lambda label: (_TYPE_PRECEDENCE.index(slot_types[label]), label not in money_labels)
    ):
        for start, end, value in find_values(text, slot_types[label], language, reference_time):
            if label in money_labels and not has_currency(text[start:end], language):
                continue
            if new_slot := _add_rule_slot(slots, text, label, start, end):
                new_slot["canonical"] = value
