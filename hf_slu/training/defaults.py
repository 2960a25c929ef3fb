"""Default option values, presets, and the precedence between them.

A key is the name of an option, except `base_learning_rate`, which is the encoder's `learning_rate` at a
hidden size of 768. An architecture's `get_defaults` selects among these tables.
"""

import math
from collections.abc import Mapping
from typing import Any

DEFAULT_ENCODER = "sentence-transformers/LaBSE"
BERT_DEFAULTS = {
    "model_name_or_path": DEFAULT_ENCODER,
    "base_learning_rate": 1e-4,
    "head_learning_rate": 1e-3,
    "attention_dropout": 0.0,
}
# A single epoch repeats no example, so the encoder needs no dropout, and new heads must converge quickly.
SINGLE_EPOCH_DEFAULTS = {
    "hidden_dropout": 0.0,
    "base_learning_rate": 1.5e-4,
    "head_learning_rate": 3e-3,
    "crf_learning_rate": 5e-2,
    "adam_beta2": 0.98,
    "intent_loss_weight": 2.0,
}
BILSTM_DEFAULTS = {
    "learning_rate": 6e-3,
    "crf_learning_rate": 2e-2,
    "weight_decay": 0.05,
    "label_smoothing_factor": 0.1,
    "max_grad_norm": 5.0,
    "slot_swap_rate": 0.3,
    # Without multilingual embeddings, the model learns a target word only from examples that contain it.
    "substitution_rate": 0.9,
}
# These apply to a new model only. A trained model has its values in its config.
NEW_BILSTM_DEFAULTS = {
    "pooling": "max",
    "head_layers": 0,
    "intent_dropout": 0.3,
    "slot_dropout": 0.3,
    "piece_dropout": 0.1,
}
ENCODER_EMBEDDING_DEFAULTS = {"learning_rate": 5e-3, "dropout": 0.2}
# With encoder embeddings and a target language. The noisy records regularize, so there is less dropout.
NOISY_TRANSFER_DEFAULTS = {
    "dropout": 0.1,
    "piece_dropout": 0.05,
    "intent_dropout": 0.2,
    "slot_dropout": 0.2,
    "target_rate": 0.6,
    "substitution_rate": 0.95,
    "noise_rate": 0.1,
}
# A high learning rate would undo the pretraining of the LSTM, but the new heads need one.
PRETRAINED_LSTM_DEFAULTS = {
    "learning_rate": 3e-3,
    "head_learning_rate": 1e-2,
    "muon": False,
    "intent_loss_weight": 2.0,
    "slot_swap_rate": 0.5,
}
PRETRAINING_DEFAULTS = {
    "learning_rate": 1e-2,
    "weight_decay": 0.1,
    "metric_for_best_model": "perplexity",
}
PRESETS: dict[str, dict[str, Any]] = {
    "paper-mbert": {
        "architecture": "bert",
        "model_name_or_path": "google-bert/bert-base-multilingual-cased",
        "pooling": "max",
        "intent_head": "classifier",
        "head_layers": 2,
        "head_size": 768,
        "intent_dropout": 0.5,
        "slot_dropout": 0.2,
        "attention_dropout": None,
        "intent_loss_weight": 1.0,
        "domain_loss_weight": 0.0,
        "frozen_layers": 0,
        "gradient_share": 1.0,
        "train_embeddings": True,
        "augment": False,
        "holdout": 0.1,
        "head_learning_rate": None,
        "crf_learning_rate": None,
        # The inverse square root with a linear warm-up is the Noam schedule; see `get_noam_defaults`.
        "noam_factor": 0.1,
        "lr_scheduler_type": "inverse_sqrt",
        "weight_decay": 0.0,
        "per_device_train_batch_size": 64,
        "num_train_epochs": 50,
    },
}

# The paper states no warm-up. After a shorter one, mBERT diverges at the full peak rate.
_NOAM_WARMUP_STEPS = 1000
_MAX_RATE_AFTER_SHORT_WARMUP = 5e-5
# The number of train examples on which epoch counts and learning rates were tuned.
_REFERENCE_EXAMPLE_COUNT = 11_500


def apply_precedence(provided: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Merge option values: `provided` overrides the preset that it names, which overrides `defaults`.

    An option that is in none of the three keeps the default of its dataclass field.
    """
    return {**defaults, **PRESETS.get(provided.get("preset", ""), {}), **provided}


def get_noam_defaults(options: Mapping[str, Any], hidden_size: int, step_count: int) -> dict[str, Any]:
    """Return the warm-up and the peak learning rate of `noam_factor`, for a run of `step_count` steps."""
    warmup_steps = options.get("warmup_steps", _NOAM_WARMUP_STEPS)
    learning_rate = options["noam_factor"] / math.sqrt(hidden_size * max(1, warmup_steps))
    if "warmup_steps" not in options and step_count // 5 < warmup_steps:
        warmup_steps, learning_rate = step_count // 5, min(learning_rate, _MAX_RATE_AFTER_SHORT_WARMUP)
    return {"warmup_steps": warmup_steps, "learning_rate": learning_rate}


def scale_epochs(reference_epochs: float, example_count: int) -> int:
    """Return the epoch count for `example_count` examples. It scales with their inverse square root."""
    scale = math.sqrt(_REFERENCE_EXAMPLE_COUNT / max(example_count, 30))
    return math.ceil(round(reference_epochs * scale, 1))
