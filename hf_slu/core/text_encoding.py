# SPDX-License-Identifier: Apache-2.0
"""The one text path: text <-> words <-> tokens, and slots <-> BIO tags.

A word is the smallest span of text that has a tag. The word pre-tokenizer is stored in `tokenizer.json`, so
every consumer of that file splits identically. In scripts without spaces each letter is a word, and several
words can share one token.
"""

import json
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence, Sized
from typing import Any, NamedTuple, TypeVar

import numpy as np
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers

from .errors import InputError
from .records import Slot
from .segmentation import (
    JOINERS,
    UNSPACED_LETTER_PATTERN,
    WORD_PATTERN,
    classify_character,
    find_cluster_boundary,
    split_words,
)

# Tag ids are O, B-first, I-first, B-second, I-second and so on.
OUTSIDE = 0
NO_WORD = -1
IGNORE_INDEX = -100

_COMBINING_MARK = rf"\p{{M}}{JOINERS}"
# These scripts put no space between words, so each of their characters can start a slot.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
_WORD = rf"(?:[[\p{{L}}{_COMBINING_MARK}]&&[^{UNSPACED}]]+|\p{{Nd}}+|[^\s▁][{_COMBINING_MARK}]*)"
_UNSPACED_LETTER = rf"[\p{{L}}&&[{UNSPACED}]]"
# WordPiece maps a word of over 100 characters, combining marks included, to the unknown token.
_MAX_RUN_LENGTH = 32
# Soft hyphens, zero-width spaces, direction marks and byte-order marks, which are common in pasted text.
_INVISIBLE = r"[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
_INVISIBLE_SPACE = r"(?<=[\p{L}\p{M}\p{N}])\u200b(?=[\p{L}\p{N}])"
_DIGIT_ZEROS = "٠۰०০੦૦୦௦౦೦൦๐၀០"
# No word crosses a space. A chunk includes its leading spaces, because byte-level tokens encode them.
_WHITESPACE_CHUNK = re.compile(" *[^ ]+| +")
_UNSPACED_LETTER_CLASSES = re.compile(UNSPACED_LETTER_PATTERN)
_WHOLE_TEXT = re.compile(".+", re.DOTALL)
_MAX_CACHE_SIZE = 30_000
_MAX_CACHE_KEY_LENGTH = 32
# A word's tokens depend on the previous word only through its class, so one word represents each class.
_CONTEXTS = {"l": "a", "m": "a", "d": "0", "u": "一", "p": ".", "n": "."}

_Value = TypeVar("_Value")
# The token ids, and each word's first token index, start and end, all relative to the chunk.
_EncodedChunk = tuple[list[int], list[tuple[int, int, int]]]


def _build_splitter(pattern: str) -> pre_tokenizers.Split:
    """Return a pre-tokenizer that keeps the matches of `pattern` and drops the rest."""
    return pre_tokenizers.Split(Regex(pattern), "removed", invert=True)


def _serialize_step(component: Any) -> dict[str, Any]:
    return dict(json.loads(component.__getstate__()))


def add_word_pre_tokenizer(tokenizer: Tokenizer, pretrained: bool = False) -> Tokenizer:
    """Return a copy of `tokenizer` that folds case and digit script, and splits at word boundaries.

    Args:
        tokenizer: The tokenizer to copy.
        pretrained: Whether to keep runs of unspaced letters together, as a pretrained encoder expects.
    """
    spec = json.loads(tokenizer.to_str())
    digits = [
        normalizers.Replace(Regex(f"[{''.join(chr(ord(zero) + n) for zero in _DIGIT_ZEROS)}]"), str(n))
        for n in range(10)
    ]
    # Per-character lowercasing produces no final sigma, so the two sigmas are folded into one.
    folding = [normalizers.NFKC(), normalizers.Lowercase(), normalizers.Replace("ς", "σ"), *digits]
    folding += [normalizers.Replace(Regex(_INVISIBLE_SPACE), " "), normalizers.Replace(Regex(_INVISIBLE), "")]
    steps = [*map(_serialize_step, folding), spec["normalizer"]]
    spec["normalizer"] = {"type": "Sequence", "normalizers": list(filter(None, steps))}
    word = f"(?:{_build_run_pattern(spec['model'])}|{_WORD})" if pretrained else _WORD
    spec["pre_tokenizer"] = {
        "type": "Sequence",
        "pretokenizers": _build_word_steps(spec["pre_tokenizer"], word),
    }
    spec["truncation"] = spec["padding"] = None
    return Tokenizer.from_str(json.dumps(spec))


