"""The typed arguments of the training flows.

Each field is a command-line option and a Python keyword, and each class docstring titles a section of
`--help`. `SluTrainingArguments` is in `training_arguments.py`, because importing it imports torch.
"""

import json
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from ..core.errors import InputError
from ..languages import is_english
from .defaults import PRESETS, apply_precedence


def make_option(help: str, default: Any = None, **metadata: Any) -> Any:
    """Return a dataclass field that is an option.

    Args:
        help: The text in `--help`.
        default: The default value. `()` makes an option that takes several values.
        **metadata: `choices`; `minimum` (0 by default) and `maximum` of a number; `metavar`; `requires`, an
            option that must be enabled if this one is provided; `excludes`, one that must not be provided.
    """
    return field(default=default, metadata={"help": help, **metadata})


def _make_data_option(help: str) -> Any:
    return make_option(help, (), metavar="DATA")


def _make_rate_option(help: str, default: float, requires: str = "augment") -> Any:
    return make_option(help, default, maximum=1, requires=requires)


@dataclass
class RunArguments:
    """input and output"""

    train_data: Sequence[Any] = _make_data_option("the utterances to train on")
    eval_data: Sequence[Any] = _make_data_option("validation utterances, which select the best checkpoint")
    output_dir: str = make_option("the directory for the model", "", metavar="DIR")
    overwrite_output_dir: bool = make_option("replace a model that is already there", False)
    split: str | None = None


@dataclass
class HubArguments:
    """pushing, with --push_to_hub"""

    hub_commit_message: str | None = make_option("the message of the commit", metavar="TEXT")
    hub_create_pr: bool = make_option("open a pull request instead of committing to the branch", False)


@dataclass
class DataArguments(RunArguments):
    """data"""

    test_data: Sequence[Any] = _make_data_option("labelled utterances to score the model on")
    unlabelled_data: Sequence[Any] = _make_data_option("utterances without labels, to self-train on")
    target_examples: str | None = make_option("a few labelled target-language utterances", metavar="DATA")
    domains: Sequence[str] = make_option("keep only the records of these domains", ())
    max_train_samples: int | None = make_option("sample this many records of each train DATA", minimum=1)
    holdout: float | None = make_option(
        "the fraction of train records to hold out for validation", maximum=0.9, excludes="eval_data"
    )
    slot_values: str | None = make_option(
        "a file of canonical slot values and their surface forms", metavar="FILE"
    )
    slot_types: Sequence[Any] = make_option(
        "resolve these labels as a number, ordinal, duration, date, time or datetime",
        (),
        metavar="LABEL=TYPE,...",
    )
    slot_patterns: Sequence[Any] = make_option(
        "regular expressions for slot values", (), metavar="LABEL=REGEX"
    )
    out_of_scope_intent: str | None = make_option('the intent whose records teach the "none" class')

    def parse_slot_types(self) -> dict[str, str]:
        items = [
            part
            for item in self.slot_types
            for part in (item.split(",") if isinstance(item, str) else [item])
        ]
        return {label: slot_type.strip() for label, slot_type in _parse_pairs("slot_types", items)}

    def parse_slot_patterns(self) -> dict[str, list[str]]:
        pairs = list(_parse_pairs("slot_patterns", self.slot_patterns))
        return {label: [pattern for other, pattern in pairs if other == label] for label, _ in pairs}


def _parse_pairs(name: str, items: Iterable[Any]) -> Iterator[tuple[str, str]]:
    """Yield the (label, value) pairs of "LABEL=VALUE" strings and of mappings from label to values."""
    for item in items:
        for word in _format_pairs(item) if isinstance(item, Mapping) else [str(item)]:
            label, _, value = word.partition("=")
            if not (label.strip() and value):
                raise InputError(f"`{name}` takes LABEL=VALUE pairs, not {word!r}")
            yield label.strip(), value


def _format_pairs(mapping: Mapping[str, Any]) -> list[str]:
    values_by_key = {
        key: value if isinstance(value, list | tuple) else [value] for key, value in mapping.items()
    }
    return [f"{key}={value}" for key, values in values_by_key.items() for value in values]


@dataclass
class AugmentationArguments:
    """augmentation"""

    augment: bool = make_option("augment the train records anew in each epoch", True)
    slot_swap_rate: float = _make_rate_option("the fraction of slots that get another value", 0.1)
    closing_mark_rate: float = _make_rate_option("the fraction of records that get punctuation", 0.12)
    digit_rate: float = _make_rate_option("the fraction of records whose numbers become digits", 0.3)
    gibberish_rate: float = _make_rate_option("synthetic out-of-scope examples per train record", 0.02)
    target_language: Sequence[str] = make_option(
        "tags of languages to transfer to, such as hi", (), metavar="TAG"
    )
    target_rate: float = _make_rate_option(
        "the fraction of records that are adapted to a target language", 0.5, "target_language"
    )
    substitution_rate: float = _make_rate_option(
        "in those records, the fraction of lexicon words that are translated", 0.6, "target_language"
    )
    noise_rate: float = _make_rate_option(
        "in those records, the fraction of words that become a similar word; as many are inserted",
        0.0,
        "target_language",
    )
    lexicon: str | None = make_option(
        "source and target words in two columns (default: induced)",
        metavar="FILE",
        requires="target_language",
    )
    reorder: str | None = make_option(
        "reorder every train record by this method", choices=("none", "slots", "parse", "learned")
    )
    translations: str | None = make_option(
        "a translation of each train row, as text lines or records, to project the labels onto",
        metavar="FILE",
        excludes="translation_model",
    )
    translation_model: str | None = make_option(
        "a Marian, M2M100, NLLB or T5 model that produces those translations",
        metavar="MODEL",
        requires="target_language",
    )

    @property
    def translation_language(self) -> str | None:
        """The language of the translations: the first target language other than English."""
        return next((tag for tag in self.target_language if not is_english(tag)), None)


