"""`TrainingArguments` with this package's optimizer options, and a schedule that fits the data size."""

import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from transformers import TrainingArguments
from transformers.integrations import get_available_reporting_integrations

from ..core.errors import InputError
from ..integrations.trainer import is_higher_better, reject_invalid_arguments
from .arguments import HubArguments, OptimizerArguments

_MAX_EVALUATIONS = 6
_MINIMUMS = {
    "per_device_train_batch_size": 1,
    "gradient_accumulation_steps": 1,
    "num_train_epochs": 0,
    "learning_rate": 0,
    "dataloader_num_workers": 0,
}


@dataclass
class SluTrainingArguments(HubArguments, OptimizerArguments, TrainingArguments):
    """`TrainingArguments` with the defaults of `hf-slu train`.

    Args:
        head_learning_rate: The learning rate of the heads; `learning_rate` if None.
        crf_learning_rate: The learning rate of the CRF's transition scores; `learning_rate` if None.
        muon: Whether to update the LSTM's matrices with Muon.
        early_stopping_patience: The number of evaluations without improvement that ends training.
        average_weights: Whether to end on the mean weights of the second half of training.
        hub_commit_message: The commit message of a push.
        hub_create_pr: Whether a push opens a pull request.
    """

    warmup_steps: float = 0.06
    weight_decay: float = 0.01
    ddp_find_unused_parameters: bool | None = False
    save_total_limit: int | None = 2
    metric_for_best_model: str = "exact_match"
    disable_tqdm: bool = False
    # The filter makes the host wait for the GPU in every step.
    logging_nan_inf_filter: bool = False

    def __post_init__(self) -> None:
        for name, minimum in _MINIMUMS.items():
            if not getattr(self, name) >= minimum:
                raise InputError(f"`{name}` must be at least {minimum}, not {getattr(self, name)}")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"`seed` must be between 0 and {2**32 - 1}, not {self.seed}")
        # Without `use_cpu`, each of several CPU processes would train a separate model.
        self.use_cpu: bool = self.use_cpu or not torch.accelerator.is_available()
        if self.dataloader_num_workers and sys.platform == "linux":
            # Python's default start method would run the caller's script again in each worker.
            self.dataloader_multiprocessing_context: str = self.dataloader_multiprocessing_context or "fork"
        if self.accelerator_config is None:
            self.accelerator_config: Any = {"non_blocking": self.dataloader_pin_memory and not self.use_cpu}
        if self.greater_is_better is None and self.metric_for_best_model:
            self.greater_is_better: bool = is_higher_better(self.metric_for_best_model)
        super().__post_init__()
        if self.early_stopping_patience and self.eval_strategy == "no":
            raise InputError("`early_stopping_patience` needs evaluations, but `eval_strategy` is no")
        if missing := set(self.report_to) - set(get_available_reporting_integrations()):
            raise InputError(f"`report_to` names {', '.join(sorted(missing))}, which is not installed")

    @property
    def has_training_steps(self) -> bool:
        return bool(self.num_train_epochs) or self.max_steps > 0


def create_training_arguments(values: Mapping[str, Any], example_count: int) -> SluTrainingArguments:
    """Return the arguments that evaluate and save together, a few times per run, at the ends of epochs.

    Args:
        values: Keywords of `SluTrainingArguments`, which override that schedule.
        example_count: The number of examples in an epoch.
    """
    strategies = [values.get("eval_strategy"), values.get("save_strategy")]
    strategy = next((name for name in strategies if name in ("steps", "epoch")), "steps")
    interval = values.get("eval_steps") or values.get("save_steps")
    schedule = {
        "per_device_train_batch_size": 32 if example_count >= 2000 else 16,
        "remove_unused_columns": False,
        "eval_strategy": strategy,
        "save_strategy": strategy,
        "eval_steps": interval or 1,
        "save_steps": interval or 1,
        "load_best_model_at_end": set(strategies) <= {None, strategy}
        and not values.get("save_steps", 0) % (interval or 1)
        and not values.get("average_weights"),
    }
    with reject_invalid_arguments():
        args = SluTrainingArguments(**{**schedule, **values})
    # The number of devices is known only once the arguments exist.
    total_batch_size = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
    epoch_steps = math.ceil(example_count / total_batch_size)
    epoch_count = args.max_steps / epoch_steps if args.max_steps > 0 else args.num_train_epochs
    default_interval = min(epoch_steps * max(1, math.ceil(epoch_count / _MAX_EVALUATIONS)), 20_000)
    if not interval:
        args.eval_steps = args.save_steps = default_interval
    if "logging_steps" not in values:
        args.logging_steps = max(1, min(default_interval // 4, 500))
    return args
