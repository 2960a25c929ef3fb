# SPDX-License-Identifier: Apache-2.0
"""The configs of both model families."""

from dataclasses import field
from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from .errors import InputError
from .records import MAX_TEXT_LENGTH
from .version import BERT, BILSTM, FORMAT_VERSION, __version__, check_format_version


class VersionedConfig(PreTrainedConfig):
    """A config that is saved with its code, and rejects a newer `format_version`."""

    _auto_class = "AutoConfig"

    format_version: int = FORMAT_VERSION
    hf_slu_version: str = __version__
    uses_wordfreq: bool = False  # whether training used wordfreq's CC BY-SA lists, which the card states

    def __post_init__(self, **kwargs: Any) -> None:
        check_format_version(self.format_version)
        super().__post_init__(**kwargs)

    def to_diff_dict(self) -> dict[str, Any]:
        """Return the content of config.json. A model of an earlier format is saved in the current one."""
        return super().to_diff_dict() | {"format_version": FORMAT_VERSION, "hf_slu_version": __version__}

    @classmethod
    def from_dict(cls, config_dict: dict[str, Any], **kwargs: Any) -> Any:
        if (model_type := config_dict.get("model_type", cls.model_type)) != cls.model_type:
            raise InputError(f"this is a {model_type} model, not a trained {cls.model_type} one")
        return super().from_dict(config_dict, **kwargs)


class SluConfig(VersionedConfig):
    """The labels and head settings that both model families share.

    Args:
        intents: The intent names, in the order of the intent logits. Setting them sets `id2label` and
            `label2id`, and setting `id2label` sets them.
        domains: The domain names. If empty, the model has no domain head.
        slot_labels: The slot labels. Label n has the tag ids 2n + 1 (B) and 2n + 2 (I).
        domains_of_intent: For each intent, the domains that it occurs with in the training data.
        slot_values: For each slot label, a mapping from surface form to canonical value.
        slot_values_steer_decoding: Whether a match in `slot_values` raises the slot logits of its words.
        slot_types: For each slot label, the type that its values resolve to, such as "datetime".
        slot_patterns: For each slot label, regular expressions that match its values.
        out_of_scope_intent: The intent that labels out-of-scope utterances, if there is one.
        possessive_labels: The slot labels whose spans include a following "'s".
        labelled_languages: The languages of the labelled training data.
        track: The cross-lingual track: which target-language data was used in training.
        trained_text_buckets: A hexadecimal bitmap of the hash buckets that may contain a trained text.
        probe_pieces: The token ids of a fixed text, which detect a mismatched tokenizer.
        max_pieces: The maximum number of tokens in an utterance.
        words_share_pieces: Whether one token can cover several words, as a pretrained tokenizer's can
            in Japanese, where each letter is a word.
        pooling: How the intent and domain heads pool the encoder states: "mean" or "max".
        intent_head: "classifier", or "prototypes": the cosine to each intent's mean state, whose weights
            `train` computes from the examples.
        head_layers: The number of hidden layers in each classifier.
        head_size: The size of those layers.
        intent_dropout: The dropout probability in the intent and domain heads.
        slot_dropout: The dropout probability in the slot head.
        intent_guides_slots: Whether the intent probabilities add a bias to the slot logits.
        intent_loss_weight: The weight of the intent loss, relative to the slot loss.
        domain_loss_weight: The weight of the domain loss, relative to the slot loss.
        label_smoothing: The label smoothing of the intent and domain losses.
        temperature: The calibration divisor of the intent and domain logits at prediction.
    """

    # A stock `Trainer` passes only the intent logits to `compute_metrics`.
    keys_to_ignore_at_inference = ["domain_logits", "slot_logits", "hidden_states"]  # noqa: RUF012

    intents: list[str] = field(default_factory=list)
    domains: list[str] = field(default_factory=list)
    slot_labels: list[str] = field(default_factory=list)
    domains_of_intent: dict[str, list[str]] = field(default_factory=dict)
    slot_values: dict[str, dict[str, str]] = field(default_factory=dict)
    slot_values_steer_decoding: bool = False
    slot_types: dict[str, str] = field(default_factory=dict)
    slot_patterns: dict[str, list[str]] = field(default_factory=dict)
    out_of_scope_intent: str | None = None
    possessive_labels: list[str] = field(default_factory=list)
    labelled_languages: list[str] = field(default_factory=list)
    track: str | None = None
    trained_text_buckets: str | None = None

    probe_pieces: list[int] = field(default_factory=list)
    pad_token_id: int = 0
    max_pieces: int = 2 * MAX_TEXT_LENGTH
    words_share_pieces: bool = False

    pooling: str = "mean"
    intent_head: str = "classifier"
    head_layers: int = 1
    head_size: int = 256
    intent_dropout: float | int = 0.1
    slot_dropout: float | int = 0.1
    intent_guides_slots: bool = True
    intent_loss_weight: float | int = 1.0
    domain_loss_weight: float | int = 0.5
    label_smoothing: float | int = 0.0
    temperature: float | int = 1.0

    def __post_init__(self, **kwargs: Any) -> None:
        has_labels = self.id2label or kwargs.get("num_labels")
        # With this key, `pipeline()` requires `trust_remote_code`. Only remote code needs it.
        if __name__.startswith("hf_slu."):
            kwargs.pop("custom_pipelines", None)
        super().__post_init__(**kwargs)
        if has_labels and not self.intents:
            self.intents = [self.id2label[index] for index in range(self.num_labels)]

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "intents" and value:
            super().__setattr__("id2label", dict(enumerate(value)))
            self.label2id = {intent: index for index, intent in enumerate(value)}
        elif name == "id2label" and value and vars(self).get("intents"):
            self._replace_intents([value[index] for index in sorted(value, key=int)])

    def _replace_intents(self, intents: list[str]) -> None:
        """Set `intents`. As many names as before are a renaming, so each keeps its domains."""
        if intents != self.intents:
            new_names = (
                dict(zip(self.intents, intents, strict=True)) if len(intents) == len(self.intents) else {}
            )
            self.domains_of_intent = {
                new_names[name]: domains
                for name, domains in self.domains_of_intent.items()
                if name in new_names
            }
        self.intents = intents

    def to_diff_dict(self) -> dict[str, Any]:
        """Return the content of config.json, which names the pipeline class for remote code."""
        pipelines = {"slu": {"impl": "pipeline.SluPipeline", "pt": ["AutoModel"], "type": "text"}}
        return super().to_diff_dict() | {"custom_pipelines": pipelines}

    @property
    def num_tags(self) -> int:
        return 1 + 2 * len(self.slot_labels)

    @property
    def id2tag(self) -> dict[int, str]:
        """The name of each slot logit: "O", "B-time", "I-time" and so on."""
        return dict(enumerate(["O", *(f"{prefix}-{label}" for label in self.slot_labels for prefix in "BI")]))

    @property
    def tag2id(self) -> dict[str, int]:
        return {tag: index for index, tag in self.id2tag.items()}


