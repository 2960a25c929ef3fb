# SPDX-License-Identifier: Apache-2.0
"""The base classes of the models: the forward pass, loading and prediction."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from huggingface_hub import CommitInfo, ModelCard, create_repo
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import ModelOutput, cached_file, can_return_tuple

from .crf import BioCRF
from .errors import InputError
from .heads import EncoderOutput, JointHeads, Logits, SharedTokenTagger
from .predictor import Predictor, Utterance
from .records import Prediction
from .source_bundle import collect_flat_sources
from .text_encoding import compute_probe_ids
from .tokenization_slu import SluTokenizer

if TYPE_CHECKING:
    # transformers saves every module that is imported in this form, and config.json refers to this one.
    from .pipeline import SluPipeline  # noqa: F401

HUB_OPTIONS = ("revision", "token", "subfolder", "cache_dir", "local_files_only", "force_download", "proxies")


@dataclass
class SluOutput(ModelOutput):
    """The output of `SluModel.forward`.

    Args:
        loss: The mean loss per example, if `labels` was provided.
        logits: (batch_size, intent_count), named by `config.id2label`.
        domain_logits: (batch_size, domain_count), named by `config.domains`.
        slot_logits: (batch_size, word_count, tag_count); the CRF's emissions, named by `config.id2tag`.
        hidden_states: The embeddings and each layer's output, right-padded, if requested.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    domain_logits: Tensor | None = None
    slot_logits: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None

    @property
    def intent_logits(self) -> Tensor | None:
        return self.logits


