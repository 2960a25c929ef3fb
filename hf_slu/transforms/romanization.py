"""Informal romanization of Indic scripts, with the variation of typed text."""

import random
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import regex
from indic_transliteration import sanscript

from ..core.errors import InputError
from ..languages import Language
from . import english
from .lexicon.reading import Lexicon
from .lexicon.word_frequencies import get_zipf_frequencies

_SCHEMES = {
    "Deva": "devanagari",
    "Gujr": "gujarati",
    "Guru": "gurmukhi",
    "Knda": "kannada",
    "Telu": "telugu",
}
_SCHWA_DELETING_SCRIPTS = ("Deva", "Gujr", "Guru")
_SAMPLE_COUNT = 8
# Out of `_SAMPLE_COUNT`. Speakers code-switch to English for content words, especially for rare ones.
_ENGLISH_COUNT_IF_COMMON = 3
_ENGLISH_COUNT_IF_RARE = 6
_COMMON_ZIPF = 5.0

_PHONEME = regex.compile(r"ai|au|jñ|cch|[kgcjṭḍṛtdpb]h|\X")
_VOWELS = frozenset([*"aāiīuūeēêoōô", "ai", "au", "r̥"])
_NASALS = ("ṁ", "m̐")


def _parse_alternatives(table: dict[str, str]) -> dict[str, list[str]]:
    return {phoneme: alternatives.replace("-", "").split(" ") for phoneme, alternatives in table.items()}


# ISO 15919 phonemes and their romanizations. Repetition raises the probability; "-" is the empty string.
_ANYWHERE = _parse_alternatives(
    {
        "ā": "a a aa",
        "ī": "i ee",
        "ū": "u oo",
        "ai": "ai ai ai e",
        "au": "au au o",
        "r̥": "ri",
        "ṁ": "n",
        "m̐": "n n -",
        "c": "ch",
        "ch": "ch chh",
        "cch": "cch ch chh",
        "jñ": "gy",
        "ṛ": "d d r",
        "ṛh": "dh dh d",
        "ph": "ph f",
        "v": "v w",
        "z": "z z j",
        "q": "k q",
        "ś": "sh",
        "ṣ": "sh",
    }
)
_AT_START = _parse_alternatives({"ā": "aa aa aa a"})
_AT_END = _parse_alternatives(
    {"ā": "a", "ī": "i", "ū": "u u u oo", "ai": "ai ai ai ai e", "ṁ": "n -", "m̐": "n -"}
)
_BEFORE_FINAL_NASAL = _parse_alternatives({"ē": "e e ei", "ī": "i", "ā": "a a aa"})
_BEFORE_CLOSING_H = _parse_alternatives({"a": "a e e"})
_AFTER_VOWEL = _parse_alternatives({"ē": "ye ye e", "ī": "i i yi"})
_VOWEL_OMISSION_RATE = 0.1
_ENGLISH_PHONEMES = {"ph": "f", "gh(?=t)": "", "ti(?=on)|c(?=[eiy])|z": "s", "c(?!h)|q": "k", "x": "ks"}


def check_romanizable(language: Language) -> None:
    """Raise `InputError` unless the script of `language` has romanization rules."""
    if language.script not in _SCHEMES:
        raise InputError(
            f"{language.code}-Latn is not supported: only languages written in "
            f"{', '.join(map(str.title, _SCHEMES.values()))} can be romanized"
        )


def _to_phonemes(word: str, script: str) -> list[str]:
    phonemes = _PHONEME.findall(sanscript.transliterate(word, _SCHEMES[script], sanscript.ISO))
    if script not in _SCHWA_DELETING_SCRIPTS:
        return phonemes
    # The inherent "a" is silent at a word's end, and between vowel + consonant and consonant + vowel.
    if (
        len(phonemes) > 2
        and phonemes[-1] == "a"
        and (phonemes[-2] not in ("r", "y") or phonemes[-3] in _VOWELS)
    ):
        phonemes.pop()
    for index in range(len(phonemes) - 3, 1, -1):
        before, consonant, phoneme, next_consonant, after = [*phonemes, ""][index - 2 : index + 3]
        between_consonants = _VOWELS.isdisjoint((consonant, next_consonant)) and consonant not in _NASALS
        if phoneme == "a" and between_consonants and before in (*_VOWELS, *_NASALS) and after in _VOWELS:
            del phonemes[index]
    return phonemes