@dataclass
class OptimizerArguments:
    """optimizer"""

    head_learning_rate: float | None = make_option("the learning rate of the heads")
    crf_learning_rate: float | None = make_option("the learning rate of the CRF", 1e-2)
    muon: bool = make_option("update the LSTM with Muon (default: unless --optim)", False, excludes="optim")
    early_stopping_patience: int | None = make_option(
        "stop after this many evaluations without improvement", minimum=1, excludes="average_weights"
    )
    average_weights: bool = make_option(
        "save the mean weights of the second half of training (default: with --target_language, for bert, "
        "and in the stage on translations)",
        False,
    )


@dataclass
class HeadArguments:
    """heads"""

    pooling: str | None = make_option("how the intent head pools token states", choices=("mean", "max"))
    head_layers: int | None = make_option("hidden layers in each classifier")
    head_size: int | None = make_option("the size of those layers", minimum=1, requires="head_layers")
    intent_dropout: float | None = make_option("dropout in the intent and domain heads", maximum=1)
    slot_dropout: float | None = make_option("dropout in the slot head", maximum=1)
    intent_guides_slots: bool | None = make_option("add the predicted intent's bias to the slot logits")
    intent_loss_weight: float | None = make_option("the intent loss's weight relative to the slot loss")
    domain_loss_weight: float | None = make_option("the domain loss's weight; 0 omits the domain head")


@dataclass
class ModelArguments(HeadArguments):
    """model"""

    architecture: str | None = make_option("the model family (default: bert)", choices=("bert", "bilstm"))
    model_name_or_path: str | None = make_option(
        "an encoder (default: LaBSE), a language model, or a trained model to continue from", metavar="MODEL"
    )
    allow_missing_labels: bool = make_option(
        "continue from a trained model on data that lacks some of its labels, which it may forget", False
    )
    preset: str | None = make_option("published settings; other options override it", choices=tuple(PRESETS))


@dataclass
class BertArguments(ModelArguments):
    """architecture bert"""

    intent_head: str | None = make_option(
        "the kind of intent head (default: prototypes, up to 100 records per intent on average)",
        choices=("classifier", "prototypes"),
    )
    frozen_layers: int | None = make_option("the number of lowest layers to freeze (default: 5 of 12)")
    train_embeddings: bool = make_option("train the embeddings too", False)
    gradient_share: float = make_option("the fraction of tokens in a CPU's backward pass", 0.5, maximum=1)
    attention_dropout: float | None = make_option("dropout on the attention weights", maximum=1)
    hidden_dropout: float | None = make_option("the encoder's other dropout", maximum=1)
    noam_factor: float | None = make_option("derive the peak learning rate from this Noam factor")


@dataclass
class LstmArguments:
    """LSTM"""

    tokenizer: str | None = make_option("the units of a new vocabulary", choices=("subwords", "words"))
    vocab_size: int | None = make_option("its maximum size (pretrain-lm: per language)", minimum=1)
    embedding_size: int | None = make_option("the size of the embeddings", minimum=1)
    hidden_size: int | None = make_option("the hidden size of each direction", minimum=1)
    num_hidden_layers: int | None = make_option("LSTM layers in each direction", minimum=1)
    dropout: float | None = make_option("dropout on the embeddings and between layers", maximum=1)
    embedding_init: str | None = make_option(
        "the embeddings' initialization (distill: encoder by default)",
        choices=("random", "encoder"),
    )
    embedding_model: str | None = make_option(
        "the multilingual encoder behind --embedding_init encoder (default: LaBSE)", metavar="ENCODER"
    )


@dataclass
class LstmTaggerArguments(LstmArguments, HeadArguments):
    """BiLSTM"""

    piece_dropout: float | None = make_option("the fraction of tokens masked in training", maximum=1)
    max_size: str | None = make_option(
        "the maximum size of the export, such as 500kB (distill: 1MB)", metavar="SIZE"
    )


