"""Time expressions for languages that put a word after the hour: "five pm" is Hindi "शाम पांच बजे"."""

from collections.abc import Mapping

import regex

from ..core.records import Record
from .segments import rewrite_segments

DAY_PARTS = {"a": ("morning",), "p": ("afternoon", "evening", "night")}

_NUMBER_WORD = (
    r"(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:thir|four|fif|six|seven|eigh|nine)teen|twenty|thirty|forty|fifty)"
)
_HOUR = rf"\d{{1,4}}(?:[:., ]\d\d){{0,2}}|{_NUMBER_WORD}(?:[ -](?:oh? )?{_NUMBER_WORD}){{0,2}}"
_MARKER = r"(?!am i\b)(?:(?P<meridiem>[ap])(?:\. ?m\b\.?| ?m\b)|o['’ ]?clock\b)"
_TIME = regex.compile(rf"\b(?P<hour>{_HOUR})(?: |(?<=\d)){_MARKER}(?: {_MARKER})?", regex.IGNORECASE)


def write_clock_word(record: Record, clock_word: str, day_parts: Mapping[str, str]) -> Record:
    """Replace each "am", "pm" and "o'clock" that follows a number by `clock_word`.

    `day_parts` maps "a" (am) and "p" (pm) to a word that is inserted before the hour.
    """

    def format_time(match: regex.Match[str]) -> str:
        day_part = day_parts.get((match["meridiem"] or "").lower())
        return " ".join(filter(None, (day_part, match["hour"], clock_word)))

    return rewrite_segments(record, lambda segment: _TIME.sub(format_time, segment.text))
