# SPDX-License-Identifier: Apache-2.0
"""Splits text into tokens and looks up the terminal symbols that start at each of them."""

import re
import unicodedata
from fractions import Fraction
from typing import Any, NamedTuple

from .vocabulary import VULGAR_FRACTIONS, WORD_PATTERN, Meanings, Vocabulary, normalize_word

# A symbol that starts at some token: (index after its last token, value, cost).
Edge = tuple[int, Any, int]
# For each token, and for the end of the text, the edges that start there by symbol.
Chart = list[dict[str, list[Edge]]]

MAX_NUMERAL_LENGTH = 40
MAX_EXPONENT = 100

_TOKEN = re.compile(
    rf"""
    (?P<numeral>
        # Digits grouped by spaces: "1 234 567". One ordinary space may as well separate two numbers.
        \d{{1,3}}(?:(?:\ \d{{3}}){{2,8}}|(?:[\u00a0\u2009\u202f]\d{{3}}){{1,8}})(?:\.\d+)?(?![\d:/]|,\d)
        # Pre-tokenized text has spaces around separators: "7 : 30".
        # The period after an abbreviation is no decimal point: "रु.500", "₹.500".
        |(?:(?<![\w.₹₨\u0900-\u0963])\.)?
        \d+(?:[.,:/]\d+|\ [.:/]\ \d+|-\d+(?![\d:]))*(?:(?:[eE]|\^|\ ?[x×*]\ ?10\^)[+-]?\d+)?
        |[{VULGAR_FRACTIONS}]
    )
    |(?P<word>{WORD_PATTERN})
    # A hyphen is a minus sign or a range. Other hyphens, periods and apostrophes only separate tokens.
    |(?<!\w)-(?=[\d$€£₹]|\.\d) | ^\s*-(?=\s*\d) | (?<=\d)\s?-(?=\s?\d)
    |[^\s.'’\-॰]
    """,
    re.VERBOSE,
)
# Thousands are grouped in threes, or in the Indian system in twos before the last three.
_DECIMAL = re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?")
_AMBIGUOUS_SEPARATOR = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_POWER = re.compile(r"(\d*\.?\d+)(e|\^|[x×*]10\^)([+-]?\d+)")
_CLOCK = re.compile(r"(\d\d?)([:.])([0-5]\d)(?::([0-5]\d))?")
_DATE = re.compile(r"(\d{4}|\d\d?)([./-])(\d\d?)(?:\2(\d{4}|\d\d?))?")
_FRACTION = re.compile(r"(\d+)/(\d+)")
_LIST_ITEM = re.compile(r"[^,]+|,")


class Token(NamedTuple):
    """A word, numeral or symbol, with its character offsets."""

    text: str
    start: int
    end: int


class Clock(NamedTuple):
    """A time of day as written.

    Attributes:
        is_ambiguous: Whether it may also be twelve hours later.
        is_before_twelve: Whether it is written as minutes to twelve.
    """

    seconds: int
    is_ambiguous: bool
    is_before_twelve: bool = False


def tokenize_text(text: str, vocabulary: Vocabulary) -> tuple[list[Token], Chart]:
    """Return the tokens of `text`, and a chart that holds their terminal symbols."""
    tokens: list[Token] = []
    token_meanings: list[Meanings | None] = []
    for match in _TOKEN.finditer(text):
        surface = match[0].strip()
        meanings: Meanings | None
        if match.lastgroup == "numeral":
            meanings = _read_numeral(surface, vocabulary)
            if not meanings and "," in surface and vocabulary.has_table:
                # "January 12,2018"
                for item in _LIST_ITEM.finditer(text, *match.span()):
                    tokens.append(Token(item[0], *item.span()))
                    token_meanings.append(
                        vocabulary.phrases.get(item[0]) or _read_numeral(item[0], vocabulary)
                    )
                continue
            word = surface
        else:
            word = normalize_word(surface).replace(" ", "")
            meanings = vocabulary.phrases.get(word) or _read_ordinal(word, vocabulary)
            if not meanings and word.endswith(vocabulary.future_endings):
                meanings = {"future_form": None}
            # Upper-case entries, such as "M" for million
            if surface != word and surface in vocabulary.phrases:
                meanings = (meanings or {}) | vocabulary.phrases[surface]
        tokens.append(Token(word, match.end() - len(surface), match.end()))
        token_meanings.append(meanings)

    chart: Chart = []
    for end, (token, meanings) in enumerate(zip(tokens, token_meanings, strict=True), start=1):
        edges = {symbol: [(end, value, 0)] for symbol, value in meanings.items()} if meanings else {}
        phrase = token.text
        while phrase in vocabulary.phrase_prefixes and end < len(tokens):
            phrase = f"{phrase} {tokens[end].text}"
            end += 1
            for symbol, value in vocabulary.phrases.get(phrase, {}).items():
                edges.setdefault(symbol, []).append((end, value, 0))
        chart.append(edges)
    chart.append({})
    return tokens, chart


