"""Trims, sorts and serializes the vocabulary of an export."""

import gzip
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import orjson

from ..core.errors import InputError
from ..core.onnx_backend import COMPRESSED_TOKENIZER_FILE, TOKENIZER_FILE
from ..languages import Language, find_language


def trim_vocabulary(spec: dict[str, Any], languages: Sequence[Language], pad_token_id: int) -> list[int]:
    """Trim the content of a `tokenizer.json` in place, and return the original id of each remaining token.

    Text in the scripts of `languages`, ASCII, digits and symbols is split into the same tokens as before.
    """
    model = spec["model"]
    if model["type"] not in ("WordPiece", "Unigram"):
        raise InputError(f"`languages` trims WordPiece and Unigram vocabularies, not {model['type']}")
    languages = [find_language("en") if language.romanized else language for language in languages]

    @cache
    def is_reachable(character: str) -> bool:
        # Texts are lowercased before tokenization, so no token with an uppercase letter is ever produced.
        return character == character.lower() and (
            character.isascii()
            or not character.isalpha()
            or any(language.matches_script(character) for language in languages)
        )

    reachable_ids = {old for old, token in _get_tokens(model).items() if all(map(is_reachable, token))}
    old_ids = sorted(reachable_ids.union(token["id"] for token in spec["added_tokens"]))
    return _renumber_tokens(spec, old_ids, pad_token_id)


def sort_vocabulary(spec: dict[str, Any], pad_token_id: int) -> list[int]:
    """Sort the tokens of a `tokenizer.json` in place, for front coding, and return their original ids."""
    tokens = _get_tokens(spec["model"])
    added_ids = [token["id"] for token in spec["added_tokens"] if token["id"] not in tokens]
    return _renumber_tokens(spec, [*sorted(tokens, key=tokens.__getitem__), *added_ids], pad_token_id)


def serialize_tokenizer(spec: dict[str, Any], compress: bool) -> dict[str, bytes]:
    """Return the name and content of the export's tokenizer file. It modifies `spec`.

    A compressed file is gzipped, and lists the tokens in id order with front coding: the first character of
    an entry is the number of leading characters, up to 9, that the token shares with the previous one.
    """
    model = spec["model"]
    # tokenizer.json cannot store `encode_special_tokens`, but an unlisted special token is never matched.
    spec["added_tokens"] = [token for token in spec["added_tokens"] if not token["special"]]
    spec["truncation"] = spec["padding"] = None
    if model.get("merges") and not any(" " in left + right for left, right in model["merges"]):
        model["merges"] = [" ".join(pair) for pair in model["merges"]]
    if not compress:
        return {TOKENIZER_FILE: orjson.dumps(spec)}
    tokens = [token for _, token in sorted(_get_tokens(model).items())]
    if model["type"] == "Unigram":
        model["scores"] = [score for _, score in model["vocab"]]
    model["vocab"] = [_front_code_token(token, previous) for previous, token in pairwise(["", *tokens])]
    return {COMPRESSED_TOKENIZER_FILE: gzip.compress(orjson.dumps(spec), mtime=0)}


def _front_code_token(token: str, previous: str) -> str:
    prefix = previous[:9]
    while not token.startswith(prefix):
        prefix = prefix[:-1]
    return f"{len(prefix)}{token.removeprefix(prefix)}"


def _get_tokens(model: dict[str, Any]) -> dict[int, str]:
    if model["type"] == "Unigram":
        return dict(enumerate(token for token, _ in model["vocab"]))
    return {token_id: token for token, token_id in model["vocab"].items()}


def _renumber_tokens(spec: dict[str, Any], old_ids: list[int], pad_token_id: int) -> list[int]:
    """Keep only the tokens with `old_ids`, numbered in that order, and return each new id's original id."""
    model, tokens = spec["model"], _get_tokens(spec["model"])
    # The padding token keeps its id, from which RoBERTa computes position ids.
    old_ids = list(dict.fromkeys([*range(pad_token_id + 1), *old_ids]))
    new_ids = {old: new for new, old in enumerate(old_ids)}
    if model["type"] == "Unigram":
        model["vocab"] = [model["vocab"][old] for old in old_ids if old in tokens]
        model["unk_id"] = new_ids.get(model["unk_id"])
    else:
        model["vocab"] = {tokens[old]: new for old, new in new_ids.items() if old in tokens}
    for token in spec["added_tokens"]:
        token["id"] = new_ids[token["id"]]
    processor = spec["post_processor"] or {}
    for step in processor.get("processors", [processor]):
        for token in step.get("special_tokens", {}).values():
            token["ids"] = [new_ids[old] for old in token["ids"]]
        for name in step.keys() & {"cls", "sep"}:
            step[name][1] = new_ids[step[name][1]]
    return old_ids
