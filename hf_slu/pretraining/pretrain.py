"""The pretraining flow, from texts to a saved language model and its perplexities."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from transformers import TrainingArguments, set_seed

from ..core.modeling_lm import LstmLanguageModel, LstmLanguageModelConfig
from ..data import DataOptions, Source
from ..initialization.checkpoint import get_config_values
from ..initialization.composed_embeddings import fold_embeddings
from ..initialization.encoder_embeddings import EncoderEmbeddings, compute_token_features
from ..initialization.encoder_vocabulary import TOKENS_PER_LANGUAGE, load_encoder_vocabulary
from ..initialization.tokenizer import DEFAULT_VOCAB_SIZES, count_tokens, train_tokenizer
from ..integrations.trainer import Scores
from ..reporting.cards import ModelCardData
from ..training.arguments import (
    PRETRAIN_ARGUMENT_CLASSES,
    LanguageModelArguments,
    Options,
    RunArguments,
    collect_options,
)
from ..training.corpus import CorpusReader, iterate_texts, sample_dataset
from ..training.defaults import PRETRAINING_DEFAULTS, scale_epochs
from ..training.run import TrainingRun
from .data import build_balanced_mixture, load_languages
from .trainer import LanguageModelCollator, LanguageModelTrainer

logger = logging.getLogger(__name__)

_REFERENCE_EPOCHS = 12
_MAX_VOCABULARY_TEXTS = 1_000_000


def pretrain_lm(
    train_data: Source | Sequence[Source],
    output_dir: str | Path,
    *,
    eval_data: Source | Sequence[Source] | None = None,
    **keywords: Any,
) -> dict[str, Scores]:
    """Pretrain a language model and save it.

    Args:
        train_data: One source of plain text or of records for each language.
        output_dir: The directory for the model.
        eval_data: One source of validation text for each language.
        **keywords: Any other option of `hf-slu pretrain-lm`: a field of `RunArguments`, `DataOptions`,
            `LanguageModelArguments` or `TrainingArguments`.

    Returns:
        The validation perplexity of each language, by name.

    Raises:
        InputError: If an option or the data is invalid.
    """
    provided = collect_options(**locals())
    argument_classes = (*PRETRAIN_ARGUMENT_CLASSES, DataOptions, TrainingArguments)
    options = Options(provided, PRETRAINING_DEFAULTS, argument_classes)
    model_arguments = options.parse_arguments(LanguageModelArguments)
    run = TrainingRun("pretrain-lm", options)
    with run.start():
        reader = CorpusReader(options.parse_arguments(DataOptions))
        train_sets, validation_sets = load_languages(options.parse_arguments(RunArguments), reader)
        dataset = build_balanced_mixture(list(train_sets.values()), run.seed)
        set_seed(run.seed)
        languages = sorted(reader.locales["train"])
        model, tokenizer = build_language_model(model_arguments, train_sets, languages)

        defaults = {
            "num_train_epochs": scale_epochs(_REFERENCE_EPOCHS, len(dataset) // len(train_sets)),
            "per_device_train_batch_size": 64 * len(train_sets),
        }
        args, collator = run.create_arguments(len(dataset), defaults), LanguageModelCollator(tokenizer)
        trainer = LanguageModelTrainer(model, args, collator, dataset, validation_sets, tokenizer)
        run.record_fingerprint(trainer, reader.digest.hexdigest())
        for name, texts in train_sets.items():
            logger.info("Pretraining on %d rows of %s.", len(texts), name)
        run.run_trainer(trainer)
        fold_embeddings(model)

        scores = trainer.get_final_evaluation().scores_by_name
        card_data = ModelCardData(
            architecture="lm",
            languages=languages,
            data=reader.sources,
            scores=scores,
            uses_wordfreq=model.config.uses_wordfreq,
        )
        run.save_and_push(trainer, card_data)
    return scores


def build_language_model(
    arguments: LanguageModelArguments, train_sets: Mapping[str, Dataset], language_tags: Iterable[str]
) -> tuple[LstmLanguageModel, Any]:
    """Return an untrained model for the languages in `train_sets`, and their joint tokenizer."""
    datasets, vocabulary = train_sets.values(), load_encoder_vocabulary(arguments)
    samples = [sample_dataset(dataset, _MAX_VOCABULARY_TEXTS) for dataset in datasets]
    if vocabulary:
        # The smaller languages are repeated, as in training, so that their tokens rank with the largest's.
        size = max(map(len, samples))
        texts = chain.from_iterable(islice(cycle(iterate_texts(sample)), size) for sample in samples)
        build_tokenizer = vocabulary.create_tokenizer_factory(texts, language_tags)
        tokenizer = build_tokenizer((arguments.vocab_size or TOKENS_PER_LANGUAGE) * len(datasets))
    else:
        texts = chain.from_iterable(map(iterate_texts, samples))
        token_unit = arguments.tokenizer or "words"
        vocab_size = arguments.vocab_size or DEFAULT_VOCAB_SIZES[token_unit]
        tokenizer = train_tokenizer(texts, token_unit, vocab_size * len(datasets))
    counts = torch.tensor(np.stack([count_tokens(iterate_texts(dataset), tokenizer) for dataset in datasets]))
    config_values = get_config_values(arguments, LstmLanguageModelConfig) | {"languages": list(train_sets)}
    config_values.pop("vocab_size", None)
    if not vocabulary:
        return LstmLanguageModel.from_counts(counts, **config_values), tokenizer
    # Every token gets a row in every language, because its features define it even if no text contains it.
    model = LstmLanguageModel.from_counts(counts + 1, **config_values, uses_wordfreq=True)
    token_features = compute_token_features(vocabulary, tokenizer)
    features = token_features.new_zeros(model.embeddings.num_embeddings, token_features.size(1))
    features[model.rows] = token_features
    model.embeddings = EncoderEmbeddings(model.embeddings, features)
    return model, tokenizer