def _sample_romanization(phonemes: list[str], rng: random.Random) -> str:
    romanization = ""
    for index, phoneme in enumerate(phonemes):
        rest = phonemes[index + 1 :]
        tables = (
            _AT_START if index == 0 else {},
            _AFTER_VOWEL if index and phonemes[index - 1] in _VOWELS else {},
            _BEFORE_FINAL_NASAL if len(rest) == 1 and rest[0] in _NASALS else {},
            _BEFORE_CLOSING_H if rest[:1] == ["h"] and _VOWELS.isdisjoint(rest[1:2]) else {},
            _AT_END if not rest else {},
            _ANYWHERE,
        )
        alternatives = next((table[phoneme] for table in tables if phoneme in table), [phoneme])
        # Vowel omission, as in "kro" and "nhi".
        if not (phoneme == "a" and index == 1 and len(rest) > 1 and rng.random() < _VOWEL_OMISSION_RATE):
            romanization += rng.choice(alternatives)
    return regex.sub(r"[^a-z\d]", "", unicodedata.normalize("NFD", romanization))


def sample_romanizations(text: str, language: Language, count: int = _SAMPLE_COUNT) -> list[str]:
    """Sample `count` romanizations of `text` with replacement. Words in other scripts are unchanged."""
    rng = random.Random(text)
    words = [
        (word, _to_phonemes(word, language.script) if language.matches_script(word) else [])
        for word in text.split()
    ]
    return [
        " ".join(_sample_romanization(phonemes, rng) or word for word, phonemes in words)
        for _ in range(count)
    ]


def romanize_words(words: Iterable[str], language: Language) -> list[str]:
    """Return the sampled romanizations of all `words` in one list."""
    return [sample for word in words for sample in sample_romanizations(word, language)]


def _get_consonant_skeleton(word: str) -> str:
    """Return a phonetic key that is equal for a loanword and its source: "kailendar", "calendar"."""
    for pattern, phoneme in _ENGLISH_PHONEMES.items():
        word = regex.sub(pattern, phoneme, word)
    return regex.sub(r"(.)\1", r"\1", regex.sub("[aeiouyhvw]", "", word))


def romanize_lexicon(lexicon: Lexicon, language: Language) -> Lexicon:
    """Return a code-mixed lexicon, in which loanwords and some content words stay in English.

    The language's conversational words are added, with at least half the probability of each entry.
    """
    zipf = get_zipf_frequencies(language)
    romanized: Lexicon = {}
    for source, translations in lexicon.items():
        romanized[source] = []
        for translation in translations:
            samples = sample_romanizations(translation, language)
            if source in english.FUNCTION_WORDS:
                english_count = 0
            elif _get_consonant_skeleton(source) in map(_get_consonant_skeleton, samples):
                english_count = _SAMPLE_COUNT
            elif zipf.get(translation, 0) >= _COMMON_ZIPF or not zipf:
                english_count = _ENGLISH_COUNT_IF_COMMON
            else:
                english_count = _ENGLISH_COUNT_IF_RARE
            romanized[source] += [source] * english_count + samples[english_count:]
    for source, forms in _load_conversational_words(language).items():
        existing = romanized.get(source, [])
        romanized[source] = existing + forms * (1 + len(existing) // len(forms))
    return romanized


def _load_conversational_words(language: Language) -> Lexicon:
    path = Path(__file__).parent / "lexicon" / f"{language.code}-Latn.toml"
    return tomllib.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
