# SPDX-License-Identifier: Apache-2.0
"""Resolves the date and time expressions of one utterance together."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise, product

from .anchoring import (
    SHIFT_KEYS,
    TIME_KEYS,
    are_compatible,
    compute_moment,
    has_date_fields,
    has_day,
    has_origin,
    is_complete,
    list_times_of_day,
    sum_time_units,
)
from .expressions import MAX_CONNECTORS, Expression, ParsedText
from .grammar import DAY, HOUR, Fields
from .tokenization import Clock

# Expressions that are further apart than this many tokens are independent.
MAX_GAP_TOKENS = 12
# Without am or pm, the hours from 1 to this one are in the afternoon.
MAX_AFTERNOON_HOUR = 5
_RANGE_END_KEYS = {"weekday", "clock", "meridiem", "day_part"}
_DATE_RANGE_END_KEYS = _RANGE_END_KEYS | {"day", "month"}
# Elsewhere in a clause, a word of these forms can modify a noun: रखा गया अलार्म, मेगा सेल.
_CLAUSE_FINAL_TENSES = {"participle": "perfective", "future_form": "future_tense"}
_VERB_SYMBOLS = {"past_tense", "perfective", "future_tense", "auxiliary", "verb_stem"}


@dataclass
class Mention:
    """One or more expressions that name one moment.

    Attributes:
        start: The index of the first token.
        end: The index after the last token.
        fields: The merged fields, and those inherited from the neighboring mentions.
        continues_previous: Whether only "to", "and" or the like separates it from the previous mention.
        moment: The resolved moment, or None.
    """

    start: int
    end: int
    fields: Fields
    continues_previous: bool = False
    moment: datetime | None = None

    def format_value(self, slot_type: str, has_unknown_day: bool) -> str | None:
        """Return the moment in ISO 8601, or None if the expression does not determine a `slot_type`.

        `has_unknown_day` is whether the utterance names a day that is in no mention.
        """
        fields, moment = self.fields, self.moment
        times = list_times_of_day(fields)
        if slot_type == "time" and times:
            minutes, second = divmod((times[0] + sum_time_units(fields)) % DAY, 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"
        if moment is None:
            return None
        if slot_type == "date":
            return moment.date().isoformat() if has_day(fields) or "now" in fields else None
        if "day_part" in fields and not times:
            return None
        if slot_type == "datetime":
            # The time in "on Diwali at [7 pm]" is not today's.
            if has_unknown_day and not has_date_fields(fields) and "now" not in fields:
                return None
            return moment.isoformat(timespec="seconds")
        return moment.time().isoformat("seconds") if "now" in fields or sum_time_units(fields) else None


def resolve_mentions(
    parsed: ParsedText, expressions: list[Expression], reference_time: datetime
) -> list[Mention]:
    """Return the resolved mention that each of `expressions` belongs to."""
    mentions: list[Mention] = []
    mention_by_index = {}
    previous_expression = None
    for index, expression in sorted(enumerate(expressions), key=lambda item: item[1][:2]):
        is_duplicate = previous_expression is not None and expression[:3] == previous_expression[:3]
        if not is_duplicate and not (mentions and _merge_expression(parsed, mentions[-1], expression)):
            is_continuation = bool(mentions) and _is_range_gap(parsed, mentions[-1].end, expression.start)
            mentions.append(Mention(expression.start, expression.end, expression.value, is_continuation))
        mention_by_index[index] = mentions[-1]
        previous_expression = expression

    symbols = _collect_symbols(parsed, 0, len(parsed.tokens))
    if len(mentions) == 1:
        _add_distant_day_part(parsed, mentions[0])
    if "wake" not in symbols:
        for mention in mentions:
            # A time of day without any context may be an alarm's, or on a 24-hour clock.
            if mention.fields.keys() != {"clock"} or mention.end - mention.start < len(parsed.chart) - 1:
                _prefer_afternoon(mention)
    for first, second in pairwise(mentions):
        if not 0 <= second.start - first.end <= MAX_GAP_TOKENS:
            continue
        if second.continues_previous:
            _propagate_range_fields(first, second, is_rescheduling="reschedule" in symbols)
        if (
            not second.continues_previous
            and not has_date_fields(second.fields)
            and "now" not in second.fields
        ):
            _copy_date(first, second)
    clause_symbols = _list_clause_symbols(parsed, mentions, symbols)
    for previous, mention, tense_symbols in zip([None, *mentions], mentions, clause_symbols, strict=False):
        mention.moment = _resolve_mention(parsed, mention, tense_symbols, previous, reference_time)
    return [mention_by_index[index] for index in range(len(expressions))]


def _collect_symbols(parsed: ParsedText, start: int, end: int) -> set[str]:
    """Return the symbols of the tokens from `start` to `end`, with the tenses of clause-final verbs."""
    chart = parsed.chart[start:end]
    symbols: set[str] = set().union(*chart)
    # A subject with ने already gives its clause's tense, and a later verb belongs to another clause.
    if "perfective" in symbols:
        return symbols
    for form in _CLAUSE_FINAL_TENSES.keys() & symbols:
        if any(parsed.is_clause_end(edge[0]) for edges in chart for edge in edges.get(form, ())):
            symbols.add(_CLAUSE_FINAL_TENSES[form])
    return symbols


def _list_clause_symbols(parsed: ParsedText, mentions: list[Mention], symbols: set[str]) -> list[set[str]]:
    """Return the symbols that give each mention its tense, by default the utterance's `symbols`.

    A past verb between two mentions ends a clause: "[कल] मीटिंग थी, उसे [परसों] कर दो". Reported speech has
    its own tense: "उसने कहा था कि [कल] छुट्टी है".
    """
    prefix = parsed.chart[: mentions[0].start] if mentions else []
    if speech_start := max((edge[0] for edges in prefix for edge in edges.get("quote", ())), default=0):
        symbols = _collect_symbols(parsed, speech_start, len(parsed.tokens))
    gaps = (_collect_symbols(parsed, first.end, second.start) for first, second in pairwise(mentions))
    if not any(map(_is_past_tense, gaps)):
        return [symbols] * len(mentions)
    bounds = [speech_start, *(mention.start for mention in mentions[1:]), len(parsed.tokens)]
    clauses = [_collect_symbols(parsed, start, end) for start, end in pairwise(bounds)]
    return [symbols if _VERB_SYMBOLS.isdisjoint(clause) else clause for clause in clauses]


def _resolve_mention(
    parsed: ParsedText,
    mention: Mention,
    symbols: set[str],
    previous: Mention | None,
    reference_time: datetime,
) -> datetime | None:
    """Return the moment of `mention`. `symbols` are those of its clause, which give its tense."""
    fields, following = mention.fields, parsed.chart[mention.end]
    if not is_complete(fields) or _has_time_zone(parsed, mention):
        return None
    # In "एक घंटा पहले याद दिलाना" (remind me an hour before), the origin is an event and not now.
    # So it is in "move my meeting an hour later".
    if "shift" in fields and "from_now" not in fields and not has_origin(fields):
        is_backward = fields["shift"][0][1] < 0
        if "reschedule" in symbols or (is_backward and not symbols.isdisjoint(("future_tense", "wake"))):
            return None
    if previous and previous.moment and _follows_previous(parsed, previous, mention):
        return compute_moment(fields, previous.moment)
    if "past_suffix" in following or parsed.has_symbol_ending_at(mention.start, "past_prefix"):
        return compute_moment(fields, reference_time, is_past=True)
    # "Did I set an alarm for Friday" asks about the future.
    is_purpose = "for" in following or parsed.has_symbol_ending_at(mention.start, "for")
    is_past = _is_past_tense(symbols) or any(
        parsed.has_symbol_ending_at(end, "past_verb") for end in range(mention.start + 1)[-3:]
    )
    return compute_moment(fields, reference_time, is_past and not is_purpose)


def _has_time_zone(parsed: ParsedText, mention: Mention) -> bool:
    """Return whether a zone follows `mention`: "3 pm in EST", "3 pm London time"."""
    chart, end = parsed.chart, mention.end
    if "clock" in mention.fields and parsed.is_unknown_word(end) and "zone_suffix" in chart[end + 1]:
        return True
    return any(
        "time_zone" in chart[start] for start in (end, *(edge[0] for edge in chart[end].get("in", ())))
    )


def _is_past_tense(symbols: set[str]) -> bool:
    is_simple_past = "perfective" in symbols and symbols.isdisjoint(("auxiliary", "verb_stem"))
    return (is_simple_past or "past_tense" in symbols) and "future_tense" not in symbols


def _follows_previous(parsed: ParsedText, previous: Mention, mention: Mention) -> bool:
    """Return whether `mention` counts from `previous`, as the end of a range or the date of a return does."""
    keys, gap = mention.fields.keys(), parsed.chart[previous.end : mention.start]
    if mention.continues_previous and keys <= _RANGE_END_KEYS:
        return True
    if not has_day(previous.fields):
        return False
    # "Fly on [Monday] and back [the next day]"
    if any("dependent_day" in edges for edges in parsed.chart[mention.start : mention.end]):
        return True
    if mention.continues_previous and any("range_separator" in edges for edges in gap):
        return keys <= _DATE_RANGE_END_KEYS
    # "Leave on [March 5] and return on [the 10th]", or "[three days later]".
    is_return = any("return" in edges for edges in parsed.chart[previous.end : mention.end + MAX_CONNECTORS])
    return is_return and keys <= _DATE_RANGE_END_KEYS | {"shift"}


def _merge_expression(parsed: ParsedText, mention: Mention, expression: Expression) -> bool:
    """Add `expression` to `mention` if it completes it: "[tomorrow] wake me at [seven]"."""
    fields = expression.value
    if not 0 <= expression.start - mention.end <= MAX_GAP_TOKENS or not mention.fields.keys().isdisjoint(
        fields
    ):
        return False
    # The day in "remind me at [6 pm] that the rent is due [Monday]" is not the reminder's.
    if "topic" in parsed.chart[mention.end] and not has_date_fields(mention.fields):
        return False
    merged_fields = mention.fields | fields
    if "now" in merged_fields or not are_compatible(merged_fields):
        return False
    if has_date_fields(mention.fields) and has_date_fields(fields):
        if (has_day(mention.fields) and has_day(fields)) or not is_complete(merged_fields):
            return False
    elif sum_time_units(merged_fields):
        return False
    for index in range(mention.end, expression.start):
        for end, _, _ in parsed.chart[index].get("separator", ()):
            if expression.start in parsed.skip_connectors(end):
                return False
    mention.end, mention.fields = expression.end, merged_fields
    return True


def _is_range_gap(parsed: ParsedText, start: int, end: int) -> bool:
    """Return whether the tokens from `start` to `end` are one separator, with or without connectors."""
    return start == end or any(
        end in parsed.skip_connectors(separator_end)
        for index in parsed.skip_connectors(start)
        for separator_end, _, _ in parsed.chart[index].get("separator", ())
    )


def _add_distant_day_part(parsed: ParsedText, mention: Mention) -> None:
    """Disambiguate a clock time by the only part of the day in the utterance: शाम को मुझे [सात बजे] जगाना."""
    if len(list_times_of_day(mention.fields)) == 2:
        day_parts = {
            edges[symbol][-1][1]
            for edges in parsed.chart
            for symbol in ("day_part", "today_part")
            if symbol in edges
        }
        if len(day_parts) == 1 and list_times_of_day(
            fields := mention.fields | {"day_part": day_parts.pop()}
        ):
            mention.fields = fields


def _prefer_afternoon(mention: Mention) -> None:
    """Make 15:00 the default reading of "at 3". It stays ambiguous."""
    times = list_times_of_day(mention.fields)
    if len(times) == 2 and 1 <= times[0] // HOUR <= MAX_AFTERNOON_HOUR:
        mention.fields = mention.fields | {"clock": Clock(times[1], True)}


def _propagate_range_fields(first: Mention, second: Mention, is_rescheduling: bool) -> None:
    """Share what two joined mentions state once: "pm" and the day in "from 3 to 5 pm tomorrow".

    `second.continues_previous` is cleared where `second` need not follow `first`: "move 7 am to 6 am".
    """
    first_times, second_times = list_times_of_day(first.fields), list_times_of_day(second.fields)
    if is_rescheduling:
        second.continues_previous = False
    if not (first_times and second_times):
        _share_month_and_year(first, second, is_rescheduling)
        return

    def measure_distance(times: tuple[int, int]) -> int:
        forward = (times[1] - times[0]) % DAY
        return min(forward, DAY - forward) if is_rescheduling else forward or DAY

    start, end = min(product(first_times, second_times), key=measure_distance)
    # "From 3 to 5" stays ambiguous, and "from 9 to 5" does not.
    if len(first_times) == 1 or len(second_times) == 1 or end != second_times[0] or start < 12 * HOUR < end:
        for mention, times, seconds in ((first, first_times, start), (second, second_times, end)):
            if len(times) == 2:
                mention.fields = mention.fields | {"clock": Clock(seconds, False)}
    if end < start and not end < 12 * HOUR <= start:
        second.continues_previous = False
    if start <= end and not is_rescheduling and not has_date_fields(first.fields):
        _copy_date(second, first)


def _share_month_and_year(first: Mention, second: Mention, is_rescheduling: bool) -> None:
    """Complete either of two joined days from the other: "the 3rd to the 5th of May", "May 3 or 4"."""
    for source, target in ((second, first), (first, second)):
        # "Move May 3 to May 5, 2030" changes the year.
        if "day" not in source.fields or not (
            target.fields.keys() == {"day"}
            or (target.fields.keys() == {"day", "month"} and not is_rescheduling)
        ):
            continue
        keys = source.fields.keys() & {"month", "month_offset", "year", "year_offset"}
        fields = {key: source.fields[key] for key in keys} | target.fields
        # "The 28th to the 3rd of May" starts in another month.
        start, end = (
            ((fields | mention.fields).get("month", 0), mention.fields["day"]) for mention in (first, second)
        )
        if are_compatible(fields) and (start < end or is_rescheduling):
            target.fields = fields


def _copy_date(source: Mention, target: Mention) -> None:
    """Give `target` the day of `source`, if it has one."""
    if has_day(source.fields) and SHIFT_KEYS.isdisjoint(source.fields):
        target.fields = target.fields | {
            key: value for key, value in source.fields.items() if key not in TIME_KEYS
        }
