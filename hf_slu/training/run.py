"""The life cycle that every training flow shares: lock the output directory, resume, fit, save, push."""

import hashlib
import json
import logging
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, redirect_stderr
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from ..core.version import __version__
from ..integrations.trainer import BaseTrainer
from ..publishing import push_model
from ..reporting.cards import ModelCardData
from .arguments import OptimizerArguments, Options, RunArguments, format_options
from .output import DATA_FINGERPRINT_FILE, OutputDirectory, check_checkpoint, find_last_checkpoint
from .training_arguments import SluTrainingArguments, create_training_arguments

logger = logging.getLogger(__name__)

# Providing one of these keeps the checkpoints after the run.
_CHECKPOINT_OPTIONS = {"save_strategy", "save_steps", "save_total_limit", "save_only_model"}
# These do not affect the weights, so they may change before a run is resumed.
_OPTIONS_OUTSIDE_FINGERPRINT = {
    *("output_dir", "overwrite_output_dir", "resume_from_checkpoint", "save_total_limit", "test_data"),
    *("logging_steps", "logging_strategy", "logging_first_step", "disable_tqdm", "report_to"),
    *("push_to_hub", "hub_model_id", "hub_private_repo", "hub_revision", "hub_token"),
    *("hub_create_pr", "hub_commit_message"),
}


class _DiscardingStream:
    """Writes to `stream` until that fails, so that a closed standard error cannot stop a run."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            # Python flushes standard error again on exit, which would fail too.
            with Path(os.devnull).open("w") as devnull:
                os.dup2(devnull.fileno(), self._stream.fileno())
        return len(text)


@contextmanager
def _tolerate_closed_stderr() -> Iterator[None]:
    with Path(os.devnull).open("w") as devnull:
        stream: Any = _DiscardingStream(devnull if sys.stderr is None or sys.stderr.closed else sys.stderr)
        with redirect_stderr(stream):
            yield


class TrainingRun:
    """One run of a flow. Only the main process writes to the output directory and the Hub.

    Args:
        command_name: The flow's subcommand, for the model card.
        options: The options of the call.
    """

    def __init__(self, command_name: str, options: Options) -> None:
        self.command_name, self.options = command_name, options
        options.parse_arguments(OptimizerArguments)
        # Building arguments now reports an invalid value before any data is read.
        args, arguments = TrainingRun.create_arguments(self, 1, {}), options.parse_arguments(RunArguments)
        self.seed: int = args.seed
        self.has_training_steps = args.has_training_steps
        self._is_main_process = args.process_index == 0
        self.output = OutputDirectory(arguments.output_dir, arguments.overwrite_output_dir)
        self._data_fingerprint = ""

    @contextmanager
    def start(self) -> Iterator[None]:
        """Lock and validate the output directory. The rest of the flow runs in this context."""
        with (
            _tolerate_closed_stderr(),
            self.output.acquire_lock() if self._is_main_process else nullcontext(),
        ):
            self.output.check_replaceable()
            yield

    def create_arguments(
        self, example_count: int, defaults: Mapping[str, Any], **overrides: Any
    ) -> SluTrainingArguments:
        """Return the training arguments for a trainer of this run.

        Args:
            example_count: The number of examples in an epoch.
            defaults: Defaults that depend on the data or the model, for options that have no value yet.
            **overrides: Values that replace the user's, for a later stage of training.
        """
        values = {**defaults, **self.options.select_values(SluTrainingArguments)}
        # `save_and_push` pushes the finished model, so the trainer must not.
        return create_training_arguments(values | overrides | {"push_to_hub": False}, example_count)

    def record_fingerprint(self, trainer: BaseTrainer, data_digest: str) -> None:
        """Record this run in the output directory. `data_digest` is a hash of the data that it trains on."""
        values = self.options.values
        relevant = {name: values[name] for name in values.keys() - _OPTIONS_OUTSIDE_FINGERPRINT}
        # The config and the tokenizer cover the labels, the slot values and the starting model's settings.
        config, tokenizer = trainer.model.config, trainer.processing_class.backend_tokenizer
        self._data_fingerprint = _hash_values(
            data_digest, config.to_dict() | {"_name_or_path": None}, tokenizer.to_str()
        )
        resume = self._get_resume_option(trainer)
        if isinstance(resume, Path):
            check_checkpoint(resume, self._data_fingerprint)
        with trainer.accelerator.main_process_first():
            if self._is_main_process:
                self.output.start_run(_hash_values(relevant, self._data_fingerprint, __version__), resume)

    def run_trainer(self, trainer: BaseTrainer) -> None:
        """Train, from the checkpoint that the arguments name or else from the last complete one."""
        args, resume = trainer.args, self._get_resume_option(trainer)
        trainer.checkpoint_files = {DATA_FINGERPRINT_FILE: self._data_fingerprint}
        if args.has_training_steps:
            checkpoint = str(resume) if isinstance(resume, Path) else find_last_checkpoint(args.output_dir)
            trainer.train(resume_from_checkpoint=checkpoint)

    @staticmethod
    def _get_resume_option(trainer: BaseTrainer) -> Path | bool | None:
        value = trainer.args.resume_from_checkpoint
        return {"none": None, "true": True, "false": False}.get(str(value).lower(), Path(str(value)))

    def save_and_push(self, trainer: BaseTrainer, card_data: ModelCardData) -> None:
        """Save the trainer's model with its card, and push it if `push_to_hub` is set."""
        if not self._is_main_process:
            return
        provided = self.options.provided
        card_data = replace(card_data, command=["hf-slu", self.command_name, *format_options(provided)])
        self.output.save_model(trainer.model, trainer.processing_class, card_data)
        if _CHECKPOINT_OPTIONS.isdisjoint(provided):
            self.output.remove_checkpoints()
        if provided.get("push_to_hub"):
            args, directory = trainer.args, self.output.path
            url = push_model(
                directory,
                args.hub_model_id or directory.resolve().name,
                args.hub_private_repo is not False,
                args.hub_token,
                revision=args.hub_revision,
                create_pr=args.hub_create_pr,
                commit_message=args.hub_commit_message,
            )
            logger.info("Pushed to %s", url)


def _hash_values(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()
