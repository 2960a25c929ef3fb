"""Parses spelled-out numbers by inverting the Unicode CLDR spell-out rules."""

import random
import unicodedata
from functools import cache
from typing import NamedTuple

import regex
from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from ..languages import get_language_code
from .segments import UNSPACED, is_unspaced

_TOKEN = regex.compile(rf"[{UNSPACED}]|[[\w'’]--[{UNSPACED}]]+", regex.V1)
_MERIDIEM = regex.compile(r"(?<=\d) ([ap])\.? ?m\b\.?", regex.IGNORECASE)
_MERIDIEM_STYLES = (" {}m", " {}m", " {}.m.", " {}.m.", "{}m")
_CLOCK_SEPARATORS = (":",) * 8 + (".", "")
# CLDR has no rule for the zero of "seven oh five".
_SPOKEN_ZEROS = {"en": ("oh", "o")}
# Devanagari is commonly typed with the anusvara for the candrabindu, and without the nukta.
_DEVANAGARI_FOLDING = str.maketrans("\u0901", "\u0902", "\u093c")
_CARDINALS = (*range(1000), *range(1000, 100_001, 1000))
_ORDINALS = range(1, 101)
_YEARS = range(1900, 2100)

_Tokens = tuple[str, ...]


class _Number(NamedTuple):
    value: int
    digits: str
    is_cardinal: bool = True


class _NumberTables(NamedTuple):
    numbers: dict[_Tokens, _Number]
    prefixes: set[_Tokens]
    minutes: dict[_Tokens, _Number]


def _is_thousands(number: _Number) -> bool:
    return number.value >= 1000 and number.value % 1000 == 0


def _normalize_text(text: str) -> str:
    return (
        text.lower()
        if text.isascii()
        else unicodedata.normalize("NFC", text.lower()).translate(_DEVANAGARI_FOLDING)
    )


@cache
def _load_engine(language: str) -> RbnfEngine | None:
    return RbnfEngine.for_language(language) if language in RbnfEngine.get_supported_languages() else None


def format_number_as_words(value: int, language: str) -> str | None:
    """Return `value` in words, or None if CLDR has no rules for `language`."""
    engine = _load_engine(language)
    return engine.format_number(value).text if engine else None


@cache
def _build_number_tables(language: str) -> _NumberTables:
    engine = _load_engine(language)
    if engine is None:
        return _NumberTables({}, set(), {})

    def format_with_rulesets(value: int, rulesets: list[str]) -> list[str]:
        try:
            return list(engine.format_number(value, ruleset_names=rulesets).text_by_ruleset.values())
        except RbnfError, ValueError:
            return []

    def list_rulesets(purpose: FormatPurpose) -> list[str]:
        public = [name for name, ruleset in engine.rulesets.items() if not ruleset.is_private]
        return [name for name in public if FormatPurpose.from_ruleset_name(name) == purpose]

    numbers: dict[_Tokens, _Number] = {}

    def add_number(number: _Number, names: list[str]) -> None:
        for text in format_with_rulesets(number.value, names):
            tokens = tuple(_TOKEN.findall(_normalize_text(text)))
            if not any(character.isdigit() for character in text) and not is_sum(tokens):
                numbers.setdefault(tokens, number)

    def is_sum(tokens: _Tokens) -> bool:
        # Thousands are summed at parse time: an entry "two thousand three" would split "three hundred".
        splits = ((tokens[:split_index], tokens[split_index:]) for split_index in range(1, len(tokens)))
        return any(
            tail in numbers and head in numbers and _is_thousands(numbers[head]) for head, tail in splits
        )

    cardinal_names, year_names = list_rulesets(FormatPurpose.CARDINAL)[:6], list_rulesets(FormatPurpose.YEAR)
    for value in (*_CARDINALS, *_YEARS):
        add_number(_Number(value, str(value)), cardinal_names + year_names * (value in _YEARS))
    # Only the base form: inflected ordinals are often other words too (पहले is "before").
    names = sorted(list_rulesets(FormatPurpose.ORDINAL), key=lambda name: ("feminine" in name, len(name)))[:1]
    for value in _ORDINALS:
        for digits in format_with_rulesets(value, ["digits-ordinal"]):
            add_number(_Number(value, digits, is_cardinal=False), names)

    cardinals = {tokens: number for tokens, number in numbers.items() if number.is_cardinal}
    zeros = [tokens for tokens, number in cardinals.items() if number.value == 0]
    zeros += [(word,) for word in _SPOKEN_ZEROS.get(language, ())]
    minutes = {tokens: number for tokens, number in cardinals.items() if 10 <= number.value < 60}
    for tokens, number in cardinals.items():
        if 0 < number.value < 10:
            minutes |= {zero + tokens: _Number(number.value, f"0{number.value}") for zero in zeros}
    prefixes = {tokens[:end] for tokens in (*numbers, *minutes) for end in range(1, len(tokens) + 1)}
    return _NumberTables(numbers, prefixes, minutes)


def convert_numbers_to_digits(text: str, locale: str, in_slot: bool, rng: random.Random) -> str:
    """Return `text` with its numbers in digits, or unchanged if CLDR has no rules for `locale`."""
    numbers, prefixes, minutes = _build_number_tables(get_language_code(locale))
    words = [_normalize_text(word) for word in _TOKEN.findall(text)]
    if not any((word,) in prefixes for word in words):
        return text
    spans = [token.span() for token in _TOKEN.finditer(text)]

    def match_longest(
        table: dict[_Tokens, _Number], start: int, continues: bool
    ) -> tuple[_Number | None, int]:
        result: tuple[_Number | None, int] = (None, start)
        for end in range(start, len(words)):
            tokens = tuple(words[start : end + 1])
            gap = text[spans[end - 1][1] : spans[end][0]] if continues or end > start else ""
            if tokens not in prefixes or gap not in ("", " ", "-"):
                break
            if tokens in table:
                result = (table[tokens], end + 1)
        return result

    output, position, index = "", 0, 0
    while index < len(words):
        number, end = match_longest(numbers, index, continues=False)
        if number is None:
            index += 1
            continue
        digits, unspaced = number.digits, is_unspaced(words[index])
        if _is_thousands(number):
            rest, rest_end = match_longest(numbers, end, continues=True)
            if rest and rest.is_cardinal and rest.value < 1000:
                digits, end = str(number.value + rest.value), rest_end
        elif number.is_cardinal and 1 <= number.value <= 12 and not unspaced:
            minute, minute_end = match_longest(minutes, end, continues=True)
            if minute:
                digits, end = digits + rng.choice(_CLOCK_SEPARATORS) + minute.digits, minute_end
        # Outside slots, a single small number usually has another sense ("this one", "बता दो"), and
        # in a script without spaces any number may be part of a longer word.
        if in_slot or not (unspaced or (end == index + 1 and number.value <= 2)):
            output += text[position : spans[index][0]] + digits
            position = spans[end - 1][1]
        index = end
    if not position:
        return text
    style = rng.choice(_MERIDIEM_STYLES)
    return _MERIDIEM.sub(lambda match: style.format(match[1]), output + text[position:])
