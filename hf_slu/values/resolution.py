# SPDX-License-Identifier: Apache-2.0
"""Resolves slot text to numbers, durations, dates and times. `docs/values.md` lists the conventions."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from fractions import Fraction
from typing import Any

from ..core.errors import InputError
from ..core.records import parse_reference_time
from .anchoring import SHIFT_KEYS, TIME_KEYS, has_date_fields, is_complete, sum_time_units
from .expressions import Expression, ParsedText, Span, select_expression
from .grammar import UNIT_SECONDS
from .moments import resolve_mentions
from .tokenization import tokenize_text
from .vocabulary import load_vocabulary

SLOT_TYPES = ("number", "ordinal", "duration", "date", "time", "datetime")
# Larger values are not representable in every JSON parser.
MAX_MAGNITUDE = 10**308

Value = int | float | str
_QUANTITY_TYPES = ("number", "ordinal", "duration")


def resolve_value(
    text: str, slot_type: str, language: str | None = None, reference_time: datetime | str | None = None
) -> Value | None:
    """Resolve a number, a duration, a date or a time that is written in words or digits.

    Args:
        text: The whole expression, such as "साढ़े सात बजे" or "in twenty minutes".
        slot_type: One of `SLOT_TYPES`.
        language: A tag such as "en", "hi-IN" or "hi-Latn". None reads every language that has a table. For
            a language without a table, only what is unambiguous in digits is resolved.
        reference_time: The moment of the utterance, as a `datetime` or in ISO 8601. The default is the
            local time, without a zone.

    Returns:
        A number, a duration in seconds, or a date, time or timestamp in ISO 8601. A timestamp has an offset
        if `reference_time` has a zone. None if `text` is not one unambiguous value of `slot_type`.

    Raises:
        InputError: If an argument has the wrong type, or `slot_type` is unknown.
    """
    _validate_arguments(text, language)
    _validate_slot_type(slot_type, "`slot_type`")
    return _resolve_spans(
        text, [(0, len(text))], [slot_type], language, parse_reference_time(reference_time)
    )[0]


def resolve_slots(
    text: str,
    slots: Sequence[Mapping[str, Any]],
    slot_types: Mapping[str, str],
    language: str | None = None,
    reference_time: datetime | str | None = None,
) -> list[Value | None]:
    """Resolve the typed slots of an utterance, each with its context.

    Slots that together name one moment ("कल", "सुबह", "सात बजे") each get that moment.

    Args:
        text: The utterance.
        slots: Mappings with a `label`, and `start` and `end` character offsets into `text`.
        slot_types: One of `SLOT_TYPES` for each label to resolve.
        language: As in `resolve_value`.
        reference_time: As in `resolve_value`.

    Returns:
        One value for each slot. None for a label without a type, and for a slot that cannot be resolved.

    Raises:
        InputError: If an argument has the wrong type, or a slot type is unknown.
    """
    _validate_arguments(text, language)
    for label, slot_type in slot_types.items():
        _validate_slot_type(slot_type, f"The type of {label!r} in `slot_types`")
    reference_time = parse_reference_time(reference_time)
    typed_slots = [slot for slot in slots if slot["label"] in slot_types]
    if not typed_slots:
        return [None] * len(slots)
    offsets = [(slot["start"], slot["end"]) for slot in typed_slots]
    types = [slot_types[slot["label"]] for slot in typed_slots]
    values = iter(_resolve_spans(text, offsets, types, language, reference_time))
    return [next(values) if slot["label"] in slot_types else None for slot in slots]


def find_values(
    text: str, slot_type: str, language: str | None = None, reference_time: datetime | str | None = None
) -> list[tuple[int, int, Value]]:
    """Find the values of one type in untagged text.

    Without a slot as evidence the rules are stricter: a bare "5" is a number but not a time, and the numbers
    inside a date, a time or a duration are not listed as numbers.

    Args:
        text: The utterance.
        slot_type: One of `SLOT_TYPES`.
        language: As in `resolve_value`.
        reference_time: As in `resolve_value`.

    Returns:
        (start, end, value) for each match, with character offsets, in order and without overlaps.

    Raises:
        InputError: If an argument has the wrong type, or `slot_type` is unknown.
    """
    _validate_arguments(text, language)
    _validate_slot_type(slot_type, "`slot_type`")
    reference_time = parse_reference_time(reference_time)
    parsed = ParsedText(text, load_vocabulary(language), (_get_grammar_type(slot_type), "datetime"))
    temporal_expressions = list(_scan_expressions(parsed, "datetime"))
    matches: list[tuple[Span, Value | None]] = []
    if slot_type in _QUANTITY_TYPES:
        excluded_indices = _collect_excluded_indices(parsed, temporal_expressions, slot_type)
        for expression in _scan_expressions(parsed, slot_type):
            if excluded_indices.isdisjoint(range(expression.start, expression.end)):
                matches.append(
                    (Span(expression.start, expression.end), _format_quantity(parsed, expression, slot_type))
                )
    else:
        mentions = resolve_mentions(parsed, temporal_expressions, reference_time)
        has_unknown_day = parsed.has_untagged_day(temporal_expressions)
        for expression, mention in zip(temporal_expressions, mentions, strict=True):
            if span := _select_typed_span(parsed, expression, slot_type):
                matches.append((span, mention.format_value(slot_type, has_unknown_day)))
    tokens = parsed.tokens
    return [
        (tokens[start].start, tokens[end - 1].end, value)
        for (start, end), value in matches
        if value is not None
    ]


def has_currency(text: str, language: str | None) -> bool:
    """Return whether `text` has a currency word or symbol."""
    _, chart = tokenize_text(text, load_vocabulary(language))
    return any("currency" in edges or "minor_currency" in edges for edges in chart)


def _validate_arguments(text: str, language: str | None) -> None:
    if not isinstance(text, str):
        raise InputError(f"`text` must be a string, got {type(text).__name__}")
    if language is not None and not isinstance(language, str):
        raise InputError(f"`language` must be a tag such as 'hi-IN' or None, got {language!r}")


def _validate_slot_type(slot_type: str, parameter: str) -> None:
    if slot_type not in SLOT_TYPES:
        raise InputError(f"{parameter} must be one of {', '.join(SLOT_TYPES)}, got {slot_type!r}")


def _get_grammar_type(slot_type: str) -> str:
    """Return the type to parse as. An ordinal differs from a number only in untagged text."""
    return "number" if slot_type == "ordinal" else slot_type


def _resolve_spans(
    text: str,
    offsets: list[tuple[int, int]],
    slot_types: list[str],
    language: str | None,
    reference_time: datetime,
) -> list[Value | None]:
    """Return the value of each character span in `offsets`, read as the type at the same index."""
    slot_types = list(map(_get_grammar_type, slot_types))
    parsed = ParsedText(text, load_vocabulary(language), slot_types, offsets)
    values: list[Value | None] = [None] * len(offsets)
    temporal_expressions = {}
    for index, slot_type in enumerate(slot_types):
        if expression := parsed.find_slot_expression(index, slot_type):
            if slot_type in _QUANTITY_TYPES:
                values[index] = _format_quantity(parsed, expression, slot_type)
            else:
                temporal_expressions[index] = expression
    if temporal_expressions:
        expressions = list(temporal_expressions.values())
        mentions = resolve_mentions(parsed, expressions, reference_time)
        has_unknown_day = parsed.has_untagged_day(expressions) or any(
            slot_type in ("date", "datetime") and index not in temporal_expressions
            for index, slot_type in enumerate(slot_types)
        )
        for index, mention in zip(temporal_expressions, mentions, strict=True):
            values[index] = mention.format_value(slot_types[index], has_unknown_day)
    return values


def _format_quantity(parsed: ParsedText, expression: Expression, slot_type: str) -> int | float | None:
    """Return a number, or a duration in seconds, as an int if it is integral."""
    number: int | Fraction = expression.value
    if slot_type == "duration":
        number = sum(UNIT_SECONDS[unit] * amount for unit, amount in expression.value)
    else:
        number *= _find_range_scale(parsed, expression)
    if not -MAX_MAGNITUDE <= number <= MAX_MAGNITUDE:
        return None
    return int(number) if number.denominator == 1 else float(number)


def _find_range_scale(parsed: ParsedText, expression: Expression) -> int:
    """Return the scale that the end of a range states for both numbers, as in "[2] to 3 lakh", or else 1."""
    for start, _, _ in parsed.chart[expression.end].get("separator", ()):
        for _, (value, scale), _ in parsed.chart[start].get("scaled", ()):
            if 0 < expression.value * scale < value:
                return int(scale)
    return 1


def _scan_expressions(parsed: ParsedText, slot_type: str) -> Iterator[Expression]:
    """Yield the longest expressions from left to right, without overlaps."""
    start = 0
    while start < len(parsed.tokens):
        candidates = _list_standalone_expressions(parsed, start, slot_type)
        end = max((candidate.end for candidate in candidates), default=start + 1)
        # "At seven" yields to "seven pm", which starts after the preposition.
        if candidates and any(
            other.end > end
            for index in parsed.skip_connectors(start)[1:]
            for other in _list_standalone_expressions(parsed, index, slot_type)
        ):
            end = start + 1
        elif (expression := select_expression(candidates)) and not (
            parsed.is_fragment(expression) or parsed.has_period_length(expression)
        ):
            yield expression
        start = end


def _list_standalone_expressions(parsed: ParsedText, start: int, slot_type: str) -> list[Expression]:
    if slot_type == "ordinal":
        expressions = [Expression(start, *edge) for edge in parsed.chart[start].get("ordinal", ())]
    else:
        expressions = parsed.list_expressions(start, slot_type) if parsed.chart[start] else []
    return [expression for expression in expressions if _is_standalone(parsed, expression, slot_type)]


def _is_standalone(parsed: ParsedText, expression: Expression, slot_type: str) -> bool:
    """Return whether `expression` is a value without a slot as evidence."""
    tokens, start, end = parsed.tokens, expression.start, expression.end
    for index in (start, end):
        # Part of a longer word: "mp3", "5g", "21st".
        is_attached = 0 < index < len(tokens) and tokens[index - 1].end == tokens[index].start
        if is_attached and (tokens[index - 1].text[-1:] + tokens[index].text[:1]).isalnum():
            return False
    # भेज दो सौ रुपये is "send 100 rupees" or "send 200 rupees".
    if "imperative" in parsed.chart[start] and "verb_stem" in parsed.chart[start - 1]:
        return False
    # "A second alarm" and "a third ticket" have ordinals.
    is_ordinal_phrase = "ordinal" in parsed.chart[end - 1] and "indefinite_article" in parsed.chart[end - 2]
    if slot_type != "ordinal" and is_ordinal_phrase and parsed.is_unknown_word(end):
        return False
    if slot_type == "number":
        # राहुल को पांच सौ दो is "give Rahul 500" or "502 to Rahul".
        is_final_verb = "imperative" in parsed.chart[end - 1] and parsed.is_clause_end(end)
        if is_final_verb and "scale" in parsed.chart[end - 2] and end - start < len(tokens):
            return False
        # The start of "twenty first"
        is_ordinal = any(edge[0] > end for edge in parsed.chart[start].get("ordinal", ()))
        # "Two fifty" and "one zero nine" are not several numbers.
        return not (is_ordinal or "cardinal" in parsed.chart[start - 1] or "cardinal" in parsed.chart[end])
    if slot_type == "ordinal":
        # पहले also means "before" and "ago".
        return "before" not in parsed.chart[start]
    if slot_type == "duration":
        # "80s", "5 m" and "3 d" are seldom durations, unlike "1h30m".
        return len(expression.value) > 1 or "unit_letter" not in parsed.chart[end - 1]
    # "2h 15m" is not 02:15.
    if any(edge[0] == end and len(edge[1]) > 1 for edge in parsed.chart[start].get("duration", ())):
        return False
    fields = expression.value
    is_day_of_month = "day" in fields and ("month_offset" in fields or "any_month" in fields)
    if expression.bare_span and not (is_day_of_month or _starts_time_range(parsed, expression)):
        return False
    return is_complete(fields) or fields.keys() == {"week_offset"} or "needs_origin" in fields


def _starts_time_range(parsed: ParsedText, expression: Expression) -> bool:
    """Return whether `expression` ends in the bare hour of "from 3 to 5 pm" or "3 से 5 बजे"."""
    start, end, fields = expression.components[-1]
    following = parsed.chart[end]
    if "clock" not in fields or expression.bare_span != (start, end) or "separator" not in following:
        return False
    if "range_start" not in parsed.chart[start - 1] and "since" not in following and "dash" not in following:
        return False
    return any("clock" in edge[1] for edge in parsed.chart[end + 1].get("component", ()))


def _collect_excluded_indices(
    parsed: ParsedText, temporal_expressions: list[Expression], slot_type: str
) -> set[int]:
    """Return the tokens that belong to a value of another type, such as the 5 of "5 pm"."""
    indices: set[int] = set()
    for expression in temporal_expressions:
        for start, end, fields in expression.components:
            is_certain = "on" in parsed.chart[start - 1] or any(
                edge[0] == end for edge in parsed.chart[start].get("component", ())
            )
            if "shift" not in fields and (is_certain or "clock" in fields or len(expression.components) > 1):
                indices.update(range(start, end))
    if slot_type != "duration":
        for expression in _scan_expressions(parsed, "duration"):
            indices.update(range(expression.start, expression.end))
    return indices


def _select_typed_span(parsed: ParsedText, expression: Expression, slot_type: str) -> Span | None:
    """Return the tokens of `expression` that state a `slot_type`: the date of "[tomorrow] at 7"."""
    spans = []
    for start, end, fields in expression.components:
        has_time_units = bool(sum_time_units(fields))
        is_time = has_time_units or not TIME_KEYS.isdisjoint(fields)
        is_date = has_date_fields(fields) and not (has_time_units and SHIFT_KEYS.issuperset(fields))
        if {"date": is_date, "time": is_time, "datetime": True}[slot_type]:
            spans.append((start, end))
    if not spans:
        return None
    start, end = spans[0][0], spans[-1][1]
    while end - start > 1 and ("at" in parsed.chart[start] or "on" in parsed.chart[start]):
        start += 1
    return Span(start, end)
