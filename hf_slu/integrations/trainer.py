"""The base of the flows' trainers, and the only module that overrides private `Trainer` methods.

Each private override states what it provides. `tests/integrations/test_trainer.py` checks that the
overridden names still exist in transformers.
"""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import save_file
from tqdm.auto import tqdm
from transformers import PrinterCallback, ProgressCallback, Trainer, TrainerCallback

from ..core.errors import InputError
from ..loading import get_first_line

Scores = dict[str, Any]
_LOWER_IS_BETTER = {"loss", "perplexity", "semer", "ser", "irer", "icer", "dcer"}


def is_higher_better(metric_name: str) -> bool:
    return metric_name.rpartition("_")[2] not in _LOWER_IS_BETTER


@contextmanager
def reject_invalid_arguments() -> Iterator[None]:
    """Wrap one library call that only validates training arguments and imports what they name."""
    try:
        yield
    except (ValueError, ImportError) as error:
        raise InputError(" ".join(str(error).split())) from error


@contextmanager
def wrap_saving_errors(directory: str | Path) -> Iterator[None]:
    """Raise a failed write as `OSError`. On a full disk, tokenizers raises a bare `Exception`."""
    try:
        yield
    except TypeError, ValueError, LookupError, AttributeError:
        raise
    except Exception as error:
        raise OSError(
            f"cannot write to {directory} ({get_first_line(error)}): "
            "if the disk is full, free some space and repeat the command to resume"
        ) from error


class Evaluation(NamedTuple):
    """The metrics over all examples, and the scores of each data set by name."""

    metrics: Scores
    scores_by_name: dict[str, Scores]


class _SeedCallback(TrainerCallback):
    """Makes dropout a function of the step, so that a resumed run equals an uninterrupted one."""

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        step = state.global_step * args.world_size + args.process_index
        # `torch.manual_seed` records a stack trace for each uninitialized backend, which is slow.
        seeder = torch.default_generator if args.device.type == "cpu" else torch
        seeder.manual_seed(args.seed * 1_000_003 + step)


class _StderrProgressCallback(ProgressCallback):
    """Reports progress on standard error only. The stock callback also prints to standard output."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.current_step = state.global_step
        self.training_bar = tqdm(
            total=state.max_steps,
            initial=state.global_step,
            desc="Training",
            dynamic_ncols=True,
            mininterval=0.2 if sys.stderr.isatty() else 20,
            disable=args.disable_tqdm or not state.is_world_process_zero,
        )

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        if not state.is_world_process_zero or self.training_bar is None:
            return
        if "loss" in logs:
            self.training_bar.set_postfix(loss=f"{logs['loss']:.3f}", refresh=False)
        metric_name = args.metric_for_best_model.removeprefix("eval_")
        if (value := logs.get(f"eval_{metric_name}")) is not None:
            tqdm.write(f"Epoch {state.epoch:.1f}: validation {metric_name} {value:.4f}", file=sys.stderr)


class BaseTrainer(Trainer):
    """The `Trainer` of a flow: small checkpoints, exact resumption, and one evaluation over all data sets.

    Subclasses implement `score_datasets`, and may implement `create_train_sampler`.
    """

    def __init__(self, model: Any, args: Any, *positional: Any, **kwargs: Any) -> None:
        super().__init__(model, args, *positional, **kwargs)
        self.checkpoint_files: dict[str, str] = {}  # name -> text, written into each checkpoint
        if args.activation_checkpointing and not self.model.supports_gradient_checkpointing:
            raise InputError("`activation_checkpointing` is for transformers")
        self._evaluations: dict[int, Evaluation] = {}
        self.remove_callback(PrinterCallback)
        self.remove_callback(ProgressCallback)
        self.add_callback(_StderrProgressCallback)
        self.add_callback(_SeedCallback)

    def create_train_sampler(self) -> Any:
        """Return the sampler of `train_dataset`, or None for the stock one."""
        return None

    def score_datasets(self, datasets: Mapping[str, Any]) -> Evaluation:
        raise NotImplementedError

    def evaluate(
        self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval"
    ) -> Scores:
        """Score a data set, or several by name.

        Returns:
            `eval_METRIC` over all examples, and for named data sets also `eval_NAME_METRIC`.
        """
        datasets = self.eval_dataset if eval_dataset is None else eval_dataset
        evaluation = self.score_datasets(datasets if isinstance(datasets, Mapping) else {"": datasets})
        if eval_dataset is None:
            self._evaluations[self.state.global_step] = evaluation
        metrics = {
            "_".join(filter(None, (metric_key_prefix, name, metric_name))): value
            for name, scores in (evaluation.scores_by_name | {"": evaluation.metrics}).items()
            for metric_name, value in scores.items()
            if value is not None
        }
        self.log(metrics)
        self.control: Any = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def get_final_evaluation(self) -> Evaluation:
        """Return the evaluation of the weights that training ended with, computing it only if necessary."""
        step = self.state.best_global_step if self.args.load_best_model_at_end else self.state.global_step
        return self._evaluations.get(step) or self.score_datasets(self.eval_dataset)

    def clear_evaluations(self) -> None:
        """Make `get_final_evaluation` score the model again, after its weights have changed."""
        self._evaluations.clear()

    def floating_point_ops(self, inputs: Any) -> int:
        # The stock count iterates over every parameter in every step.
        return 0

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        if not _internal_call:
            super().save_model(output_dir)
        elif self.args.should_save and output_dir:
            # A checkpoint omits frozen parameters, which are most of a multilingual encoder.
            Path(output_dir).mkdir(parents=True, exist_ok=True)
            Path(output_dir, "trainer_state.json").unlink(missing_ok=True)
            save_file(self._get_trainable_weights(), Path(output_dir, "model.safetensors"))
            for name, text in self.checkpoint_files.items():
                Path(output_dir, name).write_text(text)

    def _get_trainable_weights(self) -> dict[str, torch.Tensor]:
        return {
            name: weight.detach() for name, weight in self.model.named_parameters() if weight.requires_grad
        }

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        # Frozen parameters are expected to be missing. Any other difference is an error, not a warning.
        missing = self._get_trainable_weights().keys() & load_result.missing_keys
        if mismatched := [*missing, *load_result.unexpected_keys]:
            raise InputError(f"the checkpoint is of another model: it differs in {mismatched[0]}")

    def _save_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        # A full disk gets an error that says how to resume.
        with wrap_saving_errors(self.args.output_dir):
            super()._save_checkpoint(*args, **kwargs)

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        # `Trainer` has no public hook for a sampler.
        return self.create_train_sampler() or super()._get_train_sampler(train_dataset)

    def _determine_best_metric(self, metrics: Scores, trial: Any) -> bool:
        # Of tied checkpoints, which are common on small validation sets, the later one is better trained.
        metric_name = self.args.metric_for_best_model.removeprefix("eval_")
        if (value := metrics.get(f"eval_{metric_name}")) is None:
            raise InputError(f"`metric_for_best_model` is {metric_name}, which the validation data lacks")
        if value == self.state.best_metric:
            self.state.best_metric = None
        return bool(super()._determine_best_metric(metrics, trial))