class SluPreTrainedModel(PreTrainedModel):
    """A model that is saved with its code, and never loads with weights missing."""

    _auto_class = "AutoModel"
    accepts_loss_kwargs = False

    # What was stored with the weights: the tokenizer, which is loaded on first use, and the card.
    _tokenizer_file: str | None = None
    _tokenizer: SluTokenizer | None = None
    _card_file: str | None = None

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **kwargs: Any) -> Any:
        name_or_path = pretrained_model_name_or_path
        output_loading_info = kwargs.pop("output_loading_info", False)
        kwargs["use_safetensors"] = True
        # By default a model on a GPU downloads kernels from the Hub, which fails offline.
        kwargs.setdefault("use_kernels", False)
        try:
            model, info = super().from_pretrained(name_or_path, *args, output_loading_info=True, **kwargs)
        except RuntimeError as error:
            if "ignore_mismatched_sizes" not in str(error):
                raise
            raise InputError(f"{name_or_path}: the weights and config.json are of different models") from None
        except SafetensorError as error:
            raise InputError(f"{name_or_path}: the weights are damaged ({error})") from None
        if missing := sorted(info["missing_keys"]):
            raise InputError(
                f"{name_or_path} is not a trained {cls.__name__}: "
                f"it lacks {len(missing)} weights, such as {missing[0]}"
            )
        if name_or_path is not None:
            model._locate_stored_files({key: kwargs[key] for key in HUB_OPTIONS if key in kwargs})
        return (model, info) if output_loading_info else model

    def _locate_stored_files(self, hub_options: dict[str, Any]) -> None:
        """Fetch the tokenizer and the card now, so that they match the weights and no token is retained."""
        paths = [
            cached_file(
                self.name_or_path,
                file_name,
                _raise_exceptions_for_missing_entries=False,
                _raise_exceptions_for_connection_errors=False,
                **hub_options,
            )
            for file_name in ("tokenizer.json", "README.md", "tokenizer_config.json")
        ]
        self._tokenizer_file, self._card_file, _ = (path and str(Path(path).absolute()) for path in paths)

    def _get_tokenizer(self) -> SluTokenizer | None:
        if self._tokenizer is None and self._tokenizer_file:
            self._tokenizer = SluTokenizer.from_pretrained(Path(self._tokenizer_file).parent)
        return self._tokenizer

    def train(self, mode: bool = True) -> Any:
        if mode:
            # The scores in the stored card do not describe weights that are trained further.
            self._card_file = None
        return super().train(mode)

    def save_pretrained(
        self, save_directory: Any, *args: Any, push_to_hub: bool = False, **kwargs: Any
    ) -> None:
        """Save the weights, the config and the code. With `push_to_hub`, also call that method."""
        names = ("private", "token", "revision", "create_pr", "commit_message", "commit_description")
        push_options = {name: kwargs.pop(name) for name in names if name in kwargs}
        repo_id = kwargs.pop("repo_id", Path(save_directory).name)
        super().save_pretrained(save_directory, *args, **kwargs)
        for name, source in collect_flat_sources(["predictor"]).items():
            Path(save_directory, name).write_text(source, "utf-8")
        if push_to_hub:
            self.push_to_hub(repo_id, **push_options)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        tokenizer: Any = None,
        private: bool | None = None,
        token: str | bool | None = None,
        tags: list[str] | str | None = None,
        max_shard_size: int | str = "50GB",
        revision: str | None = None,
        create_pr: bool = False,
        commit_message: str | None = None,
        commit_description: str | None = None,
    ) -> CommitInfo:
        """Push the model with its code, its tokenizer and its card, in one commit.

        Args:
            repo_id: The repository, such as "org/name".
            tokenizer: By default, the tokenizer that the model was loaded or created with.
            private: Whether a new repository is private; by default it is.
            token: A Hub access token; by default, the logged-in user's.
            tags: Tags to add to the card.
            max_shard_size: The maximum size of a weights file.
            revision: The branch to commit to, which is created if it is missing; by default, "main".
            create_pr: Whether to open a pull request against `revision`, instead of committing to it.
            commit_message: The commit's summary.
            commit_description: The commit's body.

        Returns:
            The commit's information, as transformers' method returns it.
        """
        card = self._build_card(repo_id)
        if tags := [*(self.model_tags or []), *([tags] if isinstance(tags, str) else tags or [])]:
            card.data["tags"] = list(dict.fromkeys([*card.data.get("tags", []), *tags]))
        # The commit validates the metadata too, but only after the repository exists.
        card.validate()
        with tempfile.TemporaryDirectory() as directory:
            self.save_pretrained(directory, max_shard_size=max_shard_size)
            if (tokenizer := self._get_tokenizer() if tokenizer is None else tokenizer) is not None:
                tokenizer.save_pretrained(directory)
            card.save(Path(directory, "README.md"))
            repo_id = create_repo(repo_id, private=private is not False, token=token, exist_ok=True).repo_id
            return self._upload_modified_files(
                directory,
                repo_id,
                {},
                token=token,
                revision=revision,
                create_pr=create_pr,
                commit_message=commit_message,
                commit_description=commit_description,
            )

    def _build_card(self, repo_id: str) -> ModelCard:
        """Return the stored card, or else one that describes the config."""
        text = Path(self._card_file).read_text("utf-8-sig") if self._card_file else ""
        try:
            from hf_slu.reporting.cards import ModelCardData, render_model_card, replace_repo_id
        except ImportError:
            # Remote code has no card templates.
            return ModelCard(text or f"---\nlibrary_name: transformers\n---\n\n# {repo_id}\n")
        name = repo_id.rpartition("/")[2]
        text = text or render_model_card(name, ModelCardData.from_config(self.config.to_dict()))
        return ModelCard(replace_repo_id(text, repo_id))


