# SPDX-License-Identifier: Apache-2.0
"""Turns the fields of a date or time expression into a moment, relative to a reference time.

The fields are:
    year, month, day: As written. A two-digit year is not expanded yet, and day -1 is the month's last.
    weekday: 0 is Monday. With `occurrence` it is the n-th in a month, and with `weekday_count` from today.
    weekday_shift: (weekday, n) for the n-th such weekday after the named day, or before it if n is negative.
    day_offset, week_offset, month_offset, year_offset: Calendar units from the reference time.
    day_distance: Days from today in a direction that the expression leaves open (कल).
    direction: 1 or -1 for the nearest match after or before today; 0 for "this".
    any_month: "Of the month".
    clock, meridiem, day_part, now, end: The time of day.
    shift: A signed duration to add. `from_now` excludes another origin, and `needs_origin` requires one.
"""

from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta

from .grammar import DAY, HOUR, UNIT_SECONDS, Duration, Fields

# (first hour, end hour, hour that it names without a clock time). Hours from 24 are on the next day.
DAY_PARTS: dict[str, tuple[int, int, int | None]] = {
    "am": (0, 12, None),
    "pm": (12, 24, None),
    "morning": (0, 12, None),
    "midmorning": (7, 12, 10),
    "daytime": (7, 19, None),
    "noon": (10, 17, 12),
    "lunch": (10, 17, None),
    "noon_or_afternoon": (10, 20, 12),
    "afternoon": (12, 21, None),
    "midafternoon": (12, 18, 14),
    "evening": (13, 24, None),
    "night": (17, 29, None),
    "midnight": (22, 28, 24),
}
TIME_KEYS = frozenset({"clock", "meridiem", "day_part", "now", "end"})
SHIFT_KEYS = frozenset({"shift", "from_now", "needs_origin"})
# A two-digit year is at most this many years after the reference time.
MAX_YEARS_AHEAD = 20

_MONTH_KEYS = frozenset({"month", "month_offset", "any_month"})
_RELATIVE_DAY_KEYS = frozenset({"day_offset", "day_distance"})
_DAY_KEYS = _RELATIVE_DAY_KEYS | {"day", "weekday"}
_EXCLUSIVE_KEYS = (
    _MONTH_KEYS | {"week_offset", "weekday_count"},
    _RELATIVE_DAY_KEYS | {"week_offset", "month_offset", "year_offset", "weekday_count", "from_now"},
    _RELATIVE_DAY_KEYS | {"occurrence"},
    _RELATIVE_DAY_KEYS | {"any_month"},
    frozenset({"year", "year_offset", "month_offset", "week_offset", "direction"}),
    frozenset({"day", "occurrence", "from_now"}),
    frozenset({"clock", "now", "end"}),
    frozenset({"day_part", "now", "end"}),
)
_MONTHS_PER_UNIT = {"month": 1, "year": 12, "decade": 120}


def has_day(fields: Fields) -> bool:
    """Return whether `fields` name a single day."""
    if not _DAY_KEYS.isdisjoint(fields):
        return True
    return "shift" in fields or ("end" in fields and not _MONTH_KEYS.isdisjoint(fields))


def has_date_fields(fields: Fields) -> bool:
    """Return whether `fields` constrain the date."""
    return not TIME_KEYS.issuperset(fields)


def has_origin(fields: Fields) -> bool:
    """Return whether `fields` name a moment that a shift can start from."""
    return not (_DAY_KEYS.isdisjoint(fields) and TIME_KEYS.isdisjoint(fields))


def sum_time_units(fields: Fields) -> int:
    """Return the seconds of the hours, minutes and seconds in the shift of `fields`."""
    shift = fields.get("shift", ())
    return int(sum(UNIT_SECONDS[unit] * amount for unit, amount in shift if UNIT_SECONDS[unit] < DAY))


def are_compatible(fields: Fields) -> bool:
    """Return whether `fields` can be parts of one moment."""
    if len(fields) == 1:
        return True
    if any(len(keys.intersection(fields)) > 1 for keys in _EXCLUSIVE_KEYS):
        return False
    return not ("from_now" in fields and "clock" in fields and sum_time_units(fields))


def is_complete(fields: Fields) -> bool:
    """Return whether `fields` name a day, a time of day or both, and no component lacks its complement."""
    if "needs_origin" in fields and not has_origin(fields):
        return False
    if "weekday_shift" in fields and _DAY_KEYS.isdisjoint(fields):
        return False
    has_month = not _MONTH_KEYS.isdisjoint(fields)
    if -1 in (fields.get("day"), fields.get("occurrence")) and not has_month:
        return False
    if has_month and "day" not in fields and "occurrence" not in fields and "end" not in fields:
        return False
    if ("year" in fields or "year_offset" in fields) and "month" not in fields:
        return False
    if "week_offset" in fields and "weekday" not in fields:
        return False
    return "end" not in fields or has_day(fields)