@dataclass
class BiLstmArguments(LstmTaggerArguments, ModelArguments):
    """architecture bilstm"""

    lstm_init: str | None = make_option(
        "the LSTM's initialization (default: lm, with a language model)", choices=("random", "lm")
    )
    embedding_init: str | None = make_option(
        "the embeddings' initialization (default: lm with a language model, encoder with --target_language)",
        choices=("random", "fasttext", "lm", "encoder"),
    )
    fasttext_vectors: str | None = make_option(
        "a .vec file of fastText vectors", metavar="FILE", excludes="fasttext_data"
    )
    fasttext_data: Sequence[Any] = _make_data_option("text to train fastText on (default: the train records)")


@dataclass
class StudentArguments(LstmTaggerArguments):
    """student"""

    teacher: str = make_option("the trained model to distill", "", metavar="MODEL")
    synthetic_rows: int | None = make_option("augmented records that the teacher also labels")


@dataclass
class LanguageModelArguments(LstmArguments):
    """language model"""

    softmax_samples: int | None = make_option("tokens sampled for each step's softmax", minimum=1)


_COMMON_CLASSES = (DataArguments, HubArguments, AugmentationArguments, OptimizerArguments, HeadArguments)
TRAIN_ARGUMENT_CLASSES = (*_COMMON_CLASSES, ModelArguments, BertArguments, BiLstmArguments)
DISTILL_ARGUMENT_CLASSES = (*_COMMON_CLASSES, StudentArguments)
PRETRAIN_ARGUMENT_CLASSES = (RunArguments, HubArguments, LanguageModelArguments)
REQUIRED_OPTIONS = ("teacher", "train_data", "output_dir")


def get_field_names(*argument_classes: Any) -> set[str]:
    return {option.name for argument_class in argument_classes for option in fields(argument_class)}


def collect_options(keywords: Mapping[str, Any], **parameters: Any) -> dict[str, Any]:
    """Return a flow's named `parameters` and `keywords`, without None and with paths as strings."""
    options = {**parameters, **keywords}
    return {name: _convert_paths(value) for name, value in options.items() if value is not None}


def format_options(options: Mapping[str, Any]) -> list[str]:
    """Return the command-line arguments that are equivalent to the keywords `options`."""
    words = []
    for name, value in options.items():
        if type(value) is dict and name in ("columns", "slot_types", "slot_patterns"):
            value = ",".join(_format_pairs(value)) if name == "columns" else _format_pairs(value)
        elif type(value) is dict:
            value = json.dumps(value, default=str)
        if value not in (None, "", []):
            items = value if isinstance(value, list) else [value]
            # An in-memory data set has no name.
            words += [
                f"--{name}",
                *("DATA" if hasattr(item, "column_names") else str(item) for item in items),
            ]
    return words


def _convert_paths(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [*map(_convert_paths, value)]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class Options:
    """The options of one call, from which its typed arguments are built.

    Args:
        provided: The options that the user provided, from `collect_options`.
        defaults: The flow's defaults, which `apply_precedence` merges with them.
        argument_classes: The dataclasses that the flow reads.

    Raises:
        InputError: If a provided option is a field of none of `argument_classes`.
    """

    def __init__(
        self, provided: Mapping[str, Any], defaults: Mapping[str, Any], argument_classes: Iterable[type]
    ) -> None:
        if unknown := sorted(provided.keys() - get_field_names(*argument_classes)):
            raise InputError(f"there is no option `{unknown[0]}`")
        self.provided, self.values = provided, apply_precedence(provided, defaults)

    def select_values(self, argument_class: Any) -> dict[str, Any]:
        """Return the values of the options that are fields of `argument_class`."""
        return {name: self.values[name] for name in get_field_names(argument_class) & self.values.keys()}

    def parse_arguments[Arguments](self, argument_class: type[Arguments]) -> Arguments:
        """Return a validated instance of the dataclass `argument_class` with these options."""
        arguments = argument_class(**self.select_values(argument_class))
        for option in fields(arguments):  # type: ignore[arg-type]
            name, value = option.name, getattr(arguments, option.name)
            _validate_value(name, value, option.metadata)
            if option.default == () and not isinstance(value, list):
                setattr(arguments, name, [value] if value else [])
            if self.provided.get(name):
                required, excluded = map(option.metadata.get, ("requires", "excludes"))
                if required and getattr(arguments, required) in (0, (), []):
                    raise InputError(f"`{name}` needs `{required}`, which is disabled or empty")
                if excluded and self.provided.get(excluded):
                    raise InputError(f"provide `{name}` or `{excluded}`, not both")
        return arguments


def _validate_value(name: str, value: Any, metadata: Mapping[str, Any]) -> None:
    if name in REQUIRED_OPTIONS and not value:
        raise InputError(f"`{name}` is required")
    if (choices := metadata.get("choices")) and value not in (None, *choices):
        raise InputError(f"`{name}` must be one of {', '.join(choices)}, not {value!r}")
    minimum, maximum = metadata.get("minimum", 0), metadata.get("maximum", math.inf)
    if isinstance(value, int | float) and not minimum <= value <= maximum:
        expected = f"at least {minimum}" if maximum == math.inf else f"between {minimum} and {maximum}"
        raise InputError(f"`{name}` must be {expected}, not {value}")
