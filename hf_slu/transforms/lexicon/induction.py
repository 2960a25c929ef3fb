"""Induces a bilingual lexicon from general word lists and a multilingual encoder, with no parallel text."""

from collections import Counter
from collections.abc import Iterable
from functools import reduce

import numpy as np

from ...core.errors import InputError
from ...languages import find_language
from .. import english
from .cldr import build_cldr_lexicon
from .reading import Lexicon
from .word_embeddings import get_word_embeddings
from .word_frequencies import get_zipf_frequencies, has_word_list, list_frequent_words, list_native_words

LIST_SIZE = 20_000
_MAX_SOURCE_WORDS = 8000
# Frequent English words compete for each target word, however small the training data is.
_DISTRACTOR_COUNT = 2000
_HUBNESS_NEIGHBOR_COUNT = 10
_MIN_COSINE = 0.8
# Above this, the best match is kept even if it is not mutual: "emails" as well as "email".
_HIGH_CONFIDENCE_COSINE = 0.85
_FREQUENCY_WEIGHT = 0.05
_MAX_ZIPF_DROP = 1.6
_MUTUAL_MARGIN = 0.05
_SYNONYM_MARGIN = 0.04
_MAX_TRANSLATIONS = 3
_BLOCK_ROW_COUNT = 256


def induce_lexicon(words: Iterable[str], tag: str, list_size: int = LIST_SIZE) -> Lexicon:
    """Translate English words by nearest-neighbor search over LaBSE embeddings.

    Args:
        words: English words, or texts that contain them.
        tag: The target language. Translations are in its usual script, even for `hi-Latn`.
        list_size: How many of the target language's most frequent words are candidates.

    Returns:
        A mapping from each word that has a close match to its translations, best first.
    """
    language, source_language = find_language(tag), find_language("en")
    if not has_word_list(language):
        raise InputError(f"cannot induce a lexicon: there is no word list for {language.name}")
    vocabulary = list_source_words(words)
    sources = list(dict.fromkeys(vocabulary + list_frequent_words(source_language, _DISTRACTOR_COUNT)))
    targets = list_native_words(language, list_size)

    source_zipf, target_zipf = get_zipf_frequencies(source_language), get_zipf_frequencies(language)
    matches = find_best_matches(
        get_word_embeddings(sources, source_language.code) @ get_word_embeddings(targets, language.code).T,
        np.array([source_zipf.get(word, 3.0) for word in sources], dtype=np.float32),
        np.array([target_zipf[word] for word in targets], dtype=np.float32),
    )
    lexicon = {word: [targets[column] for column in row] for word, row in zip(sources, matches, strict=True)}
    lexicon |= build_cldr_lexicon(language, target_zipf)
    untranslatable = english.ARTICLES if language.no_articles else ()
    return {word: lexicon[word] for word in vocabulary if lexicon[word] and word not in untranslatable}


def list_source_words(texts: Iterable[str]) -> list[str]:
    """Return the most frequent alphabetic words of English `texts`, most frequent first."""
    counts = Counter(english.normalize_word(word) for text in texts for word in english.WORD.findall(text))
    return [word for word, _ in counts.most_common() if word.replace("'", "").isalpha()][:_MAX_SOURCE_WORDS]


def find_best_matches(
    cosines: np.ndarray, source_zipf: np.ndarray, target_zipf: np.ndarray
) -> list[list[int]]:
    """Return each source's target indices, best first. `cosines` is (source_count, target_count)."""
    source_hubness, target_hubness = compute_hubness(cosines), compute_hubness(cosines.T)

    def compute_scores(source: int) -> np.ndarray:
        # Cross-domain similarity local scaling (Conneau et al., 2018) penalizes hubs.
        return 2 * cosines[source] - source_hubness[source] - target_hubness

    # One row at a time, because each temporary matrix would take hundreds of megabytes.
    mutual_scores = reduce(np.maximum, map(compute_scores, range(len(cosines)))) - _MUTUAL_MARGIN
    matches = []
    for source, row in enumerate(cosines):
        scores = compute_scores(source)
        mutual = scores >= mutual_scores
        # A translation is about as frequent as its source. Much rarer neighbors are mostly misspellings,
        # a related language's words, or English spelled in the target's script.
        zipf_drop = np.maximum(source_zipf[source] - target_zipf, 0)
        scores -= _FREQUENCY_WEIGHT * zipf_drop
        too_rare = zipf_drop > _MAX_ZIPF_DROP
        scores[too_rare] -= 10
        score_gap = scores.max() - scores
        keep = mutual & (row >= _MIN_COSINE) & (score_gap <= _SYNONYM_MARGIN)
        keep |= (row >= _HIGH_CONFIDENCE_COSINE) & (score_gap == 0)
        targets = np.flatnonzero(keep & ~too_rare)
        matches.append(targets[np.argsort(-scores[targets], stable=True)][:_MAX_TRANSLATIONS].tolist())
    return matches


def compute_hubness(cosines: np.ndarray) -> np.ndarray:
    """Return the mean cosine of each row's nearest neighbors."""
    count = min(_HUBNESS_NEIGHBOR_COUNT, cosines.shape[1])
    blocks = np.split(cosines, range(_BLOCK_ROW_COUNT, len(cosines), _BLOCK_ROW_COUNT))
    return np.concatenate([np.partition(block, -count, axis=1)[:, -count:].mean(axis=1) for block in blocks])