class BertForJointIntentSlotConfig(SluConfig):
    """The config of `BertForJointIntentSlot`. It also takes the arguments of `SluConfig`.

    Args:
        encoder_config: The config of any BERT-like encoder, or its dictionary.
    """

    model_type = BERT
    sub_configs = {"encoder_config": AutoConfig}  # noqa: RUF012

    encoder_config: dict | PreTrainedConfig | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if not isinstance(self.encoder_config, PreTrainedConfig):
            self.encoder_config = AutoConfig.for_model(
                **{"model_type": "bert", **(self.encoder_config or {})}
            )
        super().__post_init__(**kwargs)


class BiLSTMNNLUConfig(SluConfig):
    """The config of `BiLSTMNNLU`. It also takes the arguments of `SluConfig`.

    Args:
        vocab_size: The number of tokens in the vocabulary.
        embedding_size: The dimension of the token embeddings.
        hidden_size: The hidden size of each direction.
        num_hidden_layers: The number of LSTM layers in each direction.
        dropout: The dropout probability on the embeddings and between layers.
        piece_dropout: The probability that training zeroes a whole LSTM input.
        reads_words: Whether an LSTM time step is a word (the mean of its subwords) instead of a token.
        embedding_code_count: The number of column groups of a product-quantized embedding table, or 0.
    """

    model_type = BILSTM

    vocab_size: int = 4000
    embedding_size: int = 128
    hidden_size: int = 192
    num_hidden_layers: int = 1
    dropout: float | int = 0.3
    piece_dropout: float | int = 0.0
    reads_words: bool = False
    embedding_code_count: int = 0
