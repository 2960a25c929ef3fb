"""Dispatch, error reporting and exit statuses of the `hf-slu` command."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from hf_slu.cli import COMMANDS, main
from hf_slu.core.errors import InputError


@pytest.fixture
def run_stub_command(monkeypatch):
    """Return a function that runs `hf-slu stub`, whose only option is `--output_dir`."""

    def run_command(run, *arguments, takes_training_arguments=False):
        module = SimpleNamespace(
            add_arguments=lambda parser: parser.add_argument("--output_dir"),
            run=run,
            TAKES_TRAINING_ARGUMENTS=takes_training_arguments,
        )
        monkeypatch.setitem(COMMANDS, "stub", "")
        monkeypatch.setitem(sys.modules, "hf_slu.cli.stub", module)
        return main(["stub", *arguments])

    return run_command


@pytest.mark.parametrize(("return_value", "exit_status"), [(None, 0), (1, 1), (2, 2)])
def test_main_returns_command_exit_status(run_stub_command, return_value, exit_status):
    assert run_stub_command(lambda args: return_value) == exit_status


def test_main_accepts_hyphens_in_option_names(run_stub_command):
    calls = []
    run_stub_command(calls.append, "--output-dir=a-b", "--max-steps", "2", takes_training_arguments=True)
    assert vars(calls[0]) == {"output_dir": "a-b", "training_arguments": ["--max_steps", "2"]}


@pytest.mark.parametrize(
    ("takes_training_arguments", "expected"),
    [(False, "--output_dir, `seed`, `texts`"), (True, "--output_dir, --seed, `texts`")],
)
def test_main_prints_parameter_names_as_options(run_stub_command, capsys, takes_training_arguments, expected):
    def raise_input_error(args):
        raise InputError("`output_dir`, `seed`, `texts`")

    assert run_stub_command(raise_input_error, takes_training_arguments=takes_training_arguments) == 2
    assert capsys.readouterr() == ("", f"hf-slu stub: error: {expected}\n")


def test_main_propagates_internal_errors(run_stub_command):
    with pytest.raises(ValueError, match="invalid literal"):
        run_stub_command(lambda args: int("bug"))


def test_main_exits_silently_on_broken_pipe(english):
    command = [sys.executable, "-m", "hf_slu", "convert", english, "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 141


def test_help_score_and_convert_do_not_import_torch(english, tmp_path):
    calls = [["--help"], *([name, "--help"] for name in COMMANDS)]
    calls += [["score", str(english), str(english)], ["convert", str(english), str(tmp_path / "out.jsonl")]]
    script = f"""
import sys
from hf_slu.cli import main
for call in {calls!r}:
    try:
        exit_status = main(call)
    except SystemExit as system_exit:
        exit_status = system_exit.code
    assert exit_status == 0 and "torch" not in sys.modules, call
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
