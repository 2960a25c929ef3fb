# SPDX-License-Identifier: Apache-2.0
"""Users' regular expressions for slot values."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ..core.errors import InputError

SlotPatterns = list[tuple[str, re.Pattern[str]]]


def compile_patterns(slot_patterns: Mapping[str, Iterable[str]]) -> SlotPatterns:
    """Return a (label, compiled pattern) pair for each regular expression of each label."""
    compiled = []
    for label, patterns in slot_patterns.items():
        for pattern in patterns:
            try:
                compiled.append((label, re.compile(pattern)))
            except re.error as error:
                raise InputError(
                    f"`slot_patterns`: invalid pattern {pattern!r} for {label!r}: {error}"
                ) from None
    return compiled


def find_pattern_matches(
    patterns: SlotPatterns, text: str, spans: Sequence[tuple[int, int]]
) -> Iterator[tuple[str, int, int]]:
    """Yield the label, first word index and last word index of each match that covers whole words."""
    first_by_start = {start: index for index, (start, _) in enumerate(spans)}
    last_by_end = {end: index for index, (_, end) in enumerate(spans)}
    for label, pattern in patterns:
        for match in pattern.finditer(text):
            start, end = match.end() - len(match[0].lstrip()), match.start() + len(match[0].rstrip())
            if start < end and start in first_by_start and end in last_by_end:
                yield label, first_by_start[start], last_by_end[end]
