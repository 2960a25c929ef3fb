# SPDX-License-Identifier: Apache-2.0
"""The rules for numbers, durations, dates and times.

The rules name no word. Their terminal symbols are the keys of the tables in `words_*.py`, and a language
uses the rules for which it has words: "in" is a `future_prefix`, and में is a `future_suffix`.
"""

from fractions import Fraction
from functools import cache, partial
from typing import Any

from .chart_parser import Rule, TrieNode, compile_rules
from .tokenization import Clock

Number = int | Fraction
# (unit, amount) pairs, from the longest unit to the shortest.
Duration = tuple[tuple[str, Number], ...]
# The date and time fields of an expression. `anchoring.py` lists the keys.
Fields = dict[str, Any]

HOUR = 3600
DAY = 24 * HOUR
UNIT_SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": HOUR,
    "day": DAY,
    # A business day or a night: it counts as a day, but is no offset from a date.
    "partial_day": DAY,
    "week": 7 * DAY,
    "fortnight": 14 * DAY,
    "month": 30 * DAY,
    "year": 365 * DAY,
    "decade": 3650 * DAY,
}
_SCALES = {100, 10**3, 10**6, 10**9, 10**12}
_HALF = Fraction(1, 2)


def _is_between(value: Number, minimum: int, maximum: int) -> bool:
    """Return whether `value` is an integer from `minimum` to `maximum`."""
    return type(value) is int and minimum <= value <= maximum


def _simplify_number(value: Number) -> Number:
    return value.numerator if value.denominator == 1 else value


def _apply_scale(count: Number, scale: int) -> tuple[Number, int] | None:
    """Return the product and `scale`. "Two thousand three | hundred" is rejected: 2003 exceeds the scale."""
    return (_simplify_number(count * scale), scale) if 0 < count < max(scale, 100) else None


def _add_remainder(scaled: tuple[Number, int], remainder: Number) -> Number | None:
    return scaled[0] + remainder if 0 < remainder < scaled[1] else None


def _add_unit_digit(tens: int, digit: int) -> int | None:
    return tens + digit if _is_between(digit, 1, 9) else None


def _add_fraction(whole: Number, fraction: Number) -> Number | None:
    return whole + fraction if fraction < 1 else None


def _divide_numbers(numerator: Number, denominator: Number) -> Number | None:
    return Fraction(numerator) / denominator if denominator else None


def _divide_by_ordinal(numerator: Number, ordinal: int) -> Number | None:
    """Return the fraction that an ordinal names. "First" and "second" name none."""
    return Fraction(numerator) / ordinal if ordinal > 2 else None