def list_times_of_day(fields: Fields) -> list[int]:
    """Return the seconds after midnight that `fields` can mean, the default reading first.

    A value of a day or more is in the night after the named day. The list is empty if `fields` name no time
    or contradict themselves.
    """
    clock, day_part = fields.get("clock"), fields.get("day_part")
    if clock is None:
        if "end" in fields:
            return [DAY - 1]
        hour = DAY_PARTS[day_part][2] if day_part else None
        return [] if hour is None else [hour * HOUR]
    candidates = [clock.seconds % DAY]
    if clock.is_ambiguous or (clock.seconds < 13 * HOUR and fields.get("meridiem") == "pm"):
        candidates.append((clock.seconds + 12 * HOUR) % DAY)
    for name in filter(None, (fields.get("meridiem"), day_part)):
        first_hour, end_hour, _ = DAY_PARTS[name]
        candidates = [
            seconds + extra
            for seconds in candidates
            for extra in (0, DAY)
            if first_hour * HOUR <= seconds + extra < end_hour * HOUR
        ]
    return candidates


def compute_moment(fields: Fields, reference_time: datetime, is_past: bool = False) -> datetime | None:
    """Return the moment that `fields` name, or None if there is none. A day without a time gives midnight.

    Args:
        fields: Fields for which `is_complete` holds.
        reference_time: The moment of the utterance. The result has its time zone.
        is_past: Whether an open direction means the past instead of the future.
    """
    try:
        moment = _select_moment(fields, reference_time, -1 if is_past else 1)
        if moment and "weekday_shift" in fields:
            moment += _measure_weekday_distance(moment, *fields["weekday_shift"])
        if moment is None or moment.tzinfo is None:
            return moment
        # The round trip moves a time that daylight saving skips to one that exists.
        return moment.astimezone(UTC).astimezone(moment.tzinfo)
    except (OverflowError, ValueError):
        # The year is outside of `datetime`'s range.
        return None


def _select_moment(fields: Fields, reference_time: datetime, direction: int) -> datetime | None:
    """Return the candidate nearest to `reference_time` in `direction`, else the literal reading."""
    today = reference_time.date()
    shift = fields.get("shift", ())
    times = list_times_of_day(fields)
    if not times and "clock" in fields:
        return None
    if not times and ("now" in fields or (shift and _DAY_KEYS.isdisjoint(fields))):
        day = next(_iterate_days(fields, today, direction), None)
        return _apply_shift(datetime.combine(day, reference_time.timetz()), shift) if day else None
    if not times and sum_time_units(fields):
        return None
    if times and times[0] >= DAY:
        # "Tonight at 2" is on the next day, unless that night has begun. A calendar date is taken literally.
        midnight = datetime.combine(today, time(), reference_time.tzinfo)
        is_this_night = fields.get("day_offset", 0) == 0 and "day_distance" not in fields
        is_this_night &= (
            "weekday" not in fields and midnight + timedelta(seconds=times[0] - DAY) > reference_time
        )
        if is_this_night or "day" in fields or not has_day(fields):
            times = [times[0] - DAY]

    if shift and _DAY_KEYS.isdisjoint(fields) and not sum_time_units(fields):
        days: Iterator[date] = iter([today])
    elif _DAY_KEYS.isdisjoint(fields) and "end" not in fields:
        days = iter([today, today + timedelta(direction)])
    else:
        days = _iterate_days(fields, today, direction)
    literal_moment = None
    for day in days:
        midnight = datetime.combine(day, time(), reference_time.tzinfo)
        if not times:
            # On a Friday, "Friday" alone is another week's.
            if len(fields) == 1 and "weekday" in fields and day == today and midnight != reference_time:
                continue
            return _apply_shift(midnight, shift)
        moments = [_apply_shift(midnight + timedelta(seconds=seconds), shift) for seconds in times]
        if has_day(fields) and moments[0].date() != today:
            return moments[0]
        literal_moment = literal_moment or moments[0]
        for moment in sorted(moments, reverse=direction < 0):
            if moment >= reference_time if direction > 0 else moment <= reference_time:
                return moment
    return literal_moment


