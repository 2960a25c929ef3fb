# SPDX-License-Identifier: Apache-2.0
"""An index of slot value lists that finds exact, misspelled and transliterated occurrences in a text."""

import copy
import re
import threading
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ..core.errors import InputError
from ..core.records import format_value
from ..core.segmentation import split_words
from .romanization import Pronunciation, count_vowel_differences, is_devanagari, parse_pronunciation

# Label -> values, or label -> canonical value -> synonyms.
SlotValues = Mapping[str, Iterable[str] | Mapping[str, Iterable[str]]]
# Normalized words or keys, each with its cost.
_Candidates = list[tuple[str, float]]

TYPO_COST = 1.0
# Only breaks ties: the same script ranks first, then a regular transliteration.
_TRANSLITERATION_COST = 0.001
# Shorter words have too many valid words at an edit distance of 1.
_MIN_TYPO_LENGTH = 4
_MAX_WORD_LENGTH = 32
_MAX_CACHED_WORDS = 20_000
_MAX_CACHED_INDEXES = 8

_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+")
# Latin accents, joiners, soft hyphens, direction marks and variation selectors.
_IGNORED_CHARACTERS = re.compile("[\u0300-\u036f\u00ad\u200b-\u200f\ufe0f]")


class ValueMatch(NamedTuple):
    """An occurrence of a value, from word index `first` to `last` inclusive."""

    label: str
    first: int
    last: int
    cost: float  # 0 for an exact match
    canonical: str | None  # None if several values match equally well


class _Entry(NamedTuple):
    label: str
    surface_form: str
    canonical: str
    word_count: int


def _normalize_word(word: str) -> str:
    """Return `word` without case, accents and digit script, or "" if it is punctuation."""
    if word.isascii():
        return word.lower() if word.isalnum() else ""
    word = _IGNORED_CHARACTERS.sub("", unicodedata.normalize("NFKD", word).casefold())
    if word.isdecimal():
        return "".join(str(int(digit)) for digit in word)
    return word if word[:1].isalnum() else ""


def _split_value(value: str) -> list[str]:
    if value.isascii():
        return _ASCII_WORD.findall(value.lower())
    return list(filter(None, (_normalize_word(value[start:end]) for start, end in split_words(value))))


def _hash_deletions(word: str) -> list[int]:
    """Return the hashes of `word` and of its single deletions. Words one edit apart share one."""
    return [hash(word[:index] + word[index + 1 :]) for index in range(len(word) + 1)]


def _is_one_edit_apart(first: str, second: str) -> bool:
    """Return whether one insertion, deletion, substitution or transposition turns `first` into `second`."""
    index = 0
    while first[index : index + 1] == second[index : index + 1] != "":
        index += 1
    first, second = first[index:], second[index:]
    return first != second and (
        first[1:] in (second, second[1:]) or first in (second[1:], second[1::-1] + second[2:])
    )


def _check_strings(values: Any, name: str) -> Iterator[str]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise InputError(f"`slot_values`: {name} must be a list of strings, not {format_value(values)}")
    for value in values:
        if not isinstance(value, str) or not (
            value.isascii() or value.encode(errors="replace").decode() == value
        ):
            raise InputError(f"`slot_values`: {name} must hold valid strings, not {format_value(value)}")
        yield value


def _iterate_surface_forms(label: str, values: Any) -> Iterator[tuple[str, str]]:
    """Yield each surface form of a label's `values` with its canonical value."""
    for value in _check_strings(values, f"the values of {label!r}"):
        yield value, value
        if isinstance(values, Mapping) and values[value] is not None:
            yield from (
                (synonym, value) for synonym in _check_strings(values[value], f"the synonyms of {value!r}")
            )


def group_synonyms(tables: Mapping[str, Mapping[str, str]]) -> dict[str, dict[str, list[str]]]:
    """Convert `{label: {surface form: canonical}}` to `{label: {canonical: [surface forms]}}`."""
    grouped: dict[str, dict[str, list[str]]] = {label: {} for label in tables}
    for label, table in tables.items():
        for surface_form, canonical in table.items():
            grouped[label].setdefault(canonical, []).append(surface_form)
    return grouped


def _check_mapping(slot_values: Any) -> None:
    if not isinstance(slot_values, Mapping):
        raise InputError(f"`slot_values` must map slot labels to values, not {format_value(slot_values)}")


