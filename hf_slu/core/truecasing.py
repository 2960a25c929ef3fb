# SPDX-License-Identifier: Apache-2.0
"""Maps lowercase text to a cased encoder's proper nouns: "selena" gets the token id of "Selena"."""

from tokenizers import Tokenizer
from tokenizers.models import WordPiece

# Token ids are in order of decreasing frequency, so the ratio of ids separates "London" from "Play".
_MIN_RANK_RATIO = 3
_MIN_NAME_LENGTH = 3


def _is_capitalized(token: str) -> bool:
    return token[:1].isupper() and len(token) >= _MIN_NAME_LENGTH and token[1:] == token[1:].lower()


def lowercase_proper_nouns(tokenizer: Tokenizer) -> None:
    """Assign each capitalized WordPiece's id to its normalized form, if that is missing or much rarer."""
    model = tokenizer.model
    if not isinstance(model, WordPiece):
        return
    reserved = {added.content for added in tokenizer.get_added_tokens_decoder().values()}
    vocabulary = tokenizer.get_vocab(with_added_tokens=False)
    for token in sorted(filter(_is_capitalized, vocabulary), key=vocabulary.__getitem__):
        lower = tokenizer.normalizer.normalize_str(token)
        if reserved & {token, lower}:
            continue
        if lower not in vocabulary:
            vocabulary[lower] = vocabulary.pop(token)
        elif vocabulary[lower] > _MIN_RANK_RATIO * vocabulary[token]:
            vocabulary[lower], vocabulary[token] = vocabulary[token], vocabulary[lower]
    tokenizer.model = WordPiece(
        vocabulary,
        unk_token=model.unk_token,
        continuing_subword_prefix=model.continuing_subword_prefix,
        max_input_chars_per_word=model.max_input_chars_per_word,
    )
