"""`hf-slu predict`."""

import csv
import io
import json
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from hf_slu.cli import main

TESTS_DIRECTORY = Path(__file__).parents[1]
EXPORT = TESTS_DIRECTORY / "export" / "format_2" / "bilstm"
COMMAND = [sys.executable, "-m", "hf_slu", "predict"]
PIPES = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
REFERENCE_LINE = '{"text": "play jazz", "intent": "play", "note": "checked"}\n'


@pytest.fixture
def run_predict(capsys):
    """Return a function that runs the command and returns its exit status, stdout and stderr."""
    return lambda *arguments: (main(["predict", *map(str, arguments)]), *capsys.readouterr())


def parse_lines(output):
    return [json.loads(line) for line in output.splitlines()]


def test_predict_output_is_equal_for_arguments_file_and_stdin(run_predict, monkeypatch, tmp_path):
    texts = ["wake me up at seven in the morning", "stop", "कल का मौसम"]
    _, expected, _ = run_predict(EXPORT, *texts)
    assert [prediction["text"] for prediction in parse_lines(expected)] == texts
    (tmp_path / "texts.txt").write_text("\n".join(texts), encoding="utf-8")
    run_predict(EXPORT, "--input", tmp_path / "texts.txt", "--output", tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text(encoding="utf-8") == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(texts).encode())))
    assert run_predict(EXPORT)[1] == expected


def test_predict_applies_min_score_and_top_k(run_predict):
    prediction = json.loads(run_predict(EXPORT, "--min-score", 1, "stop", "--top_k", 2)[1])
    assert (prediction["intent"], len(prediction["alternatives"])) == (None, 2)


def test_predict_keeps_existing_output_on_invalid_option(run_predict, tmp_path):
    output = tmp_path / "out.jsonl"
    output.write_text("old")
    exit_status, _, stderr = run_predict(EXPORT, "stop", "--top_k", 0, "--output", output)
    assert (exit_status, output.read_text(), list(tmp_path.iterdir())) == (2, "old", [output])
    assert "--top_k must be at least 1" in stderr


def test_predict_resolves_values_and_restricts_intents(run_predict):
    options = ["--intents", "turn_on,turn_off", "--slot_types", "day=date", "--reference_time", "2027-01-08"]
    prediction = json.loads(run_predict(EXPORT, "will it rain tomorrow", *options)[1])
    assert prediction["intent"] in ("turn_on", "turn_off")
    assert "2027-01-09" in [slot["canonical"] for slot in prediction["slots"]]


def test_predict_reads_slot_values_file(run_predict, tmp_path):
    (tmp_path / "contacts.yml").write_text("contact: [Rahul]")
    model = TESTS_DIRECTORY / "stored" / "format_2" / "bilstm"
    _, stdout, _ = run_predict(model, "send a message to राहुल", "--slot_values", tmp_path / "contacts.yml")
    assert json.loads(stdout)["slots"][-1]["canonical"] == "Rahul"


def test_predict_reports_text_over_token_limit_in_its_position(run_predict, bert_model, tmp_path):
    (tmp_path / "rows.csv").write_text(f"text,session\nstop,a\n{'play ' * 200},b\ngo,c\n")
    exit_status, stdout, stderr = run_predict(bert_model, "--input", tmp_path / "rows.csv")
    rows = parse_lines(stdout)
    assert [(row["session"], "error" in row) for row in rows] == [("a", False), ("b", True), ("c", False)]
    assert "rows.csv, line 3" in rows[1]["error"]
    assert exit_status == 2
    assert "1 of 3 rows" in stderr


def test_predict_writes_one_line_per_line_of_pipe():
    lines = [b"play jazz", b"", b"bad \xff byte", b"x" * 20_000, b"message, id", b"stop"]
    result = subprocess.run([*COMMAND, EXPORT], input=b"\n".join(lines) + b"\n", capture_output=True)
    rows = parse_lines(result.stdout)
    assert ["error" in row for row in rows] == [False, False, True, True, False, False]
    assert (result.returncode, rows[-1]["text"]) == (2, "stop")


def test_predict_writes_csv_with_other_columns(run_predict, tmp_path):
    (tmp_path / "log.csv").write_text("ts,query\n10:00,stop\n10:01,\n")
    assert run_predict(EXPORT, "--input", tmp_path / "log.csv", "--output", tmp_path / "out.csv")[0] == 0
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert ([row["ts"] for row in rows], rows[0]["text"]) == (["10:00", "10:01"], "stop")
    assert all(row["intent"] for row in rows)


def test_predict_does_not_overwrite_input_file(run_predict, tmp_path):
    path = tmp_path / "test.jsonl"
    path.write_text(REFERENCE_LINE)
    assert run_predict(EXPORT, "--input", tmp_path, "--output", path)[0] == 2
    assert path.read_text() == REFERENCE_LINE


def test_predict_does_not_overwrite_redirected_streams(tmp_path):
    path = tmp_path / "references.jsonl"
    path.write_text(REFERENCE_LINE)
    with path.open() as stdin:
        assert subprocess.run([*COMMAND, EXPORT, "--output", path], stdin=stdin).returncode == 2
    with path.open("a") as stdout:
        subprocess.run([*COMMAND, EXPORT, "stop", "--output", "/dev/stdout"], stdout=stdout)
    assert [row["text"] for row in parse_lines(path.read_text())] == ["play jazz", "stop"]


def test_predict_with_torch_model_writes_nothing_to_stderr():
    model = TESTS_DIRECTORY / "stored" / "format_2" / "bilstm"
    result = subprocess.run([*COMMAND, model, "play jazz"], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("format_line", [str, lambda text: json.dumps({"text": text, "caller": 1})])
def test_predict_answers_each_line_of_open_pipe(format_line):
    with subprocess.Popen([*COMMAND, EXPORT], text=True, **PIPES) as process:
        timeout = threading.Timer(120, process.kill)
        timeout.start()
        for text in ("play jazz", "stop, please"):
            print(format_line(text), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["text"] == text
        process.stdout.close()
        print(format_line("more"), file=process.stdin, flush=True)
        assert (process.wait(), process.stderr.read()) == (141, "")
        timeout.cancel()


@pytest.mark.parametrize(
    ("content", "expected_texts"),
    [
        ("text,intent\nplay jazz,play\n", ["play jazz"]),
        ('{"text": "a", "split": "train"}\n{"text": "b", "split": "test"}\n', ["b"]),
        ("".join(f"row {index}\n" for index in range(5000)), [f"row {index}" for index in range(5000)]),
    ],
    ids=["csv", "splits", "long"],
)
def test_predict_detects_format_of_pipe(content, expected_texts):
    result = subprocess.run([*COMMAND, EXPORT], input=content, capture_output=True, text=True)
    assert [prediction["text"] for prediction in parse_lines(result.stdout)] == expected_texts


def test_predict_removes_temporary_file_on_sigterm(tmp_path):
    command = [*COMMAND, EXPORT, "--format", "text", "--output", tmp_path / "out.jsonl"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while not list(tmp_path.glob("*/out.jsonl")) and process.poll() is None:
            time.sleep(0.02)
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())
