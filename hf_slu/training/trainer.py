"""`SluCollator` and `SluTrainer`, for users' own training code, and the trainer of the supervised flows."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import gather_object
from datasets import Dataset
from transformers import DataCollatorWithPadding, EarlyStoppingCallback, Trainer

from ..core.configuration_slu import SluConfig
from ..core.errors import InputError
from ..core.packed_encoder import supports_packing
from ..core.preprocessing import LabelEncoder
from ..core.records import Prediction, Record
from ..core.text_encoding import IGNORE_INDEX, EncodedText, TextEncoder, pad_sequences
from ..initialization.prototypes import fit_prototypes
from ..integrations.trainer import BaseTrainer, Evaluation, Scores, is_higher_better, reject_invalid_arguments
from ..reporting.tables import METRIC_NAMES
from ..scoring import OUT_OF_SCOPE_MIN_SCORE, score
from .corpus import iterate_records
from .optimization import AdamWithMuon, WeightAveragingCallback, group_parameters
from .sampling import MixtureSampler
from .training_arguments import SluTrainingArguments

_MAX_EXAMPLES_PER_PROTOTYPE = 30
_FEATURE_NAMES = {"input_ids", "attention_mask", "first_pieces", "label", "labels", "domain_ids", "tag_ids"}


class SluCollator(LabelEncoder):
    """The `data_collator` for a `Trainer` whose examples are records. Set `remove_unused_columns=False`.

    A label that the model lacks is ignored by the loss. An example with `is_gibberish` has the "none" class.
    Examples from `preprocess_records` are only padded.

    Args:
        tokenizer: The model's tokenizer.
        config: The model's config.
    """

    def __init__(self, tokenizer: Any, config: SluConfig) -> None:
        super().__init__(config)
        self.tokenizer = tokenizer
        self.text_encoder = TextEncoder(tokenizer.backend_tokenizer, config.max_pieces, config.pad_token_id)

    def __call__(self, records: Sequence[Mapping[str, Any]]) -> Mapping[str, torch.Tensor]:
        if "first_pieces" in records[0]:
            features = [{name: row[name] for name in _FEATURE_NAMES.intersection(row)} for row in records]
            return DataCollatorWithPadding(self.tokenizer)(features)
        return self.build_batch(records, self.text_encoder.encode([record["text"] for record in records]))

    def build_batch(
        self, records: Sequence[Mapping[str, Any]], encoded: Sequence[EncodedText]
    ) -> dict[str, torch.Tensor]:
        labels = self.encode_labels(records, encoded)
        labels["tag_ids"] = pad_sequences(labels["tag_ids"], IGNORE_INDEX)
        columns = self.text_encoder.make_batch(encoded) | labels
        return {name: torch.as_tensor(column) for name, column in columns.items()}


class SluTrainer(Trainer):
    """A `Trainer` whose data sets can hold records. It takes the arguments of `Trainer`.

    `evaluate` and `predict` add the scores of `hf-slu evaluate --match span` to the usual metrics, and
    `push_to_hub` uploads only the model, to a private repository by default. With `SluTrainingArguments`,
    the encoder, the heads and the CRF have separate learning rates.

    Args:
        model: A model of either family.
        args: `TrainingArguments` or `SluTrainingArguments`. They are copied, not modified.
        data_collator: By default, an `SluCollator` for the tokenizer in `processing_class`.
    """

    collator_class = SluCollator

    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        data_collator: Any = None,
        train_dataset: Any = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        model_init: Callable[..., Any] | None = None,
        compute_loss_func: Callable[..., Any] | None = None,
        compute_metrics: Callable[..., Scores] | None = None,
        callbacks: list[Any] | None = None,
        optimizers: tuple[Any, Any] = (None, None),
        optimizer_cls_and_kwargs: tuple[Any, dict[str, Any]] | None = None,
        preprocess_logits_for_metrics: Callable[..., Any] | None = None,
    ) -> None:
        if (processing_class := processing_class or getattr(data_collator, "tokenizer", None)) is None:
            raise InputError("`processing_class` is required: pass the model's tokenizer")
        args = SluTrainingArguments("tmp_trainer") if args is None else copy.copy(args)
        args.hub_private_repo = args.hub_private_repo is not False
        # Any other strategy would upload checkpoints and logs.
        args.hub_strategy = "end"
        # `TrainingArguments` takes every metric but the loss to be better when it is higher.
        if not isinstance(args, SluTrainingArguments) and not is_higher_better(
            args.metric_for_best_model or ""
        ):
            args.greater_is_better = False
        super().__init__(
            *(model, args, data_collator, train_dataset, eval_dataset, processing_class, model_init),
            *(compute_loss_func, compute_metrics, callbacks, optimizers, optimizer_cls_and_kwargs),
            preprocess_logits_for_metrics,
        )
        if data_collator is None:
            self.data_collator = self.collator_class(processing_class, self.model.config)
        if isinstance(self.data_collator, SluCollator):
            args.remove_unused_columns = False
        # The model smooths its own labels. The stock smoother would replace the joint loss.
        self.label_smoother = None
        self.model.config.label_smoothing = args.label_smoothing_factor or self.model.config.label_smoothing
        if getattr(args, "average_weights", False):
            self.add_callback(WeightAveragingCallback)
        if getattr(args, "early_stopping_patience", None):
            self.add_callback(EarlyStoppingCallback(args.early_stopping_patience))

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        if self.optimizer is None:
            groups = group_parameters(self.model, self.args)
            with reject_invalid_arguments():
                optimizer_class, keywords = (
                    self.optimizer_cls_and_kwargs or self.get_optimizer_cls_and_kwargs(self.args, self.model)
                )
                if any(group["muon"] for group in groups):
                    optimizer_class = AdamWithMuon
                    if self.args.fp16:
                        # A fused optimizer must skip overflowed steps itself, which Muon does not.
                        keywords["fused"] = False
                self.optimizer: torch.optim.Optimizer = optimizer_class(groups, **keywords)
        return self.optimizer

    def predict_records(self, records: Iterable[Any], **options: Any) -> list[Prediction]:
        """Return a prediction for each record, in order. `options` are those of `Predictor.predict`."""
        records, world_size = list(records), self.args.world_size
        predictor = self.model.create_predictor(self.processing_class)
        shards = gather_object([predictor.predict(records[self.args.process_index :: world_size], **options)])
        return [shards[index % world_size][index // world_size] for index in range(len(records))]

    def score_records(self, records: list[Record], predictions: list[Prediction] | None = None) -> Scores:
        """Return the scores of `predictions`, by default the model's, with slots compared by span."""
        predictions = self.predict_records(records) if predictions is None else predictions
        if out_of_scope_intent := self.model.config.out_of_scope_intent:
            predictions = [
                prediction
                if prediction["intent_score"] >= OUT_OF_SCOPE_MIN_SCORE
                else {**prediction, "intent": None}
                for prediction in predictions
            ]
        return score(records, predictions, "span", out_of_scope_intent)

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        # The data loader has only the columns that the model takes, and scoring needs the records.
        dataset = self.eval_dataset if eval_dataset is None else eval_dataset
        self._dataset_with_text = self.eval_dataset[dataset] if isinstance(dataset, str) else dataset
        return super().get_eval_dataloader(eval_dataset)

    def get_test_dataloader(self, test_dataset: Any) -> Any:
        self._dataset_with_text = test_dataset
        return super().get_test_dataloader(test_dataset)

    def evaluation_loop(
        self, dataloader: Any, description: str, *args: Any, metric_key_prefix: str = "eval", **kwargs: Any
    ) -> Any:
        output = super().evaluation_loop(
            dataloader, description, *args, metric_key_prefix=metric_key_prefix, **kwargs
        )
        dataset = self._dataset_with_text
        records = list(iterate_records(dataset) if isinstance(dataset, Dataset) else dataset)
        if records and all("text" in record and record.get("intent") for record in records):
            for name, value in self.score_records(records).items():
                if value is not None:
                    output.metrics.setdefault(f"{metric_key_prefix}_{name}", value)
        return output

    def push_to_hub(
        self,
        commit_message: str | None = None,
        blocking: bool = True,
        token: str | None = None,
        revision: str | None = None,
        **kwargs: Any,
    ) -> Any:
        """Push the model, its tokenizer and its card in one commit, and wait for it.

        Args:
            commit_message: By default, `args.hub_commit_message`.
            blocking: Ignored.
            token: By default, `args.hub_token`.
            revision: The branch to commit to; by default, `args.hub_revision`.
            **kwargs: `create_pr`, `commit_description` and `tags`.

        Returns:
            The commit's information, on the main process.
        """
        if not self.is_world_process_zero():
            return None
        args = self.args
        return self.model.push_to_hub(
            args.hub_model_id or Path(args.output_dir).resolve().name,
            tokenizer=self.processing_class,
            private=args.hub_private_repo,
            token=token or args.hub_token,
            revision=revision or args.hub_revision,
            commit_message=commit_message or getattr(args, "hub_commit_message", None),
            create_pr=kwargs.get("create_pr", getattr(args, "hub_create_pr", False)),
            commit_description=kwargs.get("commit_description"),
            tags=kwargs.get("tags"),
        )