class SluModel(SluPreTrainedModel):
    """An encoder with intent, domain and slot heads. Subclasses define `encode` and `heads`."""

    _keep_in_fp32_modules_strict = ["crf"]  # noqa: RUF012
    heads: JointHeads

    def encode(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        first_pieces: Tensor | None = None,
        hidden_states: list[Tensor] | None = None,
    ) -> EncoderOutput:
        """Encode a right-padded batch, and append each layer's output to `hidden_states` if provided."""
        raise NotImplementedError

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, BioCRF | SharedTokenTagger | nn.Linear | nn.LSTM):
            module.reset_parameters()
        else:
            super()._init_weights(module)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        first_pieces: Tensor | None = None,
        labels: Tensor | None = None,
        domain_ids: Tensor | None = None,
        tag_ids: Tensor | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> SluOutput:
        """Compute the logits and, if `labels` is provided, the loss.

        `Trainer` evaluates only if a batch has every parameter with "label" in its name, so the optional
        targets are named `domain_ids` and `tag_ids`.

        Args:
            input_ids: (batch_size, token_count).
            attention_mask: (batch_size, token_count); 0 marks padding, on either side.
            first_pieces: (batch_size, word_count); the index of each word's first token, padded with -1.
            labels: (batch_size,); intent ids. -100 is ignored.
            domain_ids: (batch_size,); -100 is ignored.
            tag_ids: (batch_size, word_count); padded with -100.
            output_hidden_states: Whether to return `hidden_states`.
            **kwargs: `return_dict`, and the aliases `intent_labels`, `domain_labels` and `slot_labels`.

        Returns:
            A `SluOutput`, or its tuple if `return_dict` is false.
        """
        labels = kwargs.pop("intent_labels", labels)
        domain_ids, tag_ids = kwargs.pop("domain_labels", domain_ids), kwargs.pop("slot_labels", tag_ids)
        # PEFT passes None for the arguments of stock models. One segment needs no `token_type_ids`.
        provided = {name for name, value in kwargs.items() if value is not None and value is not False}
        if unsupported := provided - {"token_type_ids"}:
            raise TypeError(f"{type(self).__name__} does not support the arguments {sorted(unsupported)}")
        if first_pieces is None:
            raise InputError(
                "`first_pieces` is required: call `model(**tokenizer(text, return_tensors='pt'))` on plain "
                "text, and load a format 1 or 2 model's tokenizer with `SluTokenizer.from_pretrained`"
            )
        if labels is None and tag_ids is not None:
            raise InputError(
                "`tag_ids` requires `labels`. A `Trainer` with `label_smoothing_factor` removes `labels` and "
                "would train no slots: set `config.label_smoothing` instead"
            )
        if labels is not None and labels.dim() != 1:
            raise InputError(f"`labels` must have one intent id per example, got shape {tuple(labels.shape)}")
        if attention_mask is None:
            attention_mask = torch.ones_like(input_ids)
        # A stable sort moves left padding to the right.
        attention_mask, order = attention_mask.long().sort(dim=1, descending=True, stable=True)
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        states: list[Tensor] | None = [] if output_hidden_states else None
        logits = self.heads(*self.encode(input_ids.gather(1, order), attention_mask, first_pieces, states))
        loss = None if labels is None else self.heads.compute_loss(logits, labels, domain_ids, tag_ids)
        return SluOutput(loss, logits.intent, logits.domain, logits.slot, tuple(states) if states else None)

    @torch.inference_mode()
    def encode_batch(self, batch: dict[str, np.ndarray]) -> EncoderOutput:
        """Return the encoder states for the result of `TextEncoder.make_batch`."""
        return self.encode(**{name: torch.from_numpy(array).to(self.device) for name, array in batch.items()})

    @torch.inference_mode()
    def compute_logits(self, batch: dict[str, np.ndarray]) -> Logits:
        return self.heads(*self.encode_batch(batch))

    @torch.inference_mode()
    def _decode(self, batch: dict[str, np.ndarray]) -> list[np.ndarray]:
        logits = self.compute_logits({name: array for name, array in batch.items() if name != "tag_bias"})
        if "tag_bias" in batch:
            logits = logits._replace(slot=logits.slot + torch.from_numpy(batch["tag_bias"]).to(self.device))
        return [tensor.cpu().numpy() for tensor in self.heads.decode(logits)]

    def create_predictor(self, tokenizer: Any = None) -> Predictor:
        """Put the model in eval mode and return a `Predictor` for it.

        Args:
            tokenizer: By default, the tokenizer that the model was loaded or created with.
        """
        if tokenizer is None and (tokenizer := self._get_tokenizer()) is None:
            raise InputError("`tokenizer` is required, because none was stored with the model")
        backend = tokenizer.backend_tokenizer
        if self.config.probe_pieces and self.config.probe_pieces != compute_probe_ids(backend):
            raise InputError(f"{self.name_or_path or 'the model'}: the tokenizer belongs to another model")
        self.eval()
        batch_tokens = 1024 if self.device.type == "cpu" else 16_384
        return Predictor(backend, self.config.to_dict(), self._decode, batch_tokens)

    def predict(
        self, utterances: Iterable[Utterance], tokenizer: Any = None, **options: Any
    ) -> list[Prediction]:
        """Predict a list of utterances. For repeated calls, reuse the result of `create_predictor`.

        Args:
            utterances: Texts or records.
            tokenizer: By default, the tokenizer that the model was loaded or created with.
            **options: Options of `Predictor.predict`.

        Returns:
            One prediction per utterance, in order.
        """
        return self.create_predictor(tokenizer).predict(utterances, **options)
