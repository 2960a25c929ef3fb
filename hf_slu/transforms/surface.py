"""Surface-form augmentation that imitates ASR output and typed text: punctuation and digits."""

import random

import regex

from ..core.records import Record
from .numbers import convert_numbers_to_digits
from .segments import Segment, from_segments, is_unspaced, rewrite_segments, to_segments

_COMMA_RATE = 0.2
_QUOTE_RATE = 0.04
_COMMON_TERMINATORS = (".", ".", ".", ".", "?", "?", "?", "!", "...")
# Each script's sentence terminators and comma.
_PUNCTUATION_BY_SCRIPT = {
    r"\p{Devanagari}\p{Bengali}\p{Gurmukhi}\p{Oriya}": (("।", "।", "।", " ।", "|"), ","),
    r"\p{Han}\p{Hiragana}\p{Katakana}": (("。", "。", "？", "！"), "、"),
    r"\p{Arabic}": (("؟", "۔"), "،"),
    r"\p{Armenian}": (("։",), ","),
    r"\p{Ethiopic}": (("።",), "፣"),
    r"\p{Greek}": ((";",), ","),
    r"\p{Khmer}": (("។",), ","),
    r"\p{Myanmar}": (("။",), "၊"),
}
_SCRIPT = regex.compile("|".join(f"([{script}])" for script in _PUNCTUATION_BY_SCRIPT))
_PUNCTUATION = list(_PUNCTUATION_BY_SCRIPT.values())
_is_terminal_punctuation = regex.compile(r"\p{Terminal_Punctuation}").match


def add_closing_mark(record: Record, rng: random.Random) -> Record:
    """Append final punctuation if there is none, and sometimes insert a comma or quotes outside slots.

    Args:
        record: The input, which is not modified.
        rng: The random number generator.

    Returns:
        The augmented record.
    """
    text = record["text"].rstrip()
    if not text:
        return record
    script = None if text.isascii() else _SCRIPT.search(text)
    script_terminators, comma = _PUNCTUATION[(script.lastindex or 1) - 1] if script else ((), ",")
    segments = to_segments(record)
    if rng.random() < _COMMA_RATE:
        _add_comma(segments, comma, rng)
    if record["slots"] and rng.random() < _QUOTE_RATE:
        _add_quotes(segments, rng)
    if not _is_terminal_punctuation(text[-1]):
        terminators = script_terminators if script_terminators and rng.random() < 0.6 else _COMMON_TERMINATORS
        segments[-1] = Segment(segments[-1].text.rstrip() + rng.choice(terminators))
    return from_segments(record, segments)


def _add_comma(segments: list[Segment], comma: str, rng: random.Random) -> None:
    candidates = []
    for index in range(0, len(segments), 2):
        text = segments[index].text
        before = segments[index - 1].text[-1] if index else " "
        for offset, character in enumerate(text.rstrip() if index == len(segments) - 1 else text):
            is_word_end = character == " " or (offset == 0 and is_unspaced(character))
            if is_word_end and not before.isspace() and not _is_terminal_punctuation(before):
                candidates.append((index, offset))
            before = character
    if candidates:
        index, offset = rng.choice(candidates)
        text = segments[index].text
        segments[index] = Segment(text[:offset] + comma + text[offset:])


def _add_quotes(segments: list[Segment], rng: random.Random) -> None:
    index = rng.randrange(1, len(segments), 2)
    before, after = segments[index - 1].text, segments[index + 1].text
    if before.endswith(" ") and after[:1] in ("", " "):
        segments[index - 1], segments[index + 1] = Segment(before + '"'), Segment('"' + after)


def write_digits(record: Record, rng: random.Random) -> Record:
    """Convert number words in the record's locale to digits: "seven thirty am" becomes "7:30 a.m.".

    Args:
        record: The input, which is not modified.
        rng: The random number generator.

    Returns:
        The augmented record.
    """
    locale = record.get("locale") or "en"
    return rewrite_segments(
        record, lambda segment: convert_numbers_to_digits(segment.text, locale, bool(segment.slot), rng)
    )
