# SPDX-License-Identifier: Apache-2.0
"""Finds the expression that covers a slot, or that starts at a token of untagged text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from .anchoring import are_compatible, has_day, is_complete
from .chart_parser import MAX_EXPRESSION_TOKENS, fill_chart
from .grammar import Fields, get_grammar
from .tokenization import tokenize_text
from .vocabulary import Vocabulary

# How many tokens before a slot its expression may start.
MAX_CONTEXT_TOKENS = 8
MAX_CONNECTORS = 4
COMPONENT_COST = 4

_PADDING_SYMBOLS = ("connector", "boundary")
_PADDING_SYMBOLS_BY_TYPE = {
    "number": (*_PADDING_SYMBOLS, "bound"),
    "duration": (
        *_PADDING_SYMBOLS,
        "bound",
        "duration_suffix",
        "additional",
        "relative",
        "nearest",
        "after",
        "before",
        "after_origin",
        "before_origin",
        "ago",
        "now",
    ),
}
# After a number, these show that it is a quantity and not an hour, a day or a year.
_QUANTITY_SYMBOLS = frozenset({"unit", "currency", "minor_currency", "percent", "scale", "scale_suffix"})
# After a bare number, these show that it is only the start of a time or a range: दो ढाई बजे.
_NUMBER_CONTINUATION_SYMBOLS = {"cardinal", "decimal", "quarter_number", "clock", "meridiem", "oclock"}
# Next to a homograph, these show that it is used as a value.
_SUPPORTING_NEXT_SYMBOLS = _QUANTITY_SYMBOLS | {
    "oclock", "hour_then_minutes", "hour_less_minutes", "meridiem", "date_word", "month", "past_hour",
    "point", "over", "denominator",
}  # fmt: skip
_SUPPORTING_PREVIOUS_SYMBOLS = {
    "scale",
    "fraction_prefix",
    "currency",
    "point",
    "over",
    "hour_then_minutes",
    "month",
}
_NUMBER_SYMBOLS = {"cardinal", "ordinal", "decimal", "fraction", "quarter_number"}
_OPERAND_PREVIOUS_SYMBOLS = _NUMBER_SYMBOLS | {"unit", "indefinite_article"}
_OPERAND_NEXT_SYMBOLS = {"indefinite_article", "weekday", "to_hour", "fraction_prefix", "cardinal", "clock"}
_WEEKDAY_PREVIOUS_SYMBOLS = {"relative", "nearest", "on"}
_WEEKDAY_NEXT_SYMBOLS = {"month", "day_part", "clock", "comma"}
_NOUN_PHRASE_PREVIOUS_SYMBOLS = {"postposition", "determiner"}
_HINDI_SYMBOLS = _NOUN_PHRASE_PREVIOUS_SYMBOLS | {"auxiliary", "verb_stem"}
_TIME_START_SYMBOLS = _NUMBER_SYMBOLS | {"clock", "day_part", "indefinite_article"}
_CONTEXT_SYMBOLS = {"wake", "vague", "period", "unknown_day", "phrase", "date_phrase", "future_form"}
_CLAUSE_END_SYMBOLS = {"boundary", "comma", "particle"}
# The only context that changes a number slot: "minus [5]", "[2.5] lakh".
_NUMBER_CONTEXT_SYMBOLS = frozenset({"scale", "scale_suffix", "minus", "fraction_prefix"})
_DATE_KEYS = {"day", "weekday", "month", "day_offset", "day_distance", "week_offset", "month_offset"}


class Span(NamedTuple):
    """Token indices, with an exclusive end."""

    start: int
    end: int


class Expression(NamedTuple):
    """One reading of a token span.

    Attributes:
        value: A number, a `Duration`, or the `Fields` of a date or time.
        components: The span and the fields of each component of a date or time.
        bare_span: The component that is a date or time only inside a slot, if there is one.
    """

    start: int
    end: int
    value: Any
    cost: int
    components: tuple[tuple[int, int, Fields], ...] = ()
    bare_span: Span | None = None


class ParsedText:
    """A text with its chart.

    Args:
        text: The utterance.
        vocabulary: The words to read.
        slot_types: The type of each slot, then any further types whose rules are needed.
        slot_offsets: The character offsets of the typed slots, inside which homographs count as values.
    """

    def __init__(
        self,
        text: str,
        vocabulary: Vocabulary,
        slot_types: Sequence[str],
        slot_offsets: Sequence[tuple[int, int]] = (),
    ) -> None:
        self.tokens, self.chart = tokenize_text(text, vocabulary)
        self._token_starts = [token.start for token in self.tokens]
        self._token_ends = [token.end for token in self.tokens]
        self.slot_spans = [self.find_token_span(start, end) for start, end in slot_offsets]
        # The type of the slot that each token is in, or None.
        self._token_types: list[str | None] = [None] * len(self.chart)
        for (start, end), slot_type in zip(self.slot_spans, slot_types, strict=False):
            self._token_types[start:end] = [slot_type] * (end - start)
        self._temporal_expressions: dict[int, list[Expression]] = {}
        self._remove_unlikely_meanings()
        fill_chart(self.chart, get_grammar(frozenset(slot_types)))

    def find_token_span(self, start: int, end: int) -> Span:
        """Return the tokens that overlap the characters from `start` to `end`."""
        first = bisect_right(self._token_ends, start)
        return Span(first, max(first, bisect_left(self._token_starts, end)) if end > start else first)

    def has_symbol_ending_at(self, end: int, symbol: str) -> bool:
        """Return whether a word or a phrase of up to three words that means `symbol` ends at token `end`."""
        return any(
            edge[0] == end for edges in self.chart[max(end - 3, 0) : end] for edge in edges.get(symbol, ())
        )

    def _remove_unlikely_meanings(self) -> None:
        """Remove meanings that adjacent tokens rule out, and idioms and homographs outside of slots."""
        chart = self.chart
        for index, edges in enumerate(chart):
            if "to_hour" in edges and self._is_range_separator(index):
                del edges["to_hour"]
            # "20 - 30" is a range.
            if "dash" in edges and not _NUMBER_SYMBOLS.isdisjoint(chart[index - 1]):
                edges.pop("minus", None)
            # "1.30 hours" often means 1 hour 30 minutes.
            is_clock_like = "decimal" in edges and self.tokens[index].text.endswith((".15", ".30", ".45"))
            if is_clock_like and ("hour_unit" in chart[index + 1] or "minute_unit" in chart[index + 1]):
                del edges["decimal"]
            # In a sentence, "last day" is the final one rather than yesterday.
            if "final" in edges and "day_unit" in chart[index + 1] and len(self.tokens) > 2:
                edges.pop("relative", None)
            if self._token_types[index]:
                continue
            # "About" joins "tomorrow about 5", but not "at 5 about tomorrow's meeting".
            if "topic" in edges and _TIME_START_SYMBOLS.isdisjoint(chart[index + 1]):
                edges.pop("connector", None)
            if "idiom" in edges:
                end = edges["idiom"][-1][0]
                if not any(self._token_types[index:end]) and _QUANTITY_SYMBOLS.isdisjoint(chart[end]):
                    for idiom_edges in chart[index:end]:
                        idiom_edges.clear()
            elif "homograph" in edges and not self._is_homograph_supported(index):
                # Phrases that start with the word are not ambiguous: आधी रात.
                phrases = {
                    symbol: [edge for edge in edges[symbol] if edge[0] > index + 1] for symbol in edges
                }
                chart[index] = {
                    symbol: phrase_edges for symbol, phrase_edges in phrases.items() if phrase_edges
                }

    def _is_range_separator(self, index: int) -> bool:
        """Return whether the token joins two hours: "from five to six", "[five] to [six]", "10 to 11"."""
        previous, following = self.chart[index - 1], self.chart[index + 1]
        if "cardinal" not in previous:
            return False
        if index >= 2 and "range_start" in self.chart[index - 2]:
            return True
        if self._token_types[index - 1] and not self._token_types[index]:
            return True
        if "digits" in previous and "digits" in following:
            return bool(previous["cardinal"][0][1] < following["cardinal"][0][1])
        return False

    def _is_homograph_supported(self, index: int) -> bool:
        """Return whether the neighbors of a homograph make it a value: दो बजे, but not भेज दो."""
        previous, edges, following = self.chart[index - 1], self.chart[index], self.chart[index + 1]
        if len(self.tokens) == 1:
            return True
        if "count" in edges and self._is_count(index):
            return True
        # "500 रुपये दो" is "give 500 rupees".
        if "imperative" in edges and "currency" in previous and self.is_clause_end(index + 1):
            return False
        # "Ravi ke saath March mein" is "with Ravi in March".
        if "alternate_cardinal" in edges and ("month" in previous or "month" in following):
            return False
        # "The 5th of May", "May the 5th"
        if "month" in edges:
            is_after_day = (
                not _NUMBER_SYMBOLS.isdisjoint(previous) or "ordinal_suffix" in previous or "of" in previous
            )
            is_before_day = "imperative" not in following and not _NUMBER_SYMBOLS.isdisjoint(following)
            return is_after_day or is_before_day or "article" in following
        if "weekday" in edges and not (
            _WEEKDAY_PREVIOUS_SYMBOLS.isdisjoint(previous) and _WEEKDAY_NEXT_SYMBOLS.isdisjoint(following)
        ):
            return True
        if "now" in edges:
            return "after_origin" in previous or "since" in following
        if "relative" in edges:
            return "unit" in following
        # "दो दिन पहले", "an hour and a half", "पहला सोमवार", "half a million"
        if "cardinal" not in edges and not (
            _OPERAND_PREVIOUS_SYMBOLS.isdisjoint(previous) and _OPERAND_NEXT_SYMBOLS.isdisjoint(following)
        ):
            return True
        return not (
            _SUPPORTING_PREVIOUS_SYMBOLS.isdisjoint(previous)
            and _SUPPORTING_NEXT_SYMBOLS.isdisjoint(following)
        )

    def is_clause_end(self, index: int) -> bool:
        """Return whether token `index` is past the end of the text, or cannot be a noun that is counted."""
        return index == len(self.tokens) or not _CLAUSE_END_SYMBOLS.isdisjoint(self.chart[index])

    def is_unknown_word(self, index: int) -> bool:
        """Return whether token `index` exists and can be no part of an expression."""
        return index < len(self.tokens) and self.chart[index].keys() <= _CONTEXT_SYMBOLS

    def is_fragment(self, expression: Expression) -> bool:
        """Return whether `expression` is only a part of a phrase with another value: "a few [hundred]"."""
        start, end = expression.start, expression.end
        # "2 minutes 30" is not two minutes.
        if "unit" in self.chart[end - 1] and any(
            10 <= count < 60 and self.is_clause_end(count_end) and not self._token_types[end]
            for count_end, count, _ in self.chart[end].get("cardinal", ())
        ):
            return True
        symbols = ("phrase", "date_phrase") if expression.components else ("phrase",)
        for index, symbol in product(range(max(start - MAX_CONTEXT_TOKENS, 0), end), symbols):
            for phrase_end, _, _ in self.chart[index].get(symbol, ()):
                starts_earlier = index + ("article" in self.chart[index]) < start
                if phrase_end > (start if starts_earlier else end):
                    return True
        return False

    def has_period_length(self, expression: Expression) -> bool:
        """Return whether the shift of `expression` may be the length of a period from its origin."""
        for start, end, fields in expression.components:
            if "shift" not in fields:
                continue
            following, start_type = self.chart[end], self._token_types[start]
            # "कल से तीन दिन के लिए"
            if "day_distance" in fields or "day_offset" in fields:
                return "for" in following or self._token_types[end - 1] == "duration"
            # "For 3 days from [March 5]", but not "for 10 minutes from now"
            if "range_start" in self.chart[end - 1] and following.keys().isdisjoint(("now", "today")):
                previous = self.chart[start - 1]
                is_length = "for" in previous or not _OPERAND_PREVIOUS_SYMBOLS.isdisjoint(previous)
                return start_type == "duration" or (is_length and not start_type)
        return False

    def has_untagged_day(self, expressions: Sequence[Expression]) -> bool:
        """Return whether the text names a day other than today outside of `expressions`."""
        covered_indices = {index for start, end, *_ in expressions for index in range(start, end)}
        return any(
            "unknown_day" in edges
            or any(
                not _DATE_KEYS.isdisjoint(fields) and fields.get("day_offset") != 0
                for _, fields, _ in edges.get("component", ())
            )
            for index, edges in enumerate(self.chart)
            if index not in covered_indices
        )

    def _is_count(self, index: int) -> bool:
        """Return whether a homograph is in a position that only a number can take: मुझे दो टिकट, दो से ज्यादा."""
        previous, following = self.chart[index - 1], self.chart[index + 1]
        if "verb_stem" in previous or "cardinal" in following:
            return False
        if "imperative" in self.chart[index] and "postposition" in following:
            return True
        is_coordinated = "separator" in following and "cardinal" in self.chart[index + 2]
        if self.is_clause_end(index + 1) and not (is_coordinated or "postposition" in following):
            return False
        if index == 0:
            # "Do" and "teen" also start English sentences.
            symbols = set().union(*self.chart)
            return not (self.tokens[0].text.isascii() and _HINDI_SYMBOLS.isdisjoint(symbols))
        return not _NOUN_PHRASE_PREVIOUS_SYMBOLS.isdisjoint(previous)

    def _strip_padding(self, span: Span, slot_type: str) -> Span:
        """Return `span` without the prepositions and punctuation at its ends."""
        start, end = span
        symbols = _PADDING_SYMBOLS_BY_TYPE.get(slot_type, _PADDING_SYMBOLS)
        while end - start > 1:
            ends = [
                edge[0] for symbol in symbols for edge in self.chart[start].get(symbol, ()) if edge[0] < end
            ]
            if not ends:
                break
            start = max(ends)
        index = max(start + 1, end - 3)
        while index < end:
            edges = self.chart[index]
            if any(edge[0] == end for symbol in symbols if symbol in edges for edge in edges[symbol]):
                end, index = index, max(start + 1, index - 3)
            else:
                index += 1
        return Span(start, end)

    def list_expressions(self, start: int, slot_type: str) -> list[Expression]:
        """Return every expression that starts at token `start`. Dates and times are listed together."""
        if slot_type in ("number", "duration"):
            edges = self.chart[start].get("amount" if slot_type == "number" else "duration", ())
            return [Expression(start, *edge) for edge in edges]
        if start not in self._temporal_expressions:
            self._temporal_expressions[start] = list(
                self._extend_expression(Expression(start, start, {}, 0), start)
            )
        return self._temporal_expressions[start]

    def _extend_expression(self, head: Expression, start: int) -> Iterator[Expression]:
        """Yield every way to continue `head` with components from token `start` on."""
        edges = self.chart[start]
        for symbol in ("component", "weak_component", "bare_component"):
            for end, fields, cost in edges.get(symbol, ()):
                if not head.value.keys().isdisjoint(fields):
                    continue
                following = self.chart[end]
                bare_span = head.bare_span
                if symbol != "component" or "year" in fields:
                    if self._is_quantity(end, is_bare=symbol == "bare_component"):
                        continue
                    if symbol == "bare_component" or (
                        symbol == "weak_component" and self.is_unknown_word(end)
                    ):
                        if bare_span:
                            continue
                        bare_span = Span(start, end)
                merged_fields = head.value | fields
                if not are_compatible(merged_fields):
                    continue
                components = (*head.components, (start, end, fields))
                expression = Expression(
                    head.start, end, merged_fields, head.cost + cost + COMPONENT_COST, components, bare_span
                )
                yield expression
                if following and end - head.start < MAX_EXPRESSION_TOKENS:
                    for next_start in self.skip_connectors(end):
                        yield from self._extend_expression(expression, next_start)

    def _is_quantity(self, end: int, is_bare: bool) -> bool:
        """Return whether the number before token `end` counts something, or continues in another number."""
        last, following = self.chart[end - 1], self.chart[end]
        if "cardinal" not in last and "quarter_number" not in last and "decimal" not in last:
            return False
        is_continued = is_bare and not _NUMBER_CONTINUATION_SYMBOLS.isdisjoint(following)
        return is_continued or not _QUANTITY_SYMBOLS.isdisjoint(following)

    def skip_connectors(self, start: int) -> list[int]:
        """Return `start` and each index that only connectors separate from it."""
        indices = [start]
        for index in indices:
            edges = self.chart[index]
            # "For" joins the parts of one slot, but not two slots: "is it booked [today] for [Friday]".
            for end, _, _ in (
                *edges.get("connector", ()),
                *(edges.get("for", ()) if self._token_types[index] else ()),
            ):
                if end not in indices and end - start <= MAX_CONNECTORS:
                    indices.append(end)
        return indices

    def find_slot_expression(self, slot_index: int, slot_type: str) -> Expression | None:
        """Return the longest expression that covers a slot, or None if there is none or it is ambiguous."""
        slot_span = self.slot_spans[slot_index]
        if not 0 < slot_span.end - slot_span.start <= 2 * MAX_EXPRESSION_TOKENS:
            return None
        required = self._strip_padding(slot_span, slot_type)
        candidates = []
        for start in range(required.start, max(slot_span.start - MAX_CONTEXT_TOKENS, 0) - 1, -1):
            if not self.chart[start]:
                continue
            expressions = self.list_expressions(start, slot_type)
            if slot_type == "number":
                expressions += [Expression(start, *edge) for edge in self.chart[start].get("ordinal", ())]
            # A leading preposition adds no length: "at [seven] pm" is "seven pm" rather than "at seven".
            has_preposition = "at" in self.chart[start] or "on" in self.chart[start]
            content_start = (
                min(max(self.skip_connectors(start)), required.start) if has_preposition else start
            )
            candidates += [
                expression._replace(start=content_start) if has_preposition else expression
                for expression in expressions
                if expression.end >= required.end
                and self._is_valid_for_slot(expression, slot_span, slot_type)
            ]
        expression = select_expression(candidates)
        return None if expression is None or self.is_fragment(expression) else expression

    def _includes_unrelated_number(self, expression: Expression, slot_span: Span) -> bool:
        """Return whether a date or time takes a number next to its slot for an hour, a day or a year."""
        index = slot_span.start - 1
        # "Table for 4 [10 pm]", but not "at seven [ten am]", "seven [ten] am" or "twenty [two March]"
        if (
            expression.start <= index < slot_span.end - 2
            and self.chart[index].keys() & {"cardinal", "tens"} == {"cardinal"}
            and not self._token_types[index]
            and "at" not in self.chart[index - 1]
            and any(value <= 12 for _, value, _ in self.chart[index + 1].get("cardinal", ()))
        ):
            return True
        for start, end, fields in expression.components:
            # "Table for 2 [March 15]", "[March 15] 10 people"
            if 0 <= fields.get("year", -1) < 100 and (start, end) == expression.bare_span:
                return not (
                    self._token_types[start] and (self._token_types[end - 1] or self.is_clause_end(end))
                )
            # "Pay 2000 on [March 15]", but not "in 2028 on [March 15]"
            if fields.keys() == {"year"} and end <= slot_span.start and not self._token_types[start]:
                return "in" not in self.chart[start - 1] and "postposition" not in self.chart[end]
        return False

    def _is_valid_for_slot(self, expression: Expression, slot_span: Span, slot_type: str) -> bool:
        """Return whether `expression` is of `slot_type`, and reads only admissible context."""
        if slot_type in ("number", "duration"):
            context = (*range(expression.start, slot_span.start), *range(slot_span.end, expression.end))
            return not any(
                self._token_types[index]
                or (slot_type == "number" and _NUMBER_CONTEXT_SYMBOLS.isdisjoint(self.chart[index]))
                for index in context
            )
        if self._includes_unrelated_number(expression, slot_span) or self.has_period_length(expression):
            return False
        fields = expression.value
        if bare_span := expression.bare_span:
            is_in_slot = bare_span.start < slot_span.end and slot_span.start < bare_span.end
            if not is_in_slot and not (slot_type == self._token_types[bare_span.end - 1] == "datetime"):
                return False
            bare_fields = next(
                fields for start, _, fields in expression.components if start == bare_span.start
            )
            if slot_type == "date" and "clock" in bare_fields and "day_part" not in fields:
                return False
            if slot_type == "time" and "clock" not in bare_fields:
                return False
            # "In 5" is a duration without its unit.
            if (
                bare_span == (slot_span.start + 1, slot_span.end)
                and "future_prefix" in self.chart[slot_span.start]
            ):
                return False
            # "The third day" usually counts from an event, and "the 27th day" from the start of the month.
            if (
                fields.keys() == {"day"}
                and fields["day"] <= 7
                and "date_suffix" in self.chart[bare_span.end - 1]
            ):
                return False
        if not is_complete(fields):
            # "Next week" may be completed by a slot elsewhere in the utterance, and is unresolved otherwise.
            return len(expression.components) == 1 and not bare_span
        if slot_type == "time":
            return not {"clock", "day_part", "now", "shift", "end"}.isdisjoint(fields)
        return slot_type == "datetime" or has_day(fields) or "now" in fields


def select_expression(candidates: list[Expression]) -> Expression | None:
    """Return the longest candidate, then the one with the lowest cost. A tie between values gives None."""
    if len(candidates) < 2:
        return candidates[0] if candidates else None
    ranks = [(candidate.start - candidate.end, candidate.cost) for candidate in candidates]
    best_rank = min(ranks)
    best, *others = (
        candidate for candidate, rank in zip(candidates, ranks, strict=True) if rank == best_rank
    )
    return best if all(other.value == best.value for other in others) else None
