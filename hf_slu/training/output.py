"""The output directory, which belongs to one run and holds a model only once that model is complete."""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from transformers.trainer_utils import sort_checkpoints

from ..core.errors import InputError
from ..core.source_bundle import collect_flat_sources
from ..file_utils import write_atomically, write_model_atomically
from ..integrations.trainer import wrap_saving_errors
from ..reporting.cards import ModelCardData, render_model_card

logger = logging.getLogger(__name__)

DATA_FINGERPRINT_FILE = "data_fingerprint.txt"
_LOCK_FILE = ".hf-slu-run.lock"
_FINGERPRINT_FILE = "unfinished_run.json"
_CONFIG_FILE = "config.json"
_WEIGHT_FILES = ("model.safetensors", "model.onnx")
_TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json")
_MODEL_FILES = (_CONFIG_FILE, *_WEIGHT_FILES, *_TOKENIZER_FILES, "README.md", "scores.json")


def find_last_checkpoint(directory: str | Path) -> str | None:
    """Return the newest checkpoint whose state file, which is written last, is complete."""
    for checkpoint in reversed(sort_checkpoints(str(directory))):
        try:
            json.loads(Path(checkpoint, "trainer_state.json").read_bytes())
        except OSError, ValueError:
            continue
        return str(checkpoint)
    return None


def check_checkpoint(checkpoint: Path, data_fingerprint: str) -> None:
    """Raise unless `checkpoint` is complete and was trained on the same data."""
    if not (checkpoint / "trainer_state.json").is_file():
        raise InputError(f"{checkpoint} is not a checkpoint: it has no trainer_state.json")
    path = checkpoint / DATA_FINGERPRINT_FILE
    if path.exists() and path.read_text() != data_fingerprint:
        raise InputError(
            f"{checkpoint} is a checkpoint of other data or another model, and cannot be resumed"
        )


class OutputDirectory:
    """The directory of a run.

    Args:
        path: The directory, which need not exist.
        overwrite: Whether to replace a model, or the checkpoints of another run.
    """

    def __init__(self, path: str | Path, overwrite: bool) -> None:
        self.path, self.overwrite = Path(path), overwrite
        self._fingerprint_path = self.path / _FINGERPRINT_FILE
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"`output_dir` must be a directory, but {path} is a file")

    @contextmanager
    def acquire_lock(self) -> Iterator[None]:
        """Exclude other runs. The operating system releases the lock of a killed process."""
        is_new, lock_path = not self.path.exists(), self.path / _LOCK_FILE
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(lock_path).acquire(timeout=0)
        except Timeout:
            raise InputError(f"another run is writing to {self.path}: choose another `output_dir`") from None
        with lock:
            try:
                yield
            finally:
                with suppress(OSError):
                    lock_path.unlink()
                    if list(self.path.iterdir()) == [self._fingerprint_path]:
                        self._fingerprint_path.unlink()
                    if is_new:
                        self.path.rmdir()  # fails unless the run wrote nothing

    def check_replaceable(self) -> None:
        """Raise if saving would replace a file, so that the mistake costs no training time."""
        code_files = collect_flat_sources(["modeling_bert", "modeling_bilstm", "modeling_lm"])
        existing = [name for name in (*_MODEL_FILES, *code_files) if (self.path / name).exists()]
        is_unfinished = self._fingerprint_path.exists() and _CONFIG_FILE not in existing
        if existing and not is_unfinished and not self.overwrite:
            content = "a finished model" if _CONFIG_FILE in existing else existing[0]
            raise InputError(
                f"{self.path} already holds {content}: "
                "choose another directory, or pass `overwrite_output_dir`"
            )

    def start_run(self, fingerprint: str, resume: Path | bool | None) -> None:
        """Record the run, and keep only the checkpoints of an interrupted run with the same fingerprint.

        Args:
            fingerprint: A hash of everything that determines the run's weights.
            resume: The value of `resume_from_checkpoint`.
        """
        path, content = self._fingerprint_path, json.dumps({"run": fingerprint})
        checkpoints = self._list_checkpoints()
        if path.exists() and path.read_text() == content and resume is not False:
            if checkpoints:
                logger.info("Resuming the interrupted run in %s.", self.path)
            return
        if checkpoints and not (
            isinstance(resume, Path) and resume.resolve().is_relative_to(self.path.resolve())
        ):
            if resume is True or not self.overwrite:
                difference = "" if resume is False else " with other options or data, or another version"
                remedy = "omit `resume_from_checkpoint` and " if resume is True else ""
                raise InputError(
                    f"{self.path} holds checkpoints of a run{difference}: "
                    f"repeat that command to resume it, or {remedy}pass `overwrite_output_dir`"
                )
            self.remove_checkpoints()
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(content)

    def save_model(self, model: Any, tokenizer: Any, card_data: ModelCardData) -> None:
        """Write the model, its tokenizer, its card and its scores atomically, and end the run."""
        if not all(weight.isfinite().all() for weight in model.parameters() if weight.requires_grad):
            raise InputError("training diverged, so no model is saved: try a lower `learning_rate`")
        card = render_model_card(self.path.resolve().name, card_data)
        with wrap_saving_errors(self.path), write_model_atomically(self.path, _MODEL_FILES) as directory:
            model.save_pretrained(directory)
            tokenizer.save_pretrained(directory)
            (directory / "README.md").write_text(card, encoding="utf-8")
            (directory / "scores.json").write_text(json.dumps(card_data.scores, indent=2) + "\n")
            for weights_path in directory.glob("*.safetensors"):
                # safetensors writes files that only their owner can read.
                shutil.copymode(directory / "README.md", weights_path)
        self._fingerprint_path.unlink()

    def remove_checkpoints(self) -> None:
        for checkpoint in self._list_checkpoints():
            shutil.rmtree(checkpoint)

    def _list_checkpoints(self) -> list[Path]:
        return [path for path in self.path.glob("checkpoint-*") if path.is_dir()]