class SlotValueIndex:
    """Slot value lists, indexed once for any number of predictions. It is immutable and thread-safe.

    Args:
        slot_values: Maps each slot label to a list of values, or to canonical values and their synonyms.
    """

    def __init__(self, slot_values: SlotValues) -> None:
        _check_mapping(slot_values)
        # A key is the concatenation of a value's normalized words.
        self._entries: dict[str, list[_Entry]] = {}
        self._key_prefixes: set[str] = set()
        self.value_counts: dict[str, int] = {}
        vocabulary: dict[str, None] = {}
        for label, values in slot_values.items():
            surface_forms = dict.fromkeys(_iterate_surface_forms(label, values))
            self.value_counts[label] = len(surface_forms)
            for surface_form, canonical in surface_forms:
                words, key = _split_value(surface_form), ""
                for word in words:
                    self._key_prefixes.add(key)
                    vocabulary[word] = None
                    key += word
                self._entries.setdefault(key, []).append(_Entry(label, surface_form, canonical, len(words)))

        self._words = [word for word in vocabulary if not word.isdecimal() and len(word) <= _MAX_WORD_LENGTH]
        long_words = [word if len(word) >= _MIN_TYPO_LENGTH else None for word in self._words]
        hashes = np.fromiter(
            (code for word in long_words if word for code in _hash_deletions(word)), np.int64
        )
        word_ids = np.repeat(
            np.arange(len(long_words)), [len(word) + 1 if word else 0 for word in long_words]
        )
        order = hashes.argsort()
        self._deletion_hashes, self._deletion_word_ids = hashes[order], word_ids[order].astype(np.int32)

        # Keyed by (is Devanagari, consonants).
        self._homophones: dict[tuple[bool, str], list[tuple[str, Pronunciation]]] = {}
        for word in self._words:
            if word.isascii() or is_devanagari(word):
                pronunciation = parse_pronunciation(word)
                key_ = (is_devanagari(word), pronunciation.consonants)
                self._homophones.setdefault(key_, []).append((word, pronunciation))
        self._scripts = {script for script, _ in self._homophones}
        self._candidate_cache: dict[str, tuple[_Candidates, _Candidates]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # String hashes differ between processes, so unpickling indexes the values again.
        slot_values: dict[str, dict[str, list[str]]] = {label: {} for label in self.value_counts}
        for entries in self._entries.values():
            for entry in entries:
                slot_values[entry.label].setdefault(entry.canonical, []).append(entry.surface_form)
        return type(self), (slot_values,)

    def find_matches(
        self,
        text: str,
        spans: Sequence[tuple[int, int]],
        token_counts: Sequence[int],
        min_token_count: float = 0,
    ) -> list[ValueMatch]:
        """Find the values that occur in a text, with at most one typo each.

        Args:
            text: The utterance.
            spans: The character offsets of each word.
            token_counts: The number of tokens in each word. A word of one token is in the model's
                vocabulary, so it is read as a typo only in a value whose other words match.
            min_token_count: Matches of fewer tokens are skipped.

        Returns:
            The best match for each label and range of words. Matches may overlap.
        """
        candidates = [self._get_candidates(text[start:end]) for start, end in spans]
        entries, prefixes, matches = self._entries, self._key_prefixes, []
        for first, (_, states) in enumerate(candidates):
            # A state is the key of the words from `first` to `last`, and its cost.
            word_count = token_count = 0
            for last in range(first, len(spans) if states else 0):
                token_count += token_counts[last]
                typo_free_words, all_words = candidates[last]
                if not all_words:
                    continue
                if word_count:
                    states = [
                        (extended, cost + word_cost)
                        for key, cost in states
                        for word, word_cost in (all_words if cost < TYPO_COST else typo_free_words)
                        if (extended := key + word) in entries or extended in prefixes
                    ]
                    if not states:
                        break
                word_count += 1
                if token_count >= min_token_count:
                    surface_form = text[spans[first][0] : spans[last][1]]
                    best = self._select_best_values(
                        states, surface_form, word_count, word_count == token_count == 1
                    )
                    matches += [ValueMatch(label, first, last, *value) for label, value in best.items()]
        return matches

    def _select_best_values(
        self, states: list[tuple[str, float]], surface_form: str, word_count: int, is_known_word: bool
    ) -> dict[str, tuple[float, str | None]]:
        """Return the lowest cost and its canonical value for each label, given (key, cost) pairs."""
        best: dict[str, tuple[float, str | None]] = {}
        for key, word_cost in states:
            for entry in self._entries.get(key, ()):
                cost = word_cost
                if entry.word_count != word_count:
                    # A missing or extra space is a typo, but "1 5" is not "15".
                    cost += 2 * TYPO_COST if any(map(str.isdecimal, key)) else TYPO_COST
                elif entry.surface_form != surface_form:
                    # Values that differ only in case or punctuation are told apart by an identical text.
                    cost += _TRANSLITERATION_COST / 2
                if cost >= (TYPO_COST if is_known_word else 2 * TYPO_COST):
                    continue
                if entry.label not in best or cost < best[entry.label][0]:
                    best[entry.label] = (cost, entry.canonical)
                elif cost == best[entry.label][0] and entry.canonical != best[entry.label][1]:
                    best[entry.label] = (cost, None)
        return best

    def _get_candidates(self, word: str) -> tuple[_Candidates, _Candidates]:
        """Return the words that `word` can stand for: without a typo, and all. Punctuation has none."""
        if cached := self._candidate_cache.get(word):
            return cached
        normalized = _normalize_word(word)
        candidates = [(normalized, 0.0)] if normalized else []
        if len(word) > _MAX_WORD_LENGTH + 1:
            return candidates, candidates
        if normalized and not normalized.isdecimal():
            candidates += [*self._find_typos(normalized), *self._find_transliterations(normalized)]
        if len(self._candidate_cache) >= _MAX_CACHED_WORDS:
            self._candidate_cache.clear()
        result = self._candidate_cache[word] = (
            [pair for pair in candidates if pair[1] < TYPO_COST],
            candidates,
        )
        return result

    def _find_typos(self, word: str) -> list[tuple[str, float]]:
        if len(word) < _MIN_TYPO_LENGTH - 1:
            return []
        hashes = _hash_deletions(word)
        bounds = self._deletion_hashes.searchsorted(
            [code + step for code in hashes for step in (0, 1)]
        ).tolist()
        word_ids = {
            word_id
            for start, end in zip(bounds[::2], bounds[1::2], strict=True)
            if start < end
            for word_id in self._deletion_word_ids[start:end].tolist()
        }
        neighbors = (self._words[word_id] for word_id in sorted(word_ids))
        return [(neighbor, TYPO_COST) for neighbor in neighbors if _is_one_edit_apart(word, neighbor)]

    def _find_transliterations(self, word: str) -> Iterator[tuple[str, float]]:
        is_latin = word.isascii()
        if is_latin not in self._scripts or not (is_latin or is_devanagari(word)):
            return
        pronunciation = parse_pronunciation(word)
        for other_word, other in self._homophones.get((is_latin, pronunciation.consonants), ()):
            pair = (other, pronunciation) if is_latin else (pronunciation, other)
            if differences := count_vowel_differences(*pair):
                irregular_count, mismatch_count = differences
                yield other_word, (1 + irregular_count) * _TRANSLITERATION_COST + mismatch_count * TYPO_COST


_index_cache: list[tuple[SlotValues, SlotValueIndex]] = []
_index_cache_lock = threading.Lock()


def get_index(slot_values: SlotValues | SlotValueIndex) -> SlotValueIndex:
    """Return an index of `slot_values`, reusing one of the most recently used if its content is equal."""
    # Remote code has its own copy of the class, so `isinstance` would not recognize an index.
    if hasattr(slot_values, "find_matches"):
        return cast(SlotValueIndex, slot_values)
    _check_mapping(slot_values)
    # Iterators and arrays cannot be compared with a stored copy.
    comparable = {
        label: list(values)
        if isinstance(values, Iterable) and not isinstance(values, str | bytes | list | tuple | set | Mapping)
        else values
        for label, values in slot_values.items()
    }
    with _index_cache_lock:
        for position, (snapshot, index) in enumerate(_index_cache):
            if snapshot == comparable:
                _index_cache.insert(0, _index_cache.pop(position))
                return index
    index, snapshot = SlotValueIndex(comparable), copy.deepcopy(comparable)
    with _index_cache_lock:
        _index_cache[:] = [(snapshot, index), *_index_cache[: _MAX_CACHED_INDEXES - 1]]
    return index
