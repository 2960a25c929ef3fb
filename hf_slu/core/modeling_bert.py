# SPDX-License-Identifier: Apache-2.0
"""The transformer family: the shared heads on any BERT-like encoder."""

from pathlib import Path
from typing import Any

from torch import Tensor
from transformers import AutoModel, AutoTokenizer, PreTrainedModel

from .configuration_slu import BertForJointIntentSlotConfig
from .errors import InputError
from .heads import EncoderOutput, JointHeads
from .modeling_slu import HUB_OPTIONS, SluModel
from .packed_encoder import BERT_MODEL_TYPES, encode_packed, supports_packing
from .revisions import split_revision
from .text_encoding import add_word_pre_tokenizer, compute_probe_ids
from .tokenization_slu import SluTokenizer, wrap_tokenizer
from .truecasing import lowercase_proper_nouns

# Finite in fp16.
_MASKED_ATTENTION_SCORE = -1e4


class BertForJointIntentSlot(SluModel):
    """A transformer encoder with intent, domain and slot heads.

    Create one with `from_encoder`, and load a trained one with `AutoModel.from_pretrained`.

    Args:
        config: The labels, the head defaults and the encoder's config.
        encoder: A pretrained encoder. By default, one is randomly initialized from `config`.
    """

    config_class = BertForJointIntentSlotConfig
    base_model_prefix = "encoder"
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    def __init__(self, config: BertForJointIntentSlotConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config)
        self.encoder = AutoModel.from_config(config.encoder_config) if encoder is None else encoder
        # Parameters that receive no gradient would stall distributed training.
        if getattr(self.encoder, "pooler", None) is not None:
            self.encoder.pooler = None
        self.heads = JointHeads(self.encoder.config.hidden_size, config)
        self.post_init()

    @classmethod
    def from_encoder(
        cls, name_or_path: str | Path, **config: Any
    ) -> tuple["BertForJointIntentSlot", SluTokenizer]:
        """Add randomly initialized heads to a pretrained encoder.

        Args:
            name_or_path: A directory, or a Hub id with an optional "@revision".
            **config: Arguments of `BertForJointIntentSlotConfig`, such as the result of `label_config`,
                and the download options of `from_pretrained`, such as `revision` and `token`.

        Returns:
            The model, and the encoder's tokenizer with the word pre-tokenizer added.
        """
        name, revision = split_revision(name_or_path)
        options = {"revision": revision, "trust_remote_code": False}
        options |= {key: config.pop(key) for key in HUB_OPTIONS if key in config}
        encoder, info = AutoModel.from_pretrained(
            name,
            dtype="float32",
            use_safetensors=True,
            use_kernels=False,
            output_loading_info=True,
            **options,
        )
        if missing := sorted(key for key in info["missing_keys"] if not key.startswith("pooler.")):
            raise InputError(f"{name_or_path} lacks {len(missing)} of its weights, such as {missing[0]}")
        if encoder.config.is_encoder_decoder or not hasattr(encoder.config, "max_position_embeddings"):
            raise InputError(
                f"{name_or_path} is a {encoder.config.model_type} model, not a BERT-like encoder"
            )
        base_tokenizer = AutoTokenizer.from_pretrained(name, **options)
        if len(base_tokenizer) <= len(base_tokenizer.all_special_tokens):
            raise InputError(f"{name_or_path} has no tokenizer")
        backend = add_word_pre_tokenizer(base_tokenizer.backend_tokenizer, pretrained=True)
        lowercase_proper_nouns(backend)
        tokenizer = wrap_tokenizer(backend, **base_tokenizer.special_tokens_map)
        # Keep the encoder's local path out of the saved config.
        encoder.config.name_or_path = ""
        defaults = {
            "encoder_config": encoder.config,
            "attn_implementation": encoder.config._attn_implementation,
            "pad_token_id": tokenizer.pad_token_id or 0,
            # RoBERTa's positions start at 2.
            "max_pieces": encoder.config.max_position_embeddings - 2,
            "head_size": encoder.config.hidden_size,
            "probe_pieces": compute_probe_ids(backend),
            "words_share_pieces": True,
            "intent_guides_slots": False,
        }
        model = cls(cls.config_class(**defaults | config), encoder)
        tokenizer.model_max_length = model.config.max_pieces
        model._tokenizer = tokenizer
        return model, tokenizer

    def encode(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        first_pieces: Tensor | None = None,
        hidden_states: list[Tensor] | None = None,
    ) -> EncoderOutput:
        if hidden_states is None and supports_packing(self.encoder) and not attention_mask.all():
            states = encode_packed(self.encoder, input_ids, attention_mask)
            return EncoderOutput(states, attention_mask, first_pieces)
        mask = attention_mask
        if not mask.is_cpu and self.encoder.config.model_type in BERT_MODEL_TYPES:
            # transformers inspects a 2D mask on the host, and passes a 4D additive one through.
            mask = (1 - mask[:, None, None, :].to(self.dtype)) * _MASKED_ATTENTION_SCORE
        output = self.encoder(
            input_ids, attention_mask=mask, output_hidden_states=hidden_states is not None, return_dict=True
        )
        if hidden_states is not None:
            hidden_states += output.hidden_states
        return EncoderOutput(output.last_hidden_state, attention_mask, first_pieces)
