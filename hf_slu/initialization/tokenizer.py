"""Training, pruning and inspecting the tokenizer of a BiLSTM or a language model."""

import json
import string
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from typing import Any

import numpy as np
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from ..core.errors import InputError
from ..core.modeling_lm import EOS_ID, UNK_ID
from ..core.text_encoding import add_word_pre_tokenizer
from ..core.tokenization_slu import wrap_tokenizer

SPECIAL_TOKENS = {"pad_token": "<pad>", "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
DEFAULT_VOCAB_SIZES = {"subwords": 4000, "words": 100_000}


def train_tokenizer(
    texts: Iterable[str], token_unit: str | None = None, vocab_size: int | None = None
) -> PreTrainedTokenizerFast:
    """Return a tokenizer of "words" or else of subwords, which wraps a text in `<s>` and `</s>`."""
    keywords: dict[str, Any] = {
        "vocab_size": vocab_size or DEFAULT_VOCAB_SIZES[token_unit or "subwords"],
        # A word that occurs once stays unknown or split, so that the model learns to handle such words.
        "min_frequency": 2,
        "special_tokens": list(SPECIAL_TOKENS.values()),
        "show_progress": False,
    }
    trainer: trainers.Trainer
    if token_unit == "words":
        tokenizer = Tokenizer(models.WordLevel(unk_token="<unk>"))
        trainer = trainers.WordLevelTrainer(**keywords)
    else:
        tokenizer = Tokenizer(models.BPE(unk_token="<unk>", fuse_unk=True))
        tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
        trainer = trainers.BpeTrainer(
            initial_alphabet=list(string.ascii_lowercase + string.digits), **keywords
        )
    tokenizer = add_word_pre_tokenizer(tokenizer)
    tokenizer.train_from_iterator(texts, trainer)
    return add_special_tokens(tokenizer)


def add_special_tokens(tokenizer: Tokenizer) -> PreTrainedTokenizerFast:
    """Wrap a tokenizer whose vocabulary starts with `SPECIAL_TOKENS`, to add `<s>` and `</s>` to a text."""
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>",
        special_tokens=[(token, tokenizer.token_to_id(token)) for token in ("<s>", "</s>")],
    )
    return wrap_tokenizer(tokenizer, **SPECIAL_TOKENS)


def prune_tokenizer(tokenizer: Any, token_ids: Iterable[int]) -> tuple[Any, list[int]]:
    """Return a smaller tokenizer that splits texts of `token_ids` as before, and each token's previous id."""
    spec = json.loads(tokenizer.backend_tokenizer.to_str())
    model = spec["model"]
    constituents: dict[str, list[str]] = defaultdict(list)
    for left, right in model.get("merges", ()):
        constituents[left + right] += [left, right]
    alphabet = [token for token in model["vocab"] if token not in constituents] if constituents else []
    stack, kept = [*SPECIAL_TOKENS.values(), *alphabet, *tokenizer.convert_ids_to_tokens(token_ids)], set()
    while stack:
        if (token := stack.pop()) not in kept:
            kept.add(token)
            stack += constituents[token]
    old_ids = sorted(model["vocab"][token] for token in kept)
    model["vocab"] = {token: new_id for new_id, token in enumerate(tokenizer.convert_ids_to_tokens(old_ids))}
    if "merges" in model:
        model["merges"] = [pair for pair in model["merges"] if "".join(pair) in kept]
    return wrap_tokenizer(Tokenizer.from_str(json.dumps(spec)), **SPECIAL_TOKENS), old_ids


def list_surface_forms(tokenizer: Any) -> list[str]:
    """Return each token in id order, without its word-start marker."""
    return [token.lstrip("▁") or token for token in tokenizer.convert_ids_to_tokens(range(len(tokenizer)))]


def tokenize_in_batches(texts: Iterable[str], tokenizer: Any) -> Iterator[list[list[int]]]:
    """Yield the token ids of a thousand texts at a time."""
    for batch in batched(texts, 1000, strict=False):
        yield [encoding.ids for encoding in tokenizer.backend_tokenizer.encode_batch_fast(batch)]


def count_tokens(texts: Iterable[str], tokenizer: Any) -> np.ndarray:
    counts = np.zeros(len(tokenizer), dtype=np.int64)
    for batch in tokenize_in_batches(texts, tokenizer):
        counts += np.bincount(list(chain.from_iterable(batch)), minlength=len(counts))
    return counts


def check_vocabulary_coverage(model_name: str, token_counts: Any, tokenizer: Any) -> None:
    # With subwords, an unknown word still has one known token: its word-start marker.
    weight = 2 if "▁" in tokenizer.get_vocab() else 1
    if weight * token_counts[UNK_ID] > token_counts[EOS_ID + 1 :].sum():
        raise InputError(
            f"{model_name} does not know most words of `train_data`, and its vocabulary is fixed"
        )
