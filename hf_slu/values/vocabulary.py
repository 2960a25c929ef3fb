# SPDX-License-Identifier: Apache-2.0
"""Merges the tables in the `words_*` modules into one lookup table for each language tag."""

import re
import unicodedata
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from .words_common import TABLE as COMMON_TABLE
from .words_english import TABLE as ENGLISH_TABLE
from .words_hindi import TABLE as HINDI_TABLE
from .words_hindi_latin import TABLE as HINDI_LATIN_TABLE

TABLES: dict[str, dict[str, Any]] = {"en": ENGLISH_TABLE, "hi": HINDI_TABLE, "hi-Latn": HINDI_LATIN_TABLE}

# The terminal symbols that a word or phrase can stand for, each with its value or None.
Meanings = dict[str, Any]

VULGAR_FRACTIONS = "¼-¾⅐-⅞"
# `\w` leaves out combining marks, which are most of the vowels of Indic scripts.
WORD_PATTERN = (
    rf"['’]\ ?(?:s|ll)\b|(?:[^\W\d_{VULGAR_FRACTIONS}]|[\u0300-\u036f\u0900-\u0963\u200c\u200d]"
    r"|(?!\d)[\u0970-\u0dff])+"
)
_PHRASE_TOKEN = re.compile(rf"{WORD_PATTERN}|[^\s'’]")
# Nukta and zero-width joiners are optional in writing, and candrabindu alternates with anusvara.
_CHARACTER_FOLDING = str.maketrans({"\u093c": "", "\u200c": "", "\u200d": "", "\u0901": "\u0902", "’": "'"})


@dataclass
class Vocabulary:
    """The words of the tables that one language tag selects.

    Attributes:
        phrases: The meanings of each entry, keyed by its normalized words joined with spaces.
        phrase_prefixes: Every proper prefix of a multi-word entry.
        ordinal_endings: Endings that turn a cardinal into an ordinal.
        future_endings: Endings of a verb in the future tense.
        is_month_first: Whether "3/7" is 7 March; None if the language does not decide it.
        has_table: False if only digits and symbols can be read.
    """

    phrases: dict[str, Meanings] = field(default_factory=dict)
    phrase_prefixes: set[str] = field(default_factory=set)
    ordinal_endings: tuple[str, ...] = ()
    future_endings: tuple[str, ...] = ()
    is_month_first: bool | None = None
    has_table: bool = False


def normalize_word(word: str) -> str:
    """Return `word` in lower case, without the distinctions that writers apply inconsistently."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize("NFKD", word).casefold().translate(_CHARACTER_FOLDING)


@lru_cache(maxsize=256)
def load_vocabulary(language: str | None) -> Vocabulary:
    """Return the vocabulary for a BCP 47 tag, or for all tables together if `language` is None."""
    if language is None:
        return _merge_tables(tuple(TABLES), None)
    primary, *subtags = language.strip().replace("_", "-").split("-")
    primary = primary.lower()
    if primary not in TABLES:
        return _merge_tables((), None)
    table = TABLES[primary]
    region = next((subtag.upper() for subtag in subtags if len(subtag) == 2 or subtag.isdigit()), "")
    tags = tuple(sorted({primary, *table.get("includes", ())}))
    return _merge_tables(tags, region in table.get("month_first_regions", ()))


@cache
def _merge_tables(tags: tuple[str, ...], is_month_first: bool | None) -> Vocabulary:
    vocabulary = Vocabulary(is_month_first=is_month_first, has_table=bool(tags))
    tables: list[dict[str, Any]] = [COMMON_TABLE, *(TABLES[tag] for tag in tags)]
    for table in tables:
        vocabulary.ordinal_endings += tuple(table.get("ordinal_endings", ()))
        vocabulary.future_endings += tuple(table.get("future_endings", ()))
        for section, entries in table.items():
            if not isinstance(entries, dict):
                continue
            for key, phrases in entries.items():
                meanings = _build_meanings(section, key)
                for phrase in phrases.split("|"):
                    _add_phrase(vocabulary, phrase, meanings, table.get("spelling_variants", ()))
    return vocabulary


def _build_meanings(section: str, key: Any) -> Meanings:
    """Return the terminal symbols of the table entry `key` in `section`."""
    if section == "words":
        return {key: None}
    value = Fraction(key) if "/" in str(key) else key
    if section == "tens":
        return {"tens": value, "cardinal": value}
    if section == "unit":
        return {"unit": value, f"{key}_unit": None}
    return {section: value}


def _add_phrase(vocabulary: Vocabulary, phrase: str, meanings: Meanings, variants: list[list[str]]) -> None:
    """Add `phrase` and its spelling variants. A variant never replaces the value of a listed form."""
    if not phrase.isupper():
        phrase = " ".join(normalize_word(word) for word in _PHRASE_TOKEN.findall(phrase))
    vocabulary.phrases.setdefault(phrase, {}).update(meanings)
    surface_forms = [phrase]
    for original, replacement in variants:
        if original in phrase:
            surface_forms = [
                variant
                for surface_form in surface_forms
                for variant in _list_variants(surface_form, original, replacement)
            ]
    for surface_form in surface_forms:
        vocabulary.phrases[surface_form] = meanings | vocabulary.phrases.get(surface_form, {})
        while " " in surface_form:
            surface_form = surface_form.rpartition(" ")[0]
            vocabulary.phrase_prefixes.add(surface_form)


def _list_variants(surface_form: str, original: str, replacement: str) -> list[str]:
    """Return `surface_form` with each subset of the occurrences of `original` replaced."""
    first_part, *parts = surface_form.split(original)
    variants = [first_part]
    for part in parts:
        variants = [variant + infix + part for variant in variants for infix in (original, replacement)]
    return variants