NUMBER_RULES = [
    Rule("cardinal", "alternate_cardinal"),
    Rule("cardinal", "tens cardinal", _add_unit_digit),
    Rule("scaled", "indefinite_article? scale", lambda scale: (scale, scale), cost=1),
    Rule("scaled", "cardinal|decimal|mixed|quarter_number scale|scale_suffix", _apply_scale),
    Rule("scaled", "fraction of? indefinite_article? scale", _apply_scale, cost=1),
    Rule("cardinal", "scaled", lambda scaled: scaled[0]),
    Rule("cardinal", "scaled cardinal|quarter_number", _add_remainder),
    Rule("cardinal", "scaled and cardinal", _add_remainder, cost=1),
    Rule(
        "cardinal",
        "scaled comma cardinal",
        lambda scaled, rest: _add_remainder(scaled, rest) if rest >= 100 else None,
    ),
    # "A million and a half" adds half of the scale.
    Rule(
        "cardinal",
        "scaled and fraction",
        lambda scaled, half: (
            _add_remainder(scaled, scaled[1] // 2) if half == _HALF and scaled[1] != 100 else None
        ),
        cost=-1,
    ),
    # Ordinals
    Rule("ordinal", "digits ordinal_suffix", int),
    Rule("ordinal", "tens ordinal", _add_unit_digit),
    Rule("ordinal", "scaled and? ordinal", _add_remainder),
    Rule(
        "ordinal",
        "cardinal ordinal",
        lambda count, scale: count * scale if scale in _SCALES and count < scale else None,
    ),
    # Decimals. The digits after the point are kept as a string for their leading zeros.
    Rule("decimal_digits", "zero", lambda: "0"),
    Rule("decimal_digits", "cardinal", lambda digits: str(digits) if _is_between(digits, 1, 999) else None),
    Rule("decimal_part", "point decimal_digits|digits"),
    Rule(
        "decimal_part",
        "decimal_part decimal_digits",
        lambda head, tail: head + tail if len(tail) == 1 else None,
        1,
    ),
    Rule("decimal", "decimal_part", lambda digits: Fraction(f"0.{digits}")),
    Rule("decimal", "cardinal decimal_part", lambda whole, digits: whole + Fraction(f"0.{digits}"), cost=-1),
    # Fractions. "Twenty fifth" is 25 rather than 20/5, and "a hundred and three quarters" is not 103/4.
    Rule("denominator", "tens denominator", _add_unit_digit, cost=-1),
    Rule("denominator", "scaled denominator", _add_remainder, cost=2),
    Rule("fraction", "cardinal denominator", _divide_numbers),
    Rule("fraction", "cardinal ordinal", _divide_by_ordinal, cost=2),
    Rule("fraction", "cardinal genitive ordinal fraction_suffix?", _divide_by_ordinal),
    Rule("fraction", "indefinite_article denominator", partial(_divide_numbers, 1)),
    Rule("fraction", "indefinite_article ordinal", partial(_divide_by_ordinal, 1)),
    Rule("fraction", "ordinal fraction_suffix", partial(_divide_by_ordinal, 1)),
    Rule("fraction", "cardinal over cardinal", _divide_numbers, cost=-1),
    Rule("fraction", "cardinal among cardinal", lambda total, count: _divide_numbers(count, total)),
    Rule("mixed", "cardinal and fraction", _add_fraction),
    Rule("mixed", "cardinal fraction", _add_fraction, cost=3),
    Rule(
        "mixed",
        "cardinal and mixed",
        lambda tens, rest: tens + rest if tens % 10 == 0 and rest < 10 else None,
        2,
    ),
    Rule(
        "quarter_number",
        "fraction_prefix cardinal",
        lambda part, n: n + part if _is_between(n, 1, 99) else None,
    ),
    Rule("quarter_number", "fraction_prefix alternate_cardinal", lambda part, n: n + part, cost=-1),
    Rule("number", "cardinal|decimal|fraction|mixed|quarter_number"),
]

AMOUNT_RULES = [
    Rule("money", "currency number currency?"),
    Rule("money", "number currency"),
    Rule("money", "indefinite_article currency", lambda: 1),
    Rule("money", "currency number money_scale", lambda count, scale: count * scale),
    Rule("money", "number money_scale currency", lambda count, scale: count * scale),
    Rule("cents", "cardinal minor_currency", lambda count: Fraction(count, 100)),
    Rule("amount", "money and? cents", _add_fraction),
    Rule("amount", "plus? number|money|cents"),
    Rule("amount", "number percent"),
    Rule("amount", "minus number|money percent?", lambda number: -number),
]


def _join_durations(head: Duration, tail: Duration) -> Duration | None:
    return head + tail if UNIT_SECONDS[head[-1][0]] > UNIT_SECONDS[tail[0][0]] else None


def _add_unit_fraction(duration: Duration, fraction: Number) -> Duration | None:
    unit, amount = duration[-1]
    return (*duration[:-1], (unit, amount + fraction)) if fraction < 1 else None


def _build_whole_unit(unit: str) -> Duration | None:
    """Return one `unit`. "All night" has no defined length."""
    return None if unit == "partial_day" else ((unit, 1),)


DURATION_RULES = [
    Rule("unit_count", "number additional? unit", lambda amount, unit: ((unit, amount),)),
    Rule("unit_count", "fraction of? indefinite_article unit", lambda amount, unit: ((unit, amount),)),
    Rule("unit_count", "indefinite_article additional? unit", lambda unit: ((unit, 1),)),
    Rule("duration", "unit_count"),
    Rule("duration", "whole unit", _build_whole_unit),
    Rule("duration", "unit whole_suffix", _build_whole_unit),
    Rule("duration", "unit_count and fraction", _add_unit_fraction),
    Rule("duration", "unit and fraction", lambda unit, fraction: _add_unit_fraction(((unit, 1),), fraction)),
    Rule("duration", "unit_count comma? and? duration", _join_durations, cost=1),
]


def _build_clock(hour: Number, minute: Number = 0, second: int = 0) -> Clock | None:
    """Return the clock time. `minute` is negative for the minutes before `hour`."""
    if not (_is_between(hour, 0, 24) and -60 < minute < 60 and 0 <= second < 60):
        return None
    seconds = int(hour * HOUR + minute * 60 + second) % DAY
    is_ambiguous = 1 <= hour <= 12
    # A quarter to one is 12:45.
    seconds += 12 * HOUR if is_ambiguous and seconds < HOUR else 0
    return Clock(seconds, is_ambiguous, is_before_twelve=hour == 12 and minute < 0)


def _build_fractional_clock(hours: Number) -> Clock | None:
    """Return 07:30 for 7½, and 12:45 for ¾."""
    return _build_clock(int(hours) or 12, hours % 1 * 60) if (hours * 4).denominator == 1 else None


def _build_compact_clock(number: Number) -> Clock | None:
    """Return 07:30 for 730."""
    return _build_clock(*divmod(number, 100)) if _is_between(number, 100, 2400) else None


def _build_padded_clock(digits: str) -> Clock | None:
    """Return 07:30 on the 24-hour clock for "0730"."""
    clock = _build_clock(*divmod(int(digits), 100)) if len(digits) == 4 and digits[0] == "0" else None
    return clock and Clock(clock.seconds, False)


def _build_named_clock(day_part: str, minutes: Number) -> Clock | None:
    """Return the time `minutes` after noon or midnight."""
    hour = {"noon": 12, "midnight": 24}.get(day_part)
    return Clock(int(hour * HOUR + minutes * 60) % DAY, False) if hour else None


def _add_clock_offset(minutes: Number, clock: Clock) -> Clock | None:
    """Return the time `minutes` after `clock`. Before it, "10 to 11:30" would be a range."""
    return clock._replace(seconds=int(clock.seconds + minutes * 60) % DAY) if minutes > 0 else None


def _build_clock_fields(clock: Clock, meridiem: str | None = None) -> Fields:
    return {"clock": clock, "meridiem": meridiem} if meridiem else {"clock": clock}


def _build_meridiem_fields(clock: Clock, meridiem: str) -> Fields | None:
    """Reject "ten to twelve pm", whose `meridiem` may apply to twelve or to 11:50."""
    return None if clock.is_before_twelve else _build_clock_fields(clock, meridiem)


def _build_midnight_fields(*day_parts: str) -> Fields | None:
    return {"day_offset": 0, "day_part": "midnight"} if {*day_parts} == {"night", "midnight"} else None


def _build_three_digit_clock_fields(digits: str) -> Fields | None:
    """Return 07:30 for "730". Four digits may be a year."""
    clock = _build_compact_clock(int(digits)) if len(digits) == 3 else None
    return _build_clock_fields(clock) if clock else None


def _build_year_fields(year: Number) -> Fields | None:
    return {"year": year} if _is_between(year, 1000, 2199) else None


def _build_day_fields(day: Number, month: int | None = None) -> Fields | None:
    if not _is_between(day, 1, 31):
        return None
    return {"day": day, "month": month} if month else {"day": day}


def _build_offset_fields(offset: int, unit: str) -> Fields | None:
    return {f"{unit}_offset": offset} if unit in ("day", "week", "month", "year") else None


def _build_shift_fields(duration: Duration, sign: int, **fields: int) -> Fields | None:
    if any(unit == "partial_day" for unit, _ in duration):
        return None
    return {"shift": tuple((unit, sign * amount) for unit, amount in duration), **fields}


_shift_forward_from_now = partial(_build_shift_fields, sign=1, from_now=True)
_shift_forward_from_origin = partial(_build_shift_fields, sign=1, needs_origin=True)
_shift_back_from_origin = partial(_build_shift_fields, sign=-1, needs_origin=True)


def _build_same_moment_fields(sign: int, unit: str) -> Fields | None:
    is_valid = sign and unit in ("week", "month", "year")
    return _build_shift_fields(((unit, 1),), sign, from_now=True) if is_valid else None


def _build_weekday_count_fields(count: Number, weekday: int, sign: int = 1) -> Fields | None:
    return {"weekday": weekday, "weekday_count": sign * count} if _is_between(count, 1, 52) else None


def _build_weekday_shift_fields(count: int, weekday: int, sign: int) -> Fields:
    return {"weekday_shift": (weekday, sign * count)}


# A `component` is a date or a time wherever it occurs. A `weak_component` ("at 5") is one unless an unknown
# word follows it, and a `bare_component` ("5") only inside a slot. `expressions.py` combines them.
TIME_RULES = [
    Rule("minute", "cardinal", lambda minute: minute if _is_between(minute, 10, 59) else None),
    Rule("minute", "zero cardinal", lambda minute: minute if _is_between(minute, 1, 9) else None),
    Rule("minute", "digits", lambda digits: int(digits) if len(digits) == 2 and digits[0] == "0" else None),
    Rule("bare_clock", "cardinal", _build_clock),
    Rule("bare_clock", "cardinal minute", _build_clock),
    # "Eleven five". A lower hour would be the start of a range.
    Rule(
        "bare_clock",
        "cardinal cardinal",
        lambda hour, minute: _build_clock(hour, 5) if minute == 5 and 5 < hour <= 12 else None,
    ),
    Rule("bare_clock", "zero cardinal minute", _build_clock),
    Rule("bare_clock", "quarter_number|mixed", _build_fractional_clock),
    Rule("bare_clock", "digits", _build_padded_clock, cost=-1),
    # British "half seven"
    Rule("bare_clock", "half_past cardinal", partial(_build_clock, minute=30)),
    Rule("compact_clock", "cardinal", _build_compact_clock, cost=1),
    Rule("clock", "clock|bare_clock|compact_clock oclock"),
    # दस ग्यारह बजे is usually "ten or eleven o'clock". This reading ties with 10:11, so neither is selected.
    Rule(
        "clock",
        "cardinal cardinal oclock",
        lambda hour, next_hour: (
            _build_clock(hour) if next_hour - 2 <= hour < next_hour in (10, 11, 12) else None
        ),
    ),
    Rule("clock", "compact_clock|clock hours_suffix", lambda clock: Clock(clock.seconds, False)),
    Rule("clock", "iso_time_prefix clock", lambda clock: Clock(clock.seconds, False)),
    Rule("clock", "cardinal hour_then_minutes cardinal minute_unit?", _build_clock),
    Rule("clock", "cardinal hour_then_minutes cardinal minute_unit and? cardinal second_unit", _build_clock),
    Rule(
        "clock",
        "cardinal hour_less_minutes cardinal minute_unit? remaining?",
        lambda hour, minutes: _build_clock(hour, -minutes),
    ),
    # "Twenty past eight". Without a unit, only multiples of five are minutes: "3 to 5" is a range.
    Rule("minutes", "cardinal minute_unit", lambda minutes: minutes if _is_between(minutes, 1, 59) else None),
    Rule("minutes", "cardinal", lambda minutes: minutes if minutes in (5, 10, 15, 20, 25) else None),
    Rule(
        "minutes",
        "fraction indefinite_article? hour_unit?",
        lambda part: part * 60 if part * 4 in (1, 2, 3) else None,
    ),
    Rule("minute_offset", "minutes|minute past_hour"),
    Rule("minute_offset", "minutes to_hour", lambda minutes: -minutes),
    Rule("clock", "minute_offset cardinal", lambda minutes, hour: _build_clock(hour, minutes)),
    # Not a `clock` itself, since the recursion would derive exponentially many readings.
    Rule("offset_clock", "minute_offset clock", _add_clock_offset, cost=1),
    Rule("clock", "minute_offset day_part", lambda minutes, part: _build_named_clock(part, minutes)),
    Rule("component", "clock|offset_clock", _build_clock_fields),
    Rule("component", "clock|bare_clock|compact_clock|offset_clock meridiem", _build_meridiem_fields),
    Rule("bare_component", "clock|bare_clock|compact_clock meridiem_letter", _build_clock_fields),
    Rule("bare_component", "bare_clock", _build_clock_fields, cost=1),
    Rule("bare_component", "digits", _build_three_digit_clock_fields),
    Rule("weak_component", "at bare_clock", _build_clock_fields),
    Rule("component", "bare_clock in day_part", lambda clock, part: {"clock": clock, "day_part": part}),
    Rule(
        "weak_component",
        "day_part genitive? bare_clock",
        lambda part, clock: {"clock": clock, "day_part": part},
    ),
    Rule("component", "day_part", lambda part: {"day_part": part}),
    Rule("component", "today_part at? day_part", _build_midnight_fields),
    Rule("component", "day_part today_part", _build_midnight_fields),
    Rule("component", "today_part", lambda part: {"day_offset": 0, "day_part": part}),
    Rule(
        "component",
        "relative|nearest day_part",
        lambda offset, part: {"day_offset": offset, "day_part": part},
    ),
    Rule("component", "now", lambda: {"now": True}),
    Rule("component", "end_of_day", lambda: {"clock": Clock(DAY - 1, False)}),
    Rule("component", "end", lambda: {"end": True}),
]

DATE_RULES = [
    Rule("component", "numeric_date dash?"),
    Rule("weak_component", "short_date"),
    Rule("bare_component", "dotted_date", cost=2),
    Rule("month_day", "holiday", lambda key: {"month": int(key[:2]), "day": int(key[3:])}),
    # Days of the month
    Rule("day", "cardinal|ordinal date_word"),
    Rule("day", "date_word cardinal"),
    Rule("day", "ordinal date_suffix", cost=1),
    Rule("month_day", "cardinal|ordinal|day of|genitive|over? month", _build_day_fields),
    Rule(
        "month_day",
        "month article|genitive|over? cardinal|ordinal|day",
        lambda month, day: _build_day_fields(day, month),
    ),
    Rule("component", "month_day"),
    Rule(
        "component",
        "relative|nearest month_day",
        lambda sign, date: {**date, "direction": sign} if abs(sign) < 2 else None,
    ),
    Rule("component", "cardinal|ordinal date_word", _build_day_fields),
    Rule("weak_component", "on article? ordinal", _build_day_fields),
    Rule("bare_component", "ordinal|day", _build_day_fields, cost=1),
    Rule("bare_component", "cardinal", _build_day_fields, cost=2),
    Rule("component", "final day_unit|date_word", lambda: {"day": -1}, cost=1),
    Rule("component", "month", lambda month: {"month": month}),
    Rule("component", "of article month_unit", lambda: {"any_month": True}),
    Rule("component", "month_unit genitive", lambda: {"any_month": True}),
    # Years
    Rule("year", "year_prefix? cardinal", _build_year_fields),
    Rule("year", "cardinal minute", lambda century, year: _build_year_fields(century * 100 + year)),
    # Away from its month, only a recent year is one: "wed Oct 26 15:50:06 2016".
    Rule("component", "year dash?", lambda year: year if year["year"] >= 1900 else None),
    Rule("component", "month_day|short_date comma|over? year", lambda date, year: date | year),
    Rule(
        "bare_component",
        "month_day comma|over? digits",
        lambda date, digits: {**date, "year": int(digits)} if len(digits) == 2 else None,
        cost=2,
    ),
    # Weekdays
    Rule("component", "weekday", lambda weekday: {"weekday": weekday}),
    Rule(
        "component",
        "relative weekday",
        lambda sign, day: {"weekday": day, "week_offset" if sign else "direction": sign},
    ),
    Rule("component", "nearest weekday", lambda sign, weekday: {"weekday": weekday, "direction": sign}),
    Rule(
        "component",
        "weekday after_origin relative",
        lambda day, sign: {"weekday": day, "week_offset": 2} if sign == 1 else None,
    ),
    Rule(
        "component",
        "weekday before_origin relative",
        lambda day, sign: {"weekday": day, "week_offset": -2} if sign == -1 else None,
    ),
    Rule(
        "weak_component",
        "weekday comma? article? ordinal",
        lambda weekday, day: {"weekday": weekday, "day": day},
    ),
    # "Friday 22" is a date, and "Friday 9" a time.
    Rule(
        "bare_component",
        "weekday cardinal",
        lambda weekday, day: {"weekday": weekday, "day": day} if _is_between(day, 13, 31) else None,
    ),
    Rule(
        "component",
        "ordinal weekday",
        lambda index, day: {"weekday": day, "occurrence": index} if index <= 5 else None,
        cost=-1,
    ),
    Rule("component", "final weekday", lambda weekday: {"weekday": weekday, "occurrence": -1}, cost=1),
    Rule("component", "cardinal weekday after", _build_weekday_count_fields),
    Rule("component", "future_prefix cardinal weekday", _build_weekday_count_fields),
    Rule("component", "cardinal weekday ago|before", partial(_build_weekday_count_fields, sign=-1)),
    Rule("component", "cardinal weekday after_origin now|today", _build_weekday_count_fields),
    Rule("component", "now|today since cardinal weekday after?", _build_weekday_count_fields),
    Rule(
        "component",
        "now since relative cardinal weekday",
        lambda sign, *rest: _build_weekday_count_fields(*rest) if sign == 1 else None,
    ),
    Rule("component", "article weekday weekday_direction", partial(_build_weekday_shift_fields, 1), cost=1),
    Rule("component", "article ordinal weekday weekday_direction", _build_weekday_shift_fields),
    Rule(
        "component",
        "weekday_direction_prefix weekday",
        lambda sign, day: _build_weekday_shift_fields(1, day, sign),
    ),
    # Offsets from today
    Rule("relative_day", "day_offset", lambda offset: {"day_offset": offset}),
    Rule("relative_day", "day_distance", lambda distance: {"day_distance": distance}),
    Rule(
        "relative_day",
        "relative|nearest day_distance",
        lambda sign, days: {"day_offset": sign * days} if sign else None,
    ),
    Rule("component", "relative_day"),
    Rule("bare_component", "article day_unit", lambda: {"day_offset": 0}, cost=1),
    Rule("component", "relative|nearest unit", _build_offset_fields),
    # "This time next week", "the same day last month"
    Rule("component", "same_moment relative unit", _build_same_moment_fields),
    Rule("component", "relative unit at|on? article? same_moment", _build_same_moment_fields),
    Rule(
        "component",
        "unit after_origin relative",
        lambda unit, sign: _build_offset_fields(2, unit) if sign == 1 else None,
    ),
    Rule(
        "component",
        "unit before_origin relative",
        lambda unit, sign: _build_offset_fields(-2, unit) if sign == -1 else None,
    ),
    # Shifts by a duration, from now or from the moment that the other components name
    Rule("shift_size", "duration bound? duration_suffix?"),
    Rule("shift_size", "bound duration"),
    Rule("component", "future_prefix shift_size", _shift_forward_from_now),
    Rule("component", "future_prefix shift_size after_origin now", _shift_forward_from_now),
    Rule("component", "shift_size future_suffix", _shift_forward_from_now),
    Rule("component", "now since shift_size", _shift_forward_from_now),
    Rule("component", "shift_size ago", partial(_build_shift_fields, sign=-1, from_now=True)),
    Rule("component", "shift_size after", partial(_build_shift_fields, sign=1)),
    Rule("component", "shift_size before", partial(_build_shift_fields, sign=-1)),
    # "An hour before the meeting" is not an hour ago.
    Rule("component", "shift_size after_origin", _shift_forward_from_origin),
    Rule("component", "since shift_size after", _shift_forward_from_origin, cost=-1),
    Rule("component", "shift_size before_origin", _shift_back_from_origin),
    Rule("component", "since shift_size before", _shift_back_from_origin, cost=-1),
    Rule("component", "unit after_origin", lambda unit: _shift_forward_from_origin(((unit, 1),)), cost=1),
    Rule("component", "unit before_origin", lambda unit: _shift_back_from_origin(((unit, 1),)), cost=1),
    Rule(
        "component",
        "relative_day since shift_size",
        lambda day, size: _build_shift_fields(size, 1, **day),
        cost=1,
    ),
]

# Phrases whose parts do not have the value of the whole. `ParsedText.is_fragment` rejects those parts.
_PHRASE_PATTERNS = {
    # "A few [hundred]", "[2] point 5", "[two] and a half", "[5] below zero", "the [second] last"
    "phrase": (
        "vague unit|scale",
        "cardinal decimal_part",
        "cardinal and fraction",
        "number percent? below_zero",
        "ordinal to_hour|after_origin? final",
    ),
    # These leave numbers and durations as they are.
    "date_phrase": (
        # "The [last Friday] of Ramadan", "the [first] week", "सावन के [पहले सोमवार]"
        "article relative? ordinal|unit|weekday of",
        "ordinal|final unit|weekday of",
        "ordinal period",
        "genitive ordinal|final weekday",
        "genitive dependent_day",
        # "The [Monday] after Easter", "the weekend after [March 5]", "[5 मार्च] के कुछ दिन बाद"
        "article ordinal? weekday weekday_direction",
        "weekday weekday_direction month_day|numeric_date|unknown_day",
        "period|day_part weekday_direction month_day|numeric_date|weekday",
        "period of month_day|numeric_date",
        "month_day|relative_day|weekday since vague unit",
        # "A week on [Friday]", "Good [Friday]"
        "indefinite_article week_unit on? weekday|day_offset",
        "unknown_day",
    ),
}
PHRASE_RULES = [
    Rule(symbol, pattern, lambda *_: True)
    for symbol, patterns in _PHRASE_PATTERNS.items()
    for pattern in patterns
]


@cache
def get_grammar(slot_types: frozenset[str]) -> TrieNode:
    """Return the compiled rules that `slot_types` need."""
    rules = NUMBER_RULES + PHRASE_RULES
    if "number" in slot_types:
        rules += AMOUNT_RULES
    if slot_types - {"number"}:
        rules += DURATION_RULES
    if slot_types - {"number", "duration"}:
        rules += TIME_RULES + DATE_RULES
    return compile_rules(rules)
