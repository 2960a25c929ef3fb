"""A small tokenizer made of the most frequent tokens of a multilingual encoder."""

import json
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from tokenizers import Tokenizer
from transformers import AutoTokenizer

from ..core.errors import InputError
from ..core.revisions import split_revision
from ..core.text_encoding import add_word_pre_tokenizer
from ..core.truecasing import lowercase_proper_nouns
from ..languages import Language, find_language
from ..loading import wrap_loading_errors
from ..training.defaults import DEFAULT_ENCODER
from ..transforms.lexicon.word_frequencies import get_zipf_frequencies
from ..transforms.romanization import sample_romanizations
from .tokenizer import SPECIAL_TOKENS, add_special_tokens

TOKENS_PER_LANGUAGE = 10_000
_MAX_LIST_WORDS = 25_000
_MAX_ROMANIZED_WORDS = 5000
# A character that is at least this frequent always has its tokens, so that any word of it can be spelled.
_MIN_CHARACTER_FREQUENCY = 3e-5


class EncoderVocabulary:
    """The tokens of an encoder, in the forms that lowercase text reaches.

    Args:
        name_or_path: The directory or Hub id of an encoder with a WordPiece or Unigram tokenizer.
    """

    def __init__(self, name_or_path: str) -> None:
        self.name_or_path = name_or_path
        name, revision = split_revision(name_or_path)
        with wrap_loading_errors(name_or_path):
            base_tokenizer = AutoTokenizer.from_pretrained(name, revision=revision, trust_remote_code=False)
        self._special_tokens = set(base_tokenizer.all_special_tokens)
        self._spec = json.loads(base_tokenizer.backend_tokenizer.to_str())
        if (kind := self._spec["model"]["type"]) not in ("WordPiece", "Unigram"):
            raise InputError(f"`embedding_model` needs a WordPiece or Unigram tokenizer, not {kind}")
        self._tokenizer = add_word_pre_tokenizer(base_tokenizer.backend_tokenizer, pretrained=True)
        lowercase_proper_nouns(self._tokenizer)

    def encode_token(self, token: str) -> list[int]:
        """Return the encoder's input ids for `token`, which need not be in its vocabulary."""
        token_id = self._tokenizer.token_to_id(token)
        if token_id is None:
            return list(self._tokenizer.encode(token.lstrip("▁")).ids)
        first, *last = self._tokenizer.encode("").ids
        return [first, token_id, *last]

    def create_tokenizer_factory(
        self, texts: Iterable[str], language_tags: Iterable[str]
    ) -> Callable[[int | None], Any]:
        """Return a function from a vocabulary size, or None for the default, to a tokenizer.

        Args:
            texts: The texts whose tokens the vocabulary should contain.
            language_tags: Languages whose most frequent words it should contain too.
        """
        languages = list(dict.fromkeys(filter(None, map(_find_known_language, language_tags))))
        tokens, alphabet_size = self._rank_tokens(texts, languages)
        default_size = TOKENS_PER_LANGUAGE * max(1, len(languages))

        def build_tokenizer(size: int | None) -> Any:
            # Without a character's token, every word that has it and is not a token would be unknown.
            token_count = max(alphabet_size, (size or default_size) - len(SPECIAL_TOKENS))
            return self._build_tokenizer(tokens[:token_count])

        return build_tokenizer

    def _rank_tokens(self, texts: Iterable[str], languages: Iterable[Language]) -> tuple[list[str], int]:
        """Return the alphabet followed by the other tokens, most frequent first, and the alphabet's size."""
        word_counts = Counter(word for text in texts for word in text.split())
        total_count = word_counts.total()
        word_frequencies = {word: count / total_count for word, count in word_counts.items()}
        for language in languages:
            for word, frequency in _list_word_frequencies(language):
                word_frequencies[word] = word_frequencies.get(word, 0) + frequency
        frequencies: dict[str, float] = defaultdict(float)
        characters: dict[str, float] = defaultdict(
            float, dict.fromkeys(string.printable.strip().lower(), 1.0)
        )
        encodings = self._tokenizer.encode_batch(list(word_frequencies), add_special_tokens=False)
        for encoding, frequency in zip(encodings, word_frequencies.values(), strict=True):
            for token in encoding.tokens:
                frequencies[token] += frequency
        for token, frequency in frequencies.items():
            for character in token:
                characters[character] += frequency
        alphabet = [
            prefix + character
            for character in sorted(characters)
            if characters[character] >= _MIN_CHARACTER_FREQUENCY
            for prefix in ("", self._spec["model"].get("continuing_subword_prefix", ""))
        ]
        ranked = dict.fromkeys([*alphabet, *sorted(frequencies, key=lambda token: -frequencies[token])])
        tokens = [
            token
            for token in ranked
            if token not in self._special_tokens and self._tokenizer.token_to_id(token) is not None
        ]
        return tokens, len(set(alphabet).intersection(tokens))

    def _build_tokenizer(self, tokens: Sequence[str]) -> Any:
        """Return a tokenizer with the encoder's algorithm and only `tokens`, after the special tokens."""
        model, special_tokens = dict(self._spec["model"]), list(SPECIAL_TOKENS.values())
        if model["type"] == "WordPiece":
            vocabulary = {token: token_id for token_id, token in enumerate([*special_tokens, *tokens])}
            model |= {"vocab": vocabulary, "unk_token": SPECIAL_TOKENS["unk_token"]}
        else:
            # Rounded scores compress better in an export.
            scored = [[token, round(model["vocab"][self.encode_token(token)[1]][1], 1)] for token in tokens]
            model["vocab"] = [*([token, 0.0] for token in special_tokens), *scored]
            model["unk_id"] = special_tokens.index(SPECIAL_TOKENS["unk_token"])
        spec = self._spec | {"model": model, "added_tokens": [], "post_processor": None}
        # A precompiled normalizer takes 300 kB to do what the word pre-tokenizer's NFKC step does.
        spec["normalizer"] = spec["normalizer"] if model["type"] == "WordPiece" else None
        tokenizer = Tokenizer.from_str(json.dumps(spec))
        return add_special_tokens(add_word_pre_tokenizer(tokenizer, pretrained=True))


def load_encoder_vocabulary(arguments: Any) -> EncoderVocabulary | None:
    """Return the vocabulary of `embedding_model` if `embedding_init` is "encoder", and otherwise None."""
    if arguments.embedding_init != "encoder":
        if arguments.embedding_model:
            raise InputError("`embedding_model` needs `embedding_init` encoder")
        return None
    if arguments.tokenizer:
        raise InputError("`tokenizer` has no effect with `embedding_init` encoder, which uses the encoder's")
    return EncoderVocabulary(arguments.embedding_model or DEFAULT_ENCODER)


def _find_known_language(tag: str) -> Language | None:
    """A record's locale can be any string, and one without a word list adds nothing to the vocabulary."""
    try:
        return find_language(tag)
    except InputError:
        return None


def _list_word_frequencies(language: Language) -> Iterable[tuple[str, float]]:
    max_count = _MAX_ROMANIZED_WORDS if language.romanized else _MAX_LIST_WORDS
    for word, zipf in islice(get_zipf_frequencies(language).items(), max_count):
        forms = sample_romanizations(word, language) if language.romanized else [word]
        yield from ((form, 10 ** (zipf - 9) / len(forms)) for form in forms)
