"""Extra lexicon entries for slot values: two-word translations, and substitutes for names."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from ...languages import Language, find_language
from .. import english
from .cldr import build_cldr_lexicon
from .induction import LIST_SIZE, compute_hubness
from .reading import Lexicon
from .word_embeddings import get_word_embeddings
from .word_frequencies import get_zipf_frequencies, list_native_words

_MAX_WORDS, _SUBSTITUTE_COUNT = 4000, 3
_MAX_PHRASES, _MAX_PHRASE_LENGTH = 150, 3
_FIRST_WORD_COUNT, _SECOND_WORD_COUNT = 4, 2
_COMMON_ZIPF = 4.0
_MIN_COSINE = 0.8


def induce_slot_lexicon(values: Iterable[str], tag: str, base_lexicon: Lexicon) -> Lexicon:
    """Return entries for the English slot `values`, to merge over a lexicon from `induce_lexicon`."""
    language, counts = find_language(tag), Counter(map(english.normalize_word, values))
    word_counts = Counter(word for value in counts.elements() for word in english.WORD.findall(value))
    words = [word for word, _ in word_counts.most_common(_MAX_WORDS) if _is_alphabetic_word(word)]
    if not words:
        return {}
    targets = _TargetVocabulary(language, get_word_embeddings(words, "en"))
    cldr_lexicon = build_cldr_lexicon(language, get_zipf_frequencies(language))
    phrases = [
        value
        for value, count in counts.most_common()
        if count > 1
        and value not in cldr_lexicon
        and len(value.split()) <= _MAX_PHRASE_LENGTH
        and all(word.isalpha() and len(word) > 2 for word in value.split())
    ]
    missing = [word for word in words if word not in base_lexicon and word not in english.FUNCTION_WORDS]
    return targets.find_substitutes(missing) | targets.translate_phrases(phrases[:_MAX_PHRASES])


def _is_alphabetic_word(word: str) -> bool:
    return len(word) > 2 and word.replace("'", "").isalpha()


class _TargetVocabulary:
    def __init__(self, language: Language, source_embeddings: np.ndarray) -> None:
        self.language, self.words = language, list_native_words(language, LIST_SIZE)
        self.embeddings = get_word_embeddings(self.words, language.code)
        self.hubness = compute_hubness(self.embeddings @ source_embeddings.T)
        zipf = get_zipf_frequencies(language)
        self.common = np.flatnonzero([zipf[word] > _COMMON_ZIPF for word in self.words])

    def _find_nearest(self, embedding: np.ndarray, count: int) -> list[int]:
        return list(np.argsort(self.hubness - 2 * (self.embeddings @ embedding))[:count])

    def find_substitutes(self, words: Sequence[str]) -> Lexicon:
        """Map `words`, mostly names, to their nearest neighbors, which are names in the target language."""
        if not words:
            return {}
        # LaBSE is cased, and represents capitalized names better.
        embeddings = (
            get_word_embeddings(words, "en") + get_word_embeddings([word.title() for word in words], "en")
        ) / 2
        return {
            word: [self.words[row] for row in self._find_nearest(embedding, _SUBSTITUTE_COUNT)]
            for word, embedding in zip(words, embeddings, strict=True)
        }

    def translate_phrases(self, phrases: Sequence[str]) -> Lexicon:
        """Return the `phrases` whose best translation has several words: "tonight" is आज रात."""
        if not phrases:
            return {}
        embeddings = get_word_embeddings(phrases, "en")
        candidates = [self._generate_candidates(embedding) for embedding in embeddings]
        texts = list(dict.fromkeys(text for phrase_candidates in candidates for text in phrase_candidates))
        text_embeddings = dict(zip(texts, get_word_embeddings(texts, self.language.code), strict=True))
        lexicon = {}
        for phrase, embedding, phrase_candidates in zip(phrases, embeddings, candidates, strict=True):
            cosine, best = max((text_embeddings[text] @ embedding, text) for text in phrase_candidates)
            if " " in best and cosine > _MIN_COSINE:
                lexicon[phrase] = [best]
        return lexicon

    def _generate_candidates(self, embedding: np.ndarray) -> list[str]:
        """Return near words, alone and paired with the frequent words that bring their sum nearest."""
        separators = [" ", *(f" {particle} " for particle in self.language.particles[:1])]
        candidates = []
        for first in self._find_nearest(embedding, _FIRST_WORD_COUNT):
            others = self.common[self.common != first]
            sums = self.embeddings[others] + self.embeddings[first]
            seconds = others[
                np.argsort(-(sums @ embedding) / np.linalg.norm(sums, axis=1))[:_SECOND_WORD_COUNT]
            ]
            pairs = [(self.words[first], self.words[second]) for second in seconds]
            candidates.append(self.words[first])
            candidates += [
                separator.join(pair[::step]) for pair in pairs for step in (1, -1) for separator in separators
            ]
        return candidates
