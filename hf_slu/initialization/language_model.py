"""Initializing a BiLSTM from a language model."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from ..core.configuration_slu import BiLSTMNNLUConfig
from ..core.errors import InputError
from ..core.modeling_bilstm import BiLSTMNNLU
from ..core.modeling_lm import LstmLanguageModel
from ..loading import load_tokenizer, resolve_model_directory, wrap_loading_errors
from ..training.arguments import BiLstmArguments
from .tokenizer import check_vocabulary_coverage, count_tokens, prune_tokenizer, tokenize_in_batches

logger = logging.getLogger(__name__)

# Names and loanwords make a few texts of any language look like another language.
_MIN_LANGUAGE_FRACTION = 0.05


def build_from_language_model(
    arguments: BiLstmArguments, config_values: dict[str, Any], texts: list[str]
) -> tuple[BiLSTMNNLU, Any]:
    """Return a model initialized from `model_name_or_path`, and a tokenizer for the languages of `texts`."""
    start = str(arguments.model_name_or_path)
    directory = resolve_model_directory(start)
    with wrap_loading_errors(start):
        lm = LstmLanguageModel.from_pretrained(directory)
        lm_tokenizer = load_tokenizer(directory)
    lstm_size_names = ("hidden_size", "num_hidden_layers") if arguments.lstm_init == "lm" else ()
    sizes = {name: getattr(lm.config, name) for name in ("embedding_size", *lstm_size_names)}
    for name, size in sizes.items():
        if config_values.get(name, size) != size:
            raise InputError(f"`{name}` is {config_values[name]}, but in {start} it is {size}")
    token_counts = torch.from_numpy(count_tokens(texts, lm_tokenizer))
    check_vocabulary_coverage(start, token_counts, lm_tokenizer)
    language_ids = _detect_languages(texts, lm, lm_tokenizer)
    language_names = ", ".join(lm.config.languages[index] for index in language_ids)
    logger.info("Initializing from the language model's %s.", language_names)
    is_used = lm.counts[language_ids].sum(0) + token_counts > 0
    tokenizer, lm_token_ids = prune_tokenizer(lm_tokenizer, is_used.nonzero()[:, 0].tolist())
    model = BiLSTMNNLU(BiLSTMNNLUConfig(**config_values | sizes | {"vocab_size": len(tokenizer)}))
    model.config.uses_wordfreq = lm.config.uses_wordfreq
    if arguments.lstm_init == "lm":
        model.lstm.load_state_dict(lm.lstm.state_dict())
    if arguments.embedding_init in ("lm", "encoder"):
        model.embeddings.weight.data.copy_(lm.merge_embeddings(language_ids)[lm_token_ids])
    return model, tokenizer


def _detect_languages(texts: Iterable[str], lm: LstmLanguageModel, tokenizer: Any) -> list[int]:
    """Return the languages of `lm` whose unigram model best fits a significant fraction of `texts`."""
    smoothed_counts = lm.counts.numpy() + 0.1
    log_probabilities = np.log(smoothed_counts / smoothed_counts.sum(1, keepdims=True))
    best_languages = [
        log_probabilities[:, input_ids[1:-1]].sum(1).argmax()
        for batch in tokenize_in_batches(texts, tokenizer)
        for input_ids in batch
    ]
    votes = np.bincount(best_languages)
    return np.flatnonzero(votes >= min(_MIN_LANGUAGE_FRACTION * votes.sum(), votes.max())).tolist()
