import subprocess
import sys
from contextlib import contextmanager

import pytest

from hf_slu.file_utils import TEMPORARY_PREFIX, open_output, write_model_atomically

WRITER = """
import pathlib, sys
from hf_slu.file_utils import write_model_atomically
with write_model_atomically(pathlib.Path(sys.argv[1])) as directory:
    (directory / "first").write_text("complete")
    print("writing", flush=True)
    sys.stdin.read()
"""


@contextmanager
def start_writer(directory):
    """Yield a process that is writing a model, and finishes when its standard input closes."""
    command = [sys.executable, "-c", WRITER, directory]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"writing\n"
        yield process


def list_files(directory):
    return sorted(str(path.relative_to(directory)) for path in directory.rglob("*"))


@pytest.mark.parametrize("directory_exists", [False, True])
def test_later_write_removes_killed_process_files(tmp_path, directory_exists):
    if directory_exists:
        (tmp_path / "model").mkdir()
    with start_writer(tmp_path / "model") as process:
        process.kill()
    assert any(tmp_path.rglob("first"))
    (tmp_path / "model").mkdir(exist_ok=True)
    with write_model_atomically(tmp_path / "model") as directory:
        (directory / "second").touch()
    assert list_files(tmp_path) == ["model", "model/second"]


def test_write_keeps_live_process_files(tmp_path):
    with start_writer(tmp_path) as process, write_model_atomically(tmp_path) as directory:
        (directory / "second").touch()
        with open_output(tmp_path / "third"):
            pass
    assert process.returncode == 0
    assert list_files(tmp_path) == ["first", "second", "third"]


def test_write_removes_earlier_version_directory_and_keeps_user_files(tmp_path):
    (tmp_path / f".other.jsonl{TEMPORARY_PREFIX}abcd1234").mkdir()
    (tmp_path / ".notes").mkdir()
    with open_output(tmp_path / "output"):
        pass
    assert list_files(tmp_path) == [".notes", "output"]


def test_failed_write_keeps_earlier_file(tmp_path):
    (tmp_path / "output").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path / "output") as stream:
        stream.write(b"partial")
        raise KeyboardInterrupt
    assert (list_files(tmp_path), (tmp_path / "output").read_text()) == (["output"], "earlier")
