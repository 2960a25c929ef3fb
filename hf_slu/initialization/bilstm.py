"""The BiLSTM architecture. `architectures.Architecture` documents the interface."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from ..core.configuration_slu import BiLSTMNNLUConfig
from ..core.errors import InputError
from ..core.modeling_bilstm import BiLSTMNNLU
from ..core.version import BILSTM, LANGUAGE_MODEL
from ..training.arguments import BiLstmArguments
from ..training.defaults import (
    BILSTM_DEFAULTS,
    ENCODER_EMBEDDING_DEFAULTS,
    NEW_BILSTM_DEFAULTS,
    NOISY_TRANSFER_DEFAULTS,
    PRETRAINED_LSTM_DEFAULTS,
    scale_epochs,
)
from .checkpoint import get_config_values, load_trained_model, read_model_type
from .composed_embeddings import NgramEmbeddings, fold_embeddings
from .encoder_embeddings import EncoderEmbeddings, compute_token_features
from .encoder_vocabulary import load_encoder_vocabulary
from .fasttext import initialize_from_fasttext, iterate_fasttext_vocabulary
from .language_model import build_from_language_model
from .sizing import build_largest_model, parse_size
from .tokenizer import check_vocabulary_coverage, count_tokens, train_tokenizer

NAME = "bilstm"
ARGUMENTS: Any = BiLstmArguments
MODEL_TYPES: tuple[str, ...] = (BILSTM, LANGUAGE_MODEL)
IS_MULTILINGUAL = False
REFERENCE_EPOCHS = 18

_NOISY_TRANSFER_EPOCHS = 30
_MIN_EPOCH_SIZE_FOR_LARGE_BATCHES = 8000


def uses_fasttext(provided: Mapping[str, Any]) -> bool:
    return bool(provided.get("fasttext_vectors") or provided.get("fasttext_data"))


def get_defaults(provided: Mapping[str, Any], model_type: str | None) -> dict[str, Any]:
    defaults: dict[str, Any] = BILSTM_DEFAULTS | {"muon": "optim" not in provided}
    if model_type != BILSTM:
        defaults |= NEW_BILSTM_DEFAULTS
    if model_type == LANGUAGE_MODEL:
        defaults |= {"lstm_init": "lm", "embedding_init": "lm"}
        if provided.get("lstm_init", "lm") == "lm":
            defaults |= PRETRAINED_LSTM_DEFAULTS
    if uses_fasttext(provided):
        defaults["embedding_init"] = "fasttext"
    elif (
        model_type is None
        and "tokenizer" not in provided
        and not {"target_language", "embedding_model"}.isdisjoint(provided)
    ):
        defaults["embedding_init"] = "encoder"
    if {**defaults, **provided}.get("embedding_init") == "encoder":
        defaults |= ENCODER_EMBEDDING_DEFAULTS
        defaults |= NOISY_TRANSFER_DEFAULTS if provided.get("target_language") else {}
    return defaults


def build_model(
    arguments: BiLstmArguments,
    labels: dict[str, Any],
    texts: Iterable[str],
    language_tags: Sequence[str],
    record_count: int = 0,
) -> tuple[Any, Any]:
    start = arguments.model_name_or_path
    model_type = read_model_type(start) if start else None
    _validate_initialization(arguments, model_type)
    if model_type == BILSTM:
        model, tokenizer = load_trained_model(arguments, labels)
        check_vocabulary_coverage(str(start), count_tokens(texts, tokenizer), tokenizer)
        return model, tokenizer
    texts, config_values = list(texts), get_config_values(arguments, BiLSTMNNLUConfig) | labels
    vocabulary = load_encoder_vocabulary(arguments)
    if start:
        model, tokenizer = build_from_language_model(arguments, config_values, texts)
    else:
        config_values["reads_words"] = arguments.tokenizer != "words"
        if vocabulary:
            build_tokenizer = vocabulary.create_tokenizer_factory(texts, language_tags)
        else:
            vocabulary_texts = [*texts, *iterate_fasttext_vocabulary(arguments)]
            build_tokenizer = partial(train_tokenizer, vocabulary_texts, arguments.tokenizer)
        if arguments.max_size:
            max_bytes = parse_size(arguments.max_size)
            model, tokenizer = build_largest_model(max_bytes, config_values, build_tokenizer)
        else:
            tokenizer = build_tokenizer(arguments.vocab_size)
            model = BiLSTMNNLU(BiLSTMNNLUConfig(**config_values | {"vocab_size": len(tokenizer)}))
    if vocabulary:
        model.config.uses_wordfreq |= not start
        features = compute_token_features(vocabulary, tokenizer)
        model.embeddings = EncoderEmbeddings(model.embeddings, features, is_pretrained=bool(start))
    elif arguments.embedding_init == "fasttext":
        initialize_from_fasttext(model.embeddings.weight.data, arguments, tokenizer, texts)
    elif model.config.reads_words:
        model.embeddings = NgramEmbeddings(
            model.embeddings, tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
        )
    return model, tokenizer


def get_training_defaults(
    options: Mapping[str, Any], model: Any, record_count: int, epoch_size: int
) -> dict[str, Any]:
    reference_epochs = _NOISY_TRANSFER_EPOCHS if options.get("noise_rate") else REFERENCE_EPOCHS
    defaults = {"num_train_epochs": scale_epochs(reference_epochs, record_count)}
    if epoch_size >= _MIN_EPOCH_SIZE_FOR_LARGE_BATCHES:
        defaults["per_device_train_batch_size"] = 64
    return defaults


def finalize_model(model: Any) -> None:
    fold_embeddings(model)


def _validate_initialization(arguments: BiLstmArguments, model_type: str | None) -> None:
    """Reject the options that the starting model would leave without effect."""
    start = arguments.model_name_or_path
    if start and model_type not in MODEL_TYPES:
        raise InputError(f"{start} is a {model_type} model, and a BiLSTM cannot start from it")
    for name in ("tokenizer", "vocab_size", "max_size"):
        if start and getattr(arguments, name):
            raise InputError(f"`{name}` is for a new vocabulary, and {start} has its own")
    for name in ("lstm_init", "embedding_init"):
        if getattr(arguments, name) == "lm" and model_type != LANGUAGE_MODEL:
            raise InputError(f"`{name}` lm needs `model_name_or_path`: a model from hf-slu pretrain-lm")
        if getattr(arguments, name) and model_type == BILSTM:
            raise InputError(f"`{name}` is for a new model, and {start} is trained")
    if uses_fasttext(vars(arguments)) and arguments.embedding_init != "fasttext":
        raise InputError(f"fastText vectors have no effect with `embedding_init` {arguments.embedding_init}")
