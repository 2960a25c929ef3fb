# SPDX-License-Identifier: Apache-2.0
"""Phonetic comparison of a Devanagari word with a Latin one.

A word is split into consonant classes and the vowel groups around them. Two words can match only if their
consonants are equal, which makes the consonants an index key. The vowel groups are then compared in pairs.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

# Aspiration, retroflexion and sibilant contrasts are merged, since Latin spelling does not keep them.
_CONSONANTS = str.maketrans("कखगघङचछजझञटठडढणतथदधनपफबभमरलळवशषसहंँ", "kkggnccjjnttddnttddnpfbbmrllvssshnn")
# For each vowel, regular expressions for its spellings in Indian words and in any word, English included.
# A non-initial य counts as a vowel, "ə" is the inherent vowel, and "·" is a silent one.
_VOWELS = {
    "अ": ("a", "[aeu]"),
    "ə": ("a?", "[aeu]?"),
    "·": ("", "[ae]?"),
    "आा": ("aa?", "aa?"),
    "इईिी": ("i|ee", "i|ee?|ea|ie|ei"),
    "उऊुू": ("u|oo", "u|oo|[oe]u"),
    "एे": ("e", "ei?|ai?"),
    "ऐैॅ": ("ai", "ai?|ei?"),
    "ओो": ("o", "o[aeu]?"),
    "औौ": ("au", "au|ou?"),
    "ऑॉ": ("o", "au?|o"),
    "ɪ": ("ai", "ai|ie?"),
    "य": ("i", "[ie]"),
}
_VOWEL_TABLES = [
    {ord(vowel): f"(?:{patterns[column]})" for vowels, patterns in _VOWELS.items() for vowel in vowels}
    for column in (0, 1)
]
_DEVANAGARI_RULES = {
    "ज्ञ": "ग्य",
    "[डढ]़": "र",
    "़": "",
    "ंह$": "ंग",
    "ऋ": "रि",
    "ृ": "्रि",
    "(?<=[क-ह])$": "·",
    "(?<=[क-ह])(?![ा-्·])": "ə",
    "ाइ": "ɪ",
    "^य": "y",
    "(?<=[िी])य|(?<=ल्)ह|ह·|[्ः]": "",
    "म(?=[पफबभ])": "न",
}
_LATIN_RULES = {
    "ph": "f",
    "gh(?=t)|(?<=o)h(?=n)": "",
    "ti(?=on)|c(?=[eiy])": "s",
    "ch(?=r)|c(?!c?h)|q": "k",
    "x": "ks",
    "z": "j",
    "t(?=ch)|(?<=[kgcjtdbswl])h+|h$": "",
    "(?<=.)i?y": "i",
    "(?<=[eo])w(?![aeiou])": "u",
    "w": "v",
    "m(?=[pfb])": "n",
}
_LATIN_STEPS, _DEVANAGARI_STEPS = (
    [(re.compile(pattern), replacement) for pattern, replacement in rules.items()]
    for rules in (_LATIN_RULES, _DEVANAGARI_RULES)
)
_CONSONANT_RUN = re.compile(r"([b-df-hj-np-tv-z])\1*")
_MIN_CONSONANTS_FOR_MISMATCH = 4


class Pronunciation(NamedTuple):
    consonants: str
    vowel_groups: list[str]  # one before each consonant, and one after the last


def is_devanagari(word: str) -> bool:
    return "\u0900" <= word[:1] <= "\u0963"


def parse_pronunciation(word: str) -> Pronunciation:
    """Return the consonants and vowel groups of a lowercase Latin or a Devanagari word."""
    word = unicodedata.normalize("NFD", word)
    for pattern, replacement in _DEVANAGARI_STEPS if is_devanagari(word) else _LATIN_STEPS:
        word = pattern.sub(replacement, word)
    parts = _CONSONANT_RUN.split(word.translate(_CONSONANTS))
    return Pronunciation("".join(parts[1::2]), parts[::2])


def count_vowel_differences(devanagari: Pronunciation, latin: Pronunciation) -> tuple[int, int] | None:
    """Compare the vowel groups of two words with equal consonants.

    Returns:
        The number of groups with an irregular spelling and the number that do not match at all, or None if
        too many do not match.
    """
    irregular_count = mismatch_count = 0
    for vowels, latin_vowels in zip(devanagari.vowel_groups, latin.vowel_groups, strict=True):
        regular, irregular = _compile_vowel_group(vowels)
        if not regular.fullmatch(latin_vowels):
            irregular_count += 1
            mismatch_count += not irregular.fullmatch(latin_vowels)
            if mismatch_count > (len(latin.consonants) >= _MIN_CONSONANTS_FOR_MISMATCH):
                return None
    return irregular_count, mismatch_count


@lru_cache(maxsize=1024)
def _compile_vowel_group(vowels: str) -> list[re.Pattern[str]]:
    return [re.compile(vowels.translate(table)) for table in _VOWEL_TABLES]