def _build_run_pattern(model: dict[str, Any]) -> str:
    """Return a pattern for a run of unspaced letters. One out-of-vocabulary letter would make it unknown."""
    opening = following = r"\S"
    if model["type"] == "WordPiece":
        # Thai to Katakana: BERT splits Han per letter anyway. "a" keeps the character class non-empty.
        ends = [token for token in model["vocab"] if "\u0e00" <= token[-1:] < "\u3400"]
        opening, following = (
            "a" + "".join(sorted(token[-1] for token in ends if token[:-1] == prefix))
            for prefix in ("", model["continuing_subword_prefix"])
        )
    marks = f"[[{following}]&&[{_COMBINING_MARK}]]*(?![{_COMBINING_MARK}])"
    first, other = (f"[[{known}]&&{_UNSPACED_LETTER}]{marks}" for known in (opening, following))
    return f"{first}(?:{other}){{0,{_MAX_RUN_LENGTH - 1}}}"


def _build_word_steps(base: dict[str, Any] | None, word: str) -> list[dict[str, Any]]:
    """Return pre-tokenizer steps that split words and keep the whitespace marker of `base`."""
    kinds = {step["type"]: step for step in (base.get("pretokenizers", [base]) if base else [])}
    if "Metaspace" in kinds:
        words = _build_splitter(f"▁?{word}")
        return [
            _serialize_step(pre_tokenizers.WhitespaceSplit()),
            {**kinds["Metaspace"], "prepend_scheme": "always"},
            _serialize_step(words),
        ]
    if "ByteLevel" in kinds:
        words = _build_splitter(f" ?{word}")
        return [_serialize_step(words), {**kinds["ByteLevel"], "use_regex": False, "add_prefix_space": False}]
    return [_serialize_step(_build_splitter(word))]


def has_boundary_inside_word(text: str, slot: Slot) -> bool:
    """Return whether `slot` starts or ends inside a word, which tags cannot represent."""
    return any(start < slot[edge] < end for start, end in split_words(text) for edge in ("start", "end"))


class EncodedText(NamedTuple):
    text: str
    input_ids: list[int]
    first_pieces: list[int]  # for each word, the index of its first token
    spans: list[tuple[int, int]]  # for each word

    def get_word_start(self, word: int) -> int:
        """Return the offset at which a slot that starts with word number `word` starts."""
        return find_cluster_boundary(self.text, self.spans[word][0], -1)

    def get_word_end(self, word: int) -> int:
        """Return the offset at which a slot that ends with word number `word` ends."""
        return find_cluster_boundary(self.text, self.spans[word][1], 1)

    def encode_tags(self, slots: Sequence[Slot], label_ids: dict[str, int]) -> list[int]:
        """Return a tag per word. A word that overlaps several slots belongs to the first."""
        tags = [OUTSIDE] * len(self.first_pieces)
        word = 0
        for slot in slots:
            if slot["label"] not in label_ids:
                continue
            begin = tag = 2 * label_ids[slot["label"]] + 1
            while word < len(tags) and (start := self.spans[word][0]) < slot["end"]:
                if start >= slot["start"] or self.spans[word][1] > slot["start"]:
                    tags[word], tag = tag, begin + 1
                word += 1
        return tags


