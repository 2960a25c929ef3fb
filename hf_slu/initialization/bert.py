"""The transformer architecture. `architectures.Architecture` documents the interface."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import nn

from ..core.errors import InputError
from ..core.modeling_bert import BertForJointIntentSlot
from ..core.version import BERT
from ..loading import wrap_loading_errors
from ..training.arguments import BertArguments
from ..training.defaults import BERT_DEFAULTS, SINGLE_EPOCH_DEFAULTS, get_noam_defaults, scale_epochs
from .checkpoint import get_config_values, load_trained_model, read_model_type
from .prototypes import initialize_prototype_head
from .sampled_gradients import enable_gradient_sampling

NAME = "bert"
ARGUMENTS: Any = BertArguments
MODEL_TYPES: tuple[str, ...] = (BERT,)
IS_MULTILINGUAL = True
REFERENCE_EPOCHS = 3

_BASE_HIDDEN_SIZE = 768
# A smaller encoder needs more epochs to fit a second language, and its epochs are cheap.
_SMALL_ENCODER_TRANSFER_EPOCHS = 5
# A masked language model was not trained to align languages. With fewer epochs it loses English accuracy.
_MASKED_LM_TRANSFER_EPOCHS = 7
# Prototypes start close to their final accuracy, so only slots or a new language need more epochs.
_PROTOTYPE_EPOCHS = 1.25
# With more, a trained classifier is more accurate: it learns how frequent and how broad each intent is.
_MAX_RECORDS_PER_PROTOTYPE = 100


def get_defaults(provided: Mapping[str, Any], model_type: str | None) -> dict[str, Any]:
    defaults = BERT_DEFAULTS | {"average_weights": bool(provided.get("target_language"))}
    is_single_epoch = provided.get("num_train_epochs") == 1 and provided.get("max_steps", -1) <= 0
    if is_single_epoch and model_type != BERT and not provided.get("preset"):
        defaults |= SINGLE_EPOCH_DEFAULTS
    return defaults


def build_model(
    arguments: BertArguments,
    labels: dict[str, Any],
    texts: Iterable[str],
    language_tags: Sequence[str],
    record_count: int,
) -> tuple[Any, Any]:
    start = str(arguments.model_name_or_path)
    if is_trained := read_model_type(start) == BERT:
        model, tokenizer = load_trained_model(arguments, labels)
    else:
        config_values = get_config_values(arguments, BertForJointIntentSlot.config_class) | labels
        config_values.setdefault(
            "intent_head", select_intent_head(arguments, labels["intents"], record_count)
        )
        with wrap_loading_errors(start):
            model, tokenizer = BertForJointIntentSlot.from_encoder(start, **config_values)
    if model.config.intent_head == "prototypes":
        initialize_prototype_head(model.heads.intent, is_trained)
    _freeze_layers(model.encoder, arguments)
    enable_gradient_sampling(model.encoder, arguments.gradient_share)
    _set_dropout(model.encoder, arguments)
    return model, tokenizer


def get_training_defaults(
    options: Mapping[str, Any], model: Any, record_count: int, epoch_size: int
) -> dict[str, Any]:
    hidden_size = model.heads.input_size
    reference_epochs = _select_reference_epochs(model, bool(options.get("target_language")))
    defaults = {
        "num_train_epochs": scale_epochs(reference_epochs, record_count),
        # Smaller encoders need, and tolerate, a higher learning rate.
        "learning_rate": min(1e-3, options["base_learning_rate"] * _BASE_HIDDEN_SIZE / hidden_size),
        "bf16": not options.get("fp16") and _has_native_bf16(options.get("use_cpu", False)),
    }
    if options.get("noam_factor"):
        epoch_steps = math.ceil(epoch_size / max(1, options.get("per_device_train_batch_size", 32)))
        step_count = options.get("num_train_epochs", defaults["num_train_epochs"]) * epoch_steps
        max_steps = options.get("max_steps", -1)
        defaults |= get_noam_defaults(options, hidden_size, max_steps if max_steps > 0 else int(step_count))
    return defaults


def finalize_model(model: Any) -> None:
    """Sampled linear layers are saved as plain ones, so there is nothing to replace."""


def select_intent_head(arguments: BertArguments, intents: Sequence[str], record_count: int) -> str:
    configures_classifier = arguments.intent_dropout is not None or arguments.head_layers is not None
    has_few_records = len(intents) > 1 and record_count <= _MAX_RECORDS_PER_PROTOTYPE * len(intents)
    return "prototypes" if has_few_records and not configures_classifier else "classifier"


def _select_reference_epochs(model: Any, has_target_language: bool) -> float:
    if not has_target_language:
        has_only_prototypes = model.config.intent_head == "prototypes" and not model.config.slot_labels
        return _PROTOTYPE_EPOCHS if has_only_prototypes else REFERENCE_EPOCHS
    if any(name.endswith("ForMaskedLM") for name in model.encoder.config.architectures or ()):
        return _MASKED_LM_TRANSFER_EPOCHS
    is_small = model.heads.input_size < _BASE_HIDDEN_SIZE
    return _SMALL_ENCODER_TRANSFER_EPOCHS if is_small else REFERENCE_EPOCHS


def _has_native_bf16(use_cpu: bool) -> bool:
    if not use_cpu and torch.accelerator.is_available():
        return bool(torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False))
    return any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16")))


def _set_dropout(encoder: nn.Module, arguments: BertArguments) -> None:
    for name, module in encoder.named_modules():
        probability = (
            arguments.attention_dropout if name.endswith("self.dropout") else arguments.hidden_dropout
        )
        if isinstance(module, nn.Dropout) and probability is not None:
            module.p = probability


def _freeze_layers(encoder: nn.Module, arguments: BertArguments) -> None:
    depth = encoder.config.num_hidden_layers
    frozen_count = depth * 5 // 12 if arguments.frozen_layers is None else arguments.frozen_layers
    if frozen_count > depth:
        raise InputError(f"`frozen_layers` is {frozen_count}, but the encoder has {depth} layers")
    # An encoder that shares one layer across its depth, such as ALBERT, has no such list.
    module_lists = (module for module in encoder.modules() if isinstance(module, nn.ModuleList))
    for layer in next((layers[:frozen_count] for layers in module_lists if len(layers) == depth), ()):
        layer.requires_grad_(False)
    if not arguments.train_embeddings:
        (getattr(encoder, "embeddings", None) or encoder.get_input_embeddings()).requires_grad_(False)
        # MPNet's relative position embeddings would extend the backward pass through the frozen layers.
        for module in encoder.modules():
            if isinstance(module, nn.Embedding):
                module.requires_grad_(False)
