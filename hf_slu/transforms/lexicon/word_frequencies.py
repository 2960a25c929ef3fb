"""General word lists with frequencies, from wordfreq."""

import math
from functools import cache
from itertools import islice

import wordfreq

from ...languages import Language, list_languages


@cache
def has_word_list(language: Language) -> bool:
    """Return whether wordfreq covers `language`."""
    return language.word_list in wordfreq.available_languages("small")


def get_zipf_frequencies(language: Language) -> dict[str, float]:
    """Map words, most frequent first, to log10 of their count per billion. Empty without a word list."""
    if not has_word_list(language):
        return {}
    frequencies = wordfreq.get_frequency_dict(language.word_list, "small")
    return {word: math.log10(frequency) + 9 for word, frequency in frequencies.items()}


def list_frequent_words(language: Language, count: int) -> list[str]:
    """Return the `count` most frequent words that are in the script of `language`."""
    return list(islice(filter(language.matches_script, get_zipf_frequencies(language)), count))


def list_native_words(language: Language, count: int) -> list[str]:
    """Return the `count` most frequent words, without those of other languages."""
    words = list_frequent_words(language, count)
    foreign = find_foreign_words(language, words)
    return [word for word in words if word not in foreign]


def find_foreign_words(language: Language, words: list[str]) -> set[str]:
    """Return the `words` that are much more frequent in another language of the same script."""
    zipf = get_zipf_frequencies(language)
    foreign: set[str] = set()
    for other in list_languages():
        if other.script == language.script and other.code != language.code:
            other_zipf = get_zipf_frequencies(other)
            # A word that is frequent in both languages is a homograph, and is kept.
            foreign.update(word for word in words if zipf[word] < min(other_zipf.get(word, 0) - 1.2, 4.7))
    return foreign