def _read_ordinal(word: str, vocabulary: Vocabulary) -> Meanings | None:
    """Return the meaning of a cardinal with an ordinal ending, such as सातवां."""
    if word.endswith(vocabulary.ordinal_endings):
        for ending in vocabulary.ordinal_endings:
            stem = vocabulary.phrases.get(word.removesuffix(ending), {})
            value = stem.get("cardinal") or stem.get("scale")
            # The ordinals below five are irregular, and "dove" and "ekva" are not among them.
            if value and value >= 5 and "alternate_cardinal" not in stem:
                return {"ordinal": value}
    return None


def _read_numeral(numeral: str, vocabulary: Vocabulary) -> Meanings:
    """Return every reading of a run of digits and separators: "8.30" is a decimal and a clock time."""
    if len(numeral) > MAX_NUMERAL_LENGTH:
        return {}
    if " " in numeral or not numeral.isascii():
        if len(numeral) == 1 and not numeral.isdecimal():
            return {"fraction": Fraction(unicodedata.numeric(numeral)).limit_denominator(10)}
        numeral = "".join(
            str(unicodedata.decimal(character, character)) for character in "".join(numeral.split())
        )
    if numeral.isdecimal():
        return {"cardinal": int(numeral), "digits": numeral}

    meanings: Meanings = {}
    if _DECIMAL.fullmatch(numeral):
        if vocabulary.has_table or not _AMBIGUOUS_SEPARATOR.fullmatch(numeral):
            digits = numeral.replace(",", "")
            meanings = {"decimal": Fraction(digits)} if "." in digits else {"cardinal": int(digits)}
    elif match := _POWER.fullmatch(numeral.lower()):
        base, exponent = Fraction(match[1]), int(match[3])
        if base and abs(exponent) <= MAX_EXPONENT:
            meanings["decimal"] = base**exponent if match[2] == "^" else base * Fraction(10) ** exponent
    elif (match := _FRACTION.fullmatch(numeral)) and int(match[2]):
        meanings["fraction"] = Fraction(int(match[1]), int(match[2]))

    if (match := _CLOCK.fullmatch(numeral)) and int(match[1]) <= 24:
        hour = int(match[1])
        seconds = hour * 3600 + int(match[3]) * 60 + int(match[4] or 0)
        symbol = "clock" if match[2] == ":" else "bare_clock"
        meanings[symbol] = Clock(seconds, 1 <= hour <= 12 and numeral[0] != "0")
    if (match := _DATE.fullmatch(numeral)) and (fields := _read_numeric_date(match, vocabulary)):
        short_symbol = "dotted_date" if match[2] == "." else "short_date"
        meanings["numeric_date" if "year" in fields else short_symbol] = fields
    return meanings


def _read_numeric_date(match: re.Match[str], vocabulary: Vocabulary) -> dict[str, int] | None:
    """Return the year, month and day of a match of `_DATE`, or None if their order is unknown."""
    first, _, second, third = match.groups()
    if len(first) == 4:
        return {"year": int(first), "month": int(second), "day": int(third)} if third else None
    if third is not None and len(third) == 1:
        return None
    month, day = int(first), int(second)
    if month > 12 or day > 12 or month == day:
        month, day = sorted((month, day))
    elif vocabulary.is_month_first is None:
        return None
    elif not vocabulary.is_month_first:
        month, day = day, month
    if not (1 <= month <= 12 and 1 <= day <= 31):
        return None
    return {"month": month, "day": day} | ({"year": int(third)} if third else {})
