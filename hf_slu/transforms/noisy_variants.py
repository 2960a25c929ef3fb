"""Target-language variants for a model that has read no text of that language."""

from collections.abc import Iterable
from typing import Any

from ..languages import Language, find_language
from . import english
from .lexicon.induction import LIST_SIZE, list_source_words
from .lexicon.neighbors import find_approximate_translations, find_neighbors
from .lexicon.reading import Lexicon
from .lexicon.word_frequencies import get_zipf_frequencies, list_frequent_words, list_native_words
from .romanization import sample_romanizations
from .target_language import TargetLanguageVariants
from .word_noise import WordNoise

_RATES = {"reorder_rate": 0.95, "particle_rate": 0.5}
_FILLER_COUNT, _FILLER_REPEATS = 300, 5000


def create_noisy_variants(
    tag: str, lexicon: Lexicon, noise_rate: float, texts: Iterable[str] = (), **rates: Any
) -> TargetLanguageVariants:
    """Return variants with inserted frequent words, and with nearest neighbors for the words of `texts`.

    Args:
        tag: The target language.
        lexicon: Translations in the language's usual script.
        noise_rate: The probability of replacing a word by a neighbor, and of inserting one after it.
        texts: English texts whose words get approximate translations if `lexicon` lacks them. Without any,
            no word embeddings are needed, and words are only inserted.
        **rates: Other arguments of `TargetLanguageVariants`.
    """
    language, neighbors = find_language(tag), {}
    words = list_source_words(texts)
    # Romanized text is code-mixed, so a word without a translation stays in English.
    if words and not language.romanized:
        missing = [word for word in words if word not in lexicon and word not in english.ARTICLES]
        lexicon = find_approximate_translations(missing, language) | lexicon
        neighbors = find_neighbors(list_native_words(language, LIST_SIZE), language.code)
    noise = WordNoise(neighbors, noise_rate, _list_fillers(language))
    return TargetLanguageVariants(tag, lexicon, **_RATES | rates, noise=noise)


def _list_fillers(language: Language) -> list[str]:
    """Return the most frequent words, each repeated in proportion to its frequency."""
    zipf, fillers = get_zipf_frequencies(language), []
    for word in list_frequent_words(language, _FILLER_COUNT):
        count = round(_FILLER_REPEATS * 10 ** (zipf[word] - 9))
        fillers += sample_romanizations(word, language, count) if language.romanized else [word] * count
    return fillers
