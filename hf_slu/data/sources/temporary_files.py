"""Temporary copies of archives and pipes, which are removed when the process exits."""

import atexit
import hashlib
import shutil
import sys
import tempfile
from contextlib import ExitStack, nullcontext
from functools import cache
from pathlib import Path

from ...file_utils import create_temporary_directory
from .archives import extract_archive

_pipe_copies: dict[object, Path] = {}


@cache
def _get_temporary_directory() -> Path:
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(create_temporary_directory())


def compute_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def get_extracted_directory(archive: Path) -> Path:
    """Return a directory with the files of `archive`, which is extracted on the first call."""
    directory = Path(_get_temporary_directory(), compute_sha256(archive))
    if not directory.exists():
        extract_archive(archive, str(archive), directory)
    return directory


def _get_pipe_key(path: Path) -> object:
    if str(path) == "-":
        return sys.stdin
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns


def copy_pipe(pipe: Path) -> Path:
    """Return a file with the content of `pipe` or `-`, which can itself be read only once."""
    if _get_pipe_key(pipe) not in _pipe_copies:
        copy = Path(tempfile.mkdtemp(dir=_get_temporary_directory()), pipe.name)
        with (
            nullcontext(sys.stdin.buffer) if str(pipe) == "-" else pipe.open("rb") as source,
            copy.open("wb") as target,
        ):
            shutil.copyfileobj(source, target)
        _pipe_copies[_get_pipe_key(pipe)] = copy
    return _pipe_copies[_get_pipe_key(pipe)]