class SupervisedTrainer(BaseTrainer, SluTrainer):
    """The trainer of `train` and `distill`, for a `MixtureDataset` and named validation sets."""

    def __init__(self, model: Any, args: SluTrainingArguments, *positional: Any) -> None:
        if args.metric_for_best_model.removeprefix("eval_") not in (*METRIC_NAMES, "loss"):
            raise InputError(f"`metric_for_best_model` must be one of loss, {', '.join(METRIC_NAMES)}")
        super().__init__(model, args, *positional)
        # A factor of 0 also replaces the value of a model that the run continues from.
        model.config.label_smoothing = args.label_smoothing_factor

    def train(self, *args: Any, **kwargs: Any) -> Any:
        output = super().train(*args, **kwargs)
        self.update_prototypes()
        return output

    def update_prototypes(self) -> None:
        """If the intent head has prototypes, compute them from the train examples and the current encoder."""
        if self.model.config.intent_head == "prototypes":
            examples = [
                (example["text"], example["intent"])
                for example in self.train_dataset.sample_by_intent(_MAX_EXAMPLES_PER_PROTOTYPE)
                if example.get("intent") in self.model.config.label2id
            ]
            fit_prototypes(self.model, self.processing_class, examples)
            self.clear_evaluations()

    def create_train_sampler(self) -> MixtureSampler:
        # Padding costs a packed encoder nothing, so its batches need no grouping by length.
        is_packed = hasattr(self.model, "encoder") and supports_packing(self.model.encoder)
        batch_size = None if is_packed else self.args.train_batch_size * self.args.world_size
        return MixtureSampler(self.train_dataset, lambda: int(self.state.epoch or 0), batch_size)

    def score_datasets(self, datasets: Mapping[str, Dataset]) -> Evaluation:
        """Score each data set and their union."""
        all_records, all_predictions, scores_by_name = [], [], {}
        for name, dataset in datasets.items():
            records = list(iterate_records(dataset))
            predictions = self.predict_records(records)
            scores_by_name[name] = self.score_records(records, predictions)
            all_records += records
            all_predictions += predictions
        metrics = self.score_records(all_records, all_predictions)
        # The loss takes a second pass over the data, so it is computed only if it selects the checkpoint.
        if self.args.metric_for_best_model.removeprefix("eval_") == "loss":
            output = Trainer.evaluation_loop(self, self.get_test_dataloader(all_records), "Evaluation", True)
            metrics["loss"] = output.metrics["eval_loss"]
        return Evaluation(metrics, scores_by_name)