def iterate_tag_spans(tags: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Yield the label id, first word index and last word index of each slot in a valid BIO sequence."""
    for first, tag in enumerate(tags):
        if tag % 2:
            last = first
            while last + 1 < len(tags) and tags[last + 1] == tag + 1:
                last += 1
            yield tag // 2, first, last


def pad_sequences(sequences: Sequence[Sequence[int]], padding_value: int, min_width: int = 1) -> np.ndarray:
    """Return right-padded `sequences` as an array with at least `min_width` columns."""
    width = max(min_width, max(map(len, sequences)))
    values: list[int] = []
    for sequence in sequences:
        values += sequence
        values += [padding_value] * (width - len(sequence))
    return np.fromiter(values, np.int64, len(values)).reshape(len(sequences), width)


def _reset_tokenizer_options(tokenizer: Tokenizer) -> None:
    """Undo what a transformers call leaves on a shared tokenizer. A compiled one, from 1.0, is immutable."""
    if isinstance(tokenizer, Tokenizer) and (
        tokenizer.padding or tokenizer.truncation or not tokenizer.encode_special_tokens
    ):
        # A special token such as "[SEP]" in an utterance is ordinary text.
        tokenizer.encode_special_tokens = True
        tokenizer.no_truncation()
        tokenizer.no_padding()


def compute_probe_ids(tokenizer: Tokenizer) -> list[int]:
    """Return the token ids of a fixed text, which a config stores to identify its tokenizer."""
    _reset_tokenizer_options(tokenizer)
    return list(
        tokenizer.encode("The Queen's jazz mix at 7am, ६ बजे, 東京, завтра", add_special_tokens=False).ids
    )


class TextTooLongError(InputError):
    """Its `args` are the text, its token count, and the model's limit."""

    def __str__(self) -> str:
        text, count, limit = self.args
        return f"the text that starts {text[:60]!r} has {count:,} tokens, and this model's limit is {limit:,}"


class _ChunkEncoder:
    """Finds the words of a text and their first tokens from token ids alone.

    No token crosses a word boundary, so counting each word's tokens locates the next word. The exception
    is a run of unspaced letters under a pretrained tokenizer, whose tokens are decoded to align them.
    """

    def __init__(self, tokenizer: Any) -> None:
        # Only the pattern of `_build_run_pattern` has this quantifier.
        keeps_runs = b"{0,%d}" % (_MAX_RUN_LENGTH - 1) in tokenizer.pre_tokenizer.__getstate__()
        run_pattern = f"(?P<run>{UNSPACED_LETTER_PATTERN}(?:x*{UNSPACED_LETTER_PATTERN})+)|"
        self._word_pattern = re.compile(f"{run_pattern if keeps_runs else ''}Aa*|{WORD_PATTERN}")
        # In tokenizers 1.0, only a compiled tokenizer encodes.
        if hasattr(tokenizer, "compile"):
            tokenizer = tokenizer.compile()
            added_tokens = tokenizer.added_tokens
        else:
            added_tokens = tokenizer.get_added_tokens_decoder()
        self.tokenizer = tokenizer
        self.added_tokens = [token for token in added_tokens.values() if not token.special]
        patterns = [
            (r"\b{}\b" if token.single_word else "{}").format(
                f"(?{'i' * token.normalized}:{re.escape(token.content)})"
            )
            for token in sorted(self.added_tokens, key=lambda token: -len(token.content))
        ]
        self._added_pattern = re.compile("|".join(patterns))
        self._classes: dict[str, str] = {}
        self._token_counts: dict[str, int] = {}
        self._token_letters: dict[tuple[int, ...], tuple[str, bool]] = {}

    def encode_ids(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def _count_tokens(self, text: str) -> int:
        count = self._token_counts.get(text)
        return _cache_value(self._token_counts, text, len(self.encode_ids(text))) if count is None else count

    def _classify_character(self, character: str) -> str:
        """Classify `character`, and ask the tokenizer whether it is removed or becomes a space."""
        character_class = classify_character(character)
        if character_class not in "lud" and not self.encode_ids(character):
            is_removed = self.encode_ids(f"a{character}a") == self.encode_ids("aa")
            character_class = "x" if is_removed and character not in " \t\n\r" else "s"
        return _cache_value(self._classes, character, character_class)

    def encode(self, text: str) -> _EncodedChunk:
        _reset_tokenizer_options(self.tokenizer)
        input_ids = self.encode_ids(text)
        if unicodedata.is_normalized("NFKC", text):
            return input_ids, self._find_words(text, input_ids)
        # Normalization can turn one character into several words, such as "½".
        forms = [unicodedata.normalize("NFKC", character) for character in text]
        offsets = [offset for offset, form in enumerate(forms) for _ in form]
        words = self._find_words("".join(forms), input_ids)
        return input_ids, [(first, offsets[start], offsets[end - 1] + 1) for first, start, end in words]

    def _find_words(self, text: str, input_ids: list[int]) -> list[tuple[int, int, int]]:
        classes = "".join([self._classes.get(each) or self._classify_character(each) for each in text])
        if self.added_tokens:
            # An added token is one word, of class A.
            for start, end in map(re.Match.span, self._added_pattern.finditer(text)):
                classes = classes[:start] + "A".ljust(end - start, "a") + classes[end:]
        matches = list(self._word_pattern.finditer(classes))
        words, first, position, context = [], 0, 0, ""
        for match in matches:
            start, end = match.span()
            stop = len(input_ids)
            if match is not matches[-1]:
                count = self._count_tokens(context + text[position:end]) - self._count_tokens(context)
                stop = min(stop, first + count)
                position, context = end, _CONTEXTS.get(classes[start], text[start:end])
            if first < stop and match.lastgroup:
                spans = [letter.span() for letter in _UNSPACED_LETTER_CLASSES.finditer(classes, start, end)]
                indices = self._align_letters([text[left] for left, _ in spans], input_ids[first:stop])
                words += [(first + index, *span) for index, span in zip(indices, spans, strict=True)]
            elif first < stop:
                words.append((first, start, end))
            first = stop
        if "x" in classes or not text.isprintable():
            return [(first, start, _skip_removed_marks(text, classes, end)) for first, start, end in words]
        return words

    def _decode_letters(self, input_ids: tuple[int, ...]) -> tuple[str, bool]:
        """Return the unspaced letters of some tokens ("?" if unknown), and whether a character is cut off."""
        text = self.tokenizer.decode(input_ids, skip_special_tokens=False)
        letters = "".join(character for character in text if classify_character(character) == "u")
        result = letters or "?" * ("unk" in text.lower()), text.endswith("\ufffd")
        return _cache_value(self._token_letters, input_ids, result)

    def _align_letters(self, letters: list[str], input_ids: list[int]) -> list[int]:
        """Return the index of the token that contains (the last byte of) each of a run's letters."""
        token_letters, aligned_count = [], 0
        pending: tuple[int, ...] = ()
        for token_id in input_ids:
            pending += (token_id,)
            decoded, is_partial = self._token_letters.get(pending) or self._decode_letters(pending)
            token_letters.append(decoded[aligned_count:])
            pending, aligned_count = (pending, len(decoded)) if is_partial else ((), 0)
        surplus = len(letters) - sum(map(len, token_letters))
        indices: list[int] = []
        for index, decoded in enumerate(token_letters):
            indices += [index] * len(decoded)
            # A Unigram model merges consecutive unknown letters into one token.
            while decoded == "?" and surplus > 0:
                if "".join(token_letters[index + 1 :]).startswith(letters[len(indices)]):
                    break
                indices.append(index)
                surplus -= 1
        return (indices + [len(input_ids) - 1] * surplus)[: len(letters)]


def _skip_removed_marks(text: str, classes: str, offset: int) -> int:
    """Extend a word that ends at `offset` over the marks and joiners that the normalizer drops."""
    while offset < len(text) and classes[offset] in "xs" and classify_character(text[offset]) in "mn":
        offset += 1
    return offset


def _cache_value(cache: dict[Any, _Value], key: Sized, value: _Value) -> _Value:
    """Store `value` in a cache of bounded size, and return it."""
    if len(cache) >= _MAX_CACHE_SIZE:
        cache.clear()
    if len(key) <= _MAX_CACHE_KEY_LENGTH:
        cache[key] = value
    return value


class TextEncoder:
    """Converts texts to model inputs, and caches the encoding of each whitespace chunk.

    Args:
        tokenizer: A result of `add_word_pre_tokenizer`, loaded by any version of tokenizers.
        max_pieces: The maximum token count of a text.
        pad_id: The id of the padding token.
    """

    def __init__(self, tokenizer: Tokenizer, max_pieces: int, pad_id: int = 0) -> None:
        self._chunk_encoder = encoder = _ChunkEncoder(tokenizer)
        self.tokenizer, self.max_pieces, self.pad_id = encoder.tokenizer, max_pieces, pad_id
        _reset_tokenizer_options(self.tokenizer)
        special_ids = self.tokenizer.encode("").ids
        self.prefix_length = self.tokenizer.encode("a").ids.index(encoder.encode_ids("a")[0])
        self.special_token_count = len(special_ids)
        self._prefix_ids = special_ids[: self.prefix_length]
        self._suffix_ids = special_ids[self.prefix_length :]
        # An added token can contain spaces or strip adjacent ones, so the text cannot be split into chunks.
        self._chunk_pattern = _WHOLE_TEXT if encoder.added_tokens else _WHITESPACE_CHUNK
        self._chunk_cache: dict[str, _EncodedChunk] = {}

    def encode(
        self, texts: Sequence[str], truncation: bool = False, max_length: int | None = None
    ) -> list[EncodedText]:
        """Encode texts.

        Args:
            texts: The texts.
            truncation: Whether to drop the tokens past `max_pieces`, instead of raising `TextTooLongError`.
            max_length: A token limit that replaces `max_pieces` if it is lower.

        Returns:
            The token ids and words of each text.
        """
        return [self.encode_text(text, truncation, max_length) for text in texts]

    def encode_text(self, text: str, truncation: bool = False, max_length: int | None = None) -> EncodedText:
        """Encode one text. The arguments are those of `encode`."""
        if not max_length or max_length > self.max_pieces:
            max_length = self.max_pieces
        input_ids, first_pieces, spans, position = self._prefix_ids.copy(), [], [], 0
        for chunk in self._chunk_pattern.findall(text):
            ids, words = self._chunk_cache.get(chunk) or self._cache_chunk(chunk, text)
            for first, start, end in words:
                first_pieces.append(len(input_ids) + first)
                spans.append((position + start, position + end))
            input_ids += ids
            position += len(chunk)
        limit = max_length - len(self._suffix_ids)
        if len(input_ids) > limit:
            if not truncation:
                raise TextTooLongError(text, len(input_ids) + len(self._suffix_ids), max_length)
            word_count = bisect_left(first_pieces, limit)
            del input_ids[limit:], first_pieces[word_count:], spans[word_count:]
        input_ids += self._suffix_ids
        return EncodedText(text, input_ids, first_pieces, spans)

    def _cache_chunk(self, chunk: str, text: str) -> _EncodedChunk:
        try:
            chunk.encode()
        except UnicodeError:
            raise InputError(f"the text {text[:60]!a} is not valid Unicode") from None
        return _cache_value(self._chunk_cache, chunk, self._chunk_encoder.encode(chunk))

    def make_batch(self, encoded: Sequence[EncodedText]) -> dict[str, np.ndarray]:
        return {
            "input_ids": pad_sequences([text.input_ids for text in encoded], self.pad_id),
            "attention_mask": pad_sequences([[1] * len(text.input_ids) for text in encoded], 0),
            "first_pieces": pad_sequences([text.first_pieces for text in encoded], NO_WORD),
        }
