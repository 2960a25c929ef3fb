"""Atomic writes, so that a failure never leaves a partial output, and the cache location."""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from .core.errors import InputError

TEMPORARY_PREFIX = ".hf-slu-partial-"


@contextmanager
def create_temporary_directory(parent: Path | None = None) -> Iterator[Path]:
    """Yield a temporary directory. If the process is killed, a later call with the same `parent` removes it.

    Args:
        parent: The directory to create it in; by default, the system's temporary directory.
    """
    from filelock import FileLock

    parent = parent or Path(tempfile.gettempdir())
    _remove_stale_directories(parent)
    directory = parent / f"{TEMPORARY_PREFIX}{os.urandom(8).hex()}"
    # The lock precedes the directory, so an unlocked directory has no live owner.
    with FileLock(f"{directory}.lock"):
        try:
            directory.mkdir(mode=0o700)
            yield directory
        finally:
            _remove_directory(directory)


def _remove_stale_directories(parent: Path) -> None:
    from filelock import FileLock

    # Earlier versions put the output's name before the prefix.
    paths = (*parent.glob(f"{TEMPORARY_PREFIX}*"), *parent.glob(f".*{TEMPORARY_PREFIX}*"))
    for directory in {str(path).removesuffix(".lock") for path in paths}:
        # A lock that is held raises `TimeoutError`, and another user's raises `PermissionError`.
        with suppress(OSError), FileLock(f"{directory}.lock", timeout=0):
            _remove_directory(Path(directory))


def _remove_directory(directory: Path) -> None:
    shutil.rmtree(directory, ignore_errors=True)
    with suppress(OSError):  # Windows cannot remove an open file, but filelock does so on release.
        Path(f"{directory}.lock").unlink()


@contextmanager
def _report_full_disk(target: str | Path) -> Iterator[None]:
    """Make an out-of-space error in the block name `target`, instead of a temporary path."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            error.filename = str(target)
        raise


@contextmanager
def write_atomically(path: str | Path) -> Iterator[Path]:
    """Yield a temporary path for a file or a directory, and move it to `path` if the block succeeds."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _report_full_disk(path), create_temporary_directory(target.parent) as temporary_directory:
        temporary_path = temporary_directory / target.name
        yield temporary_path
        if target.exists():
            shutil.copymode(target, temporary_path)
        if target.is_dir() and temporary_path.is_dir():
            target.rename(f"{temporary_path}.replaced")
        temporary_path.replace(target)


@contextmanager
def write_model_atomically(directory: Path, replaced: Iterable[str] = ()) -> Iterator[Path]:
    """Yield a temporary directory, and move its files into `directory` if the block succeeds.

    Args:
        directory: The model directory. It is never replaced itself, since it may be a mount point or the
            working directory.
        replaced: The names of an earlier model's files, which are removed.
    """
    if not directory.exists():
        with write_atomically(directory) as temporary_directory:
            temporary_directory.mkdir()
            yield temporary_directory
        return
    # A killed run that did not find `directory` left its files in the parent.
    _remove_stale_directories(directory.resolve().parent)
    with _report_full_disk(directory), create_temporary_directory(directory) as temporary_directory:
        yield temporary_directory
        # No loader accepts a directory without config.json, so it is removed first and written last.
        for name in ("config.json", *replaced):
            (directory / name).unlink(missing_ok=True)
        for file in sorted(temporary_directory.iterdir(), key=lambda file: file.name == "config.json"):
            file.replace(directory / file.name)


@contextmanager
def open_output(path: str | Path) -> Iterator[BinaryIO]:
    """Open `path` for an atomic binary write. `-` is standard output."""
    if str(path) in ("-", "/dev/stdout"):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif Path(path).exists() and not Path(path).is_file():
        # A device or a named pipe cannot be replaced.
        with Path(path).open("wb") as stream:
            yield stream
    else:
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as stream:
            yield stream


def check_not_replaced(source: Path, name: str, output: str | Path) -> None:
    """Raise `InputError` if `output` is the same file as `source`, which the message calls `name`."""
    if source.is_file() and Path(output).is_file() and source.samefile(output):
        raise InputError(f"the output would replace the input, {name}: choose another name")


def get_cache_directory(name: str) -> Path:
    """Return the subdirectory `name` of the cache: `$HF_SLU_CACHE`, or else `hf_slu` in `$HF_HOME`."""
    from huggingface_hub.constants import HF_HOME

    return Path(os.environ.get("HF_SLU_CACHE") or Path(HF_HOME, "hf_slu"), name)
