# SPDX-License-Identifier: Apache-2.0
"""Word and grapheme cluster boundaries, with the standard library only.

`split_words` mirrors the pattern of the word pre-tokenizer, because tokenizers 1.0 reports no offsets.
`re` has no Unicode properties, so patterns match a string of character classes, one per character:

    l letter    u letter of an unspaced script    d digit    s separator
    m mark      n mark of an unspaced script      p other    x removed by the normalizer
"""

import re
import unicodedata
from functools import lru_cache

JOINERS = "\u200c\u200d"
UNSPACED_LETTER_PATTERN = "u(?:x*[mn])*"
WORD_PATTERN = "[lm](?:x*[lm])*|d(?:x*d)*|[upn](?:x*[mn])*"

# The letters and marks of Thai, Lao, Myanmar, Khmer, Han, Hiragana and Katakana.
_UNSPACED_CHARACTER = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u303b\u3041-\u3096\u309d-\u30ff\u31f0-\u9fff\ua9e0-\ua9ff"
    "\uaa60-\uaa7f\uf900-\ufaff\uff66-\uff6f\uff71-\uff9d"
    "\U00016fe3-\U00016ff1\U0001aff0-\U0001b16f\U00020000-\U0003ffff]"
)
# Cluster extenders that are not combining marks: Thai and Lao AM, halfwidth voicing, skin tones, emoji tags.
_EXTENDER = re.compile(f"[{JOINERS}\u0e33\u0eb3\uff9e\uff9f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]")
# Myanmar's and Khmer's viramas join two consonants, each of which is a word.
_CONJUNCT_VIRAMAS = "\u1039\u17d2"


@lru_cache(maxsize=1 << 14)
def classify_character(character: str) -> str:
    category = unicodedata.category(character)
    is_unspaced = _UNSPACED_CHARACTER.match(character)
    if category[0] == "L":
        return "u" if is_unspaced else "l"
    if category[0] == "M" or character in JOINERS:
        return "n" if is_unspaced else "m"
    if character.isspace() or character == "▁":
        return "s"
    return "d" if category == "Nd" else "p"


def split_words(text: str) -> list[tuple[int, int]]:
    """Return the start and end offset of each word."""
    return [match.span() for match in re.finditer(WORD_PATTERN, "".join(map(classify_character, text)))]


def _is_regional_indicator(character: str) -> bool:
    return "\U0001f1e6" <= character <= "\U0001f1ff"


def _is_inside_cluster(text: str, offset: int) -> bool:
    """Apply the rules of UAX #29 that can join two words."""
    if not 0 < offset < len(text):
        return False
    previous, character = text[offset - 1], text[offset]
    category = unicodedata.category(character)
    if category[0] == "M" or _EXTENDER.match(character):
        return not previous.isspace()
    if _is_regional_indicator(character):
        start = offset
        while start and _is_regional_indicator(text[start - 1]):
            start -= 1
        return (offset - start) % 2 == 1
    # Emoji newer than this Python's Unicode database are unassigned (Cn), and a few arrows are Sm.
    is_joined_emoji = previous == "\u200d" and category in ("So", "Sm", "Cn")
    return is_joined_emoji or (previous in _CONJUNCT_VIRAMAS and category == "Lo")


def find_cluster_boundary(text: str, offset: int, step: int) -> int:
    """Return the nearest grapheme cluster boundary from `offset`, in the direction `step` (1 or -1)."""
    while not text.isascii() and _is_inside_cluster(text, offset):
        offset += step
    return offset
