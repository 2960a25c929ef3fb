# SPDX-License-Identifier: Apache-2.0
"""Rule-based handling of a trailing "'s", for slot labels whose spans always include it.

A multilingual encoder that learns to tag "'s" also tags its counterparts (Hindi का, Japanese の), which
are separate words and seldom part of a slot.
"""

import re

from .records import Slot, make_slot

_POSSESSIVE = re.compile(r"(?<=\w)['’][sS](?!\w)")


def skip_possessive(text: str, position: int) -> int:
    """Return the end of an "'s" that starts at `position`, or `position` if there is none."""
    return position + 2 if _POSSESSIVE.match(text, position) else position


def strip_possessive(text: str, slot: Slot) -> Slot:
    """Return `slot` without its trailing "'s", if it has one."""
    stem_end = slot["end"] - 2
    if stem_end > slot["start"] and _POSSESSIVE.match(text, stem_end):
        return make_slot(text, slot["label"], slot["start"], stem_end)
    return slot