def _iterate_days(fields: Fields, today: date, direction: int) -> Iterator[date]:
    """Yield the days that match `fields`, starting with the nearest in `direction`."""
    weekday = fields.get("weekday")
    # "Coming" and "past" exclude today.
    origin = today + timedelta(fields.get("direction", 0))
    direction = fields.get("direction") or direction
    if not _RELATIVE_DAY_KEYS.isdisjoint(fields):
        day = today + timedelta(fields.get("day_offset", 0) + direction * fields.get("day_distance", 0))
        actual = {"weekday": day.weekday(), "day": day.day, "month": day.month, "year": day.year}
        if all(fields.get(key, value) == value for key, value in actual.items()):
            yield day
    elif "week_offset" in fields:
        day = today + timedelta(7 * fields["week_offset"] + fields["weekday"] - today.weekday())
        if fields.get("day", day.day) == day.day:
            yield day
    elif "weekday_count" in fields:
        yield today + _measure_weekday_distance(today, fields["weekday"], fields["weekday_count"])
    elif "day" in fields or "occurrence" in fields or not _MONTH_KEYS.isdisjoint(fields):
        yield from _iterate_calendar_days(fields, origin, direction)
    elif weekday is not None:
        day = origin + timedelta(direction * (direction * (weekday - origin.weekday()) % 7))
        yield day
        yield day + timedelta(7 * direction)
    else:
        yield today


def _measure_weekday_distance(origin: date, weekday: int, count: int) -> timedelta:
    """Return the offset of the `count`-th `weekday` after `origin`, or before it if `count` is negative."""
    sign = 1 if count > 0 else -1
    return sign * timedelta((sign * (weekday - origin.weekday()) - 1) % 7 + 1 + 7 * (abs(count) - 1))


def _iterate_calendar_days(fields: Fields, origin: date, direction: int) -> Iterator[date]:
    """Yield the matches of a day of the month, or of the n-th weekday of a month."""
    month_index = origin.year * 12 + origin.month - 1
    is_fixed = True
    if "month_offset" in fields:
        month_indices = [month_index + fields["month_offset"]]
    elif "year" in fields or "year_offset" in fields:
        year = fields.get("year", origin.year + fields.get("year_offset", 0))
        if year < 100:
            max_year = origin.year + MAX_YEARS_AHEAD
            year = max_year - (max_year - year) % 100
        month_indices = [year * 12 + fields["month"] - 1]
    elif "month" in fields:
        # Leap days can be eight years apart.
        month_indices = [(origin.year + direction * step) * 12 + fields["month"] - 1 for step in range(9)]
        is_fixed = False
    else:
        month_indices = [month_index + direction * step for step in range(4)]
        is_fixed = False

    days = filter(None, (_find_day_in_month(fields, *divmod(index, 12)) for index in month_indices))
    if "weekday" in fields and "day" in fields and not is_fixed:
        # "Friday the 15th" identifies its month, even in the recent past. Further away it is a mistake.
        max_distance = 366 if "month" in fields else 92
        matches = [
            day
            for day in days
            if day.weekday() == fields["weekday"] and abs((day - origin).days) <= max_distance
        ]
        yield from sorted(matches, key=lambda day: abs(day - origin))[:1]
        return
    for day in days:
        if (is_fixed or direction * (day - origin).days >= 0) and fields.get(
            "weekday", day.weekday()
        ) == day.weekday():
            yield day


def _find_day_in_month(fields: Fields, year: int, zero_based_month: int) -> date | None:
    first_weekday, day_count = monthrange(year, zero_based_month + 1)
    day = fields.get("day", -1)
    if "occurrence" in fields:
        matches = range(1 + (fields["weekday"] - first_weekday) % 7, day_count + 1, 7)
        day = matches[-1] if fields["occurrence"] == -1 else matches[0] + 7 * (fields["occurrence"] - 1)
    elif day == -1:
        day = day_count
    return date(year, zero_based_month + 1, day) if 1 <= day <= day_count else None


def _apply_shift(moment: datetime, shift: Duration) -> datetime:
    """Add `shift`: months and days on the calendar, and shorter units as elapsed time."""
    for unit, amount in shift:
        if unit in _MONTHS_PER_UNIT:
            months = amount * _MONTHS_PER_UNIT[unit]
            year, month = divmod(moment.year * 12 + moment.month - 1 + int(months), 12)
            moment = moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))
            moment += timedelta(days=round((months - int(months)) * 30))
            continue
        delta = timedelta(seconds=float(amount * UNIT_SECONDS[unit]))
        if UNIT_SECONDS[unit] < DAY and moment.tzinfo is not None:
            moment = (moment.astimezone(UTC) + delta).astimezone(moment.tzinfo)
        else:
            moment += delta
    return moment
