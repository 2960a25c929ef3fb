import csv
import json
import resource
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from hf_slu.cli import main
from hf_slu.core.records import to_record
from hf_slu.data import read_records, write_records

SPLIT_ROWS = "text,intent,split\na,x,train\nb,x,train\nc,y,test\n"


def run_convert(*arguments):
    return main(["convert", *map(str, arguments)])


@pytest.mark.parametrize("suffix", ["jsonl", "json", "parquet", "csv", "tsv", "jsonl.gz"])
def test_write_records_round_trips_edge_case_texts(suffix, hard_texts, tmp_path):
    records = [to_record(row) for row in hard_texts]
    write_records(records, tmp_path / f"a.{suffix}")
    assert list(read_records(tmp_path / f"a.{suffix}")) == records


def test_write_conll_reports_dropped_whitespace(tmp_path, caplog):
    slot = {"label": "the date", "start": 0, "end": 2}
    rows = [
        {"text": "明日の  天気", "intent": "a", "slots": [slot], "id": "7"},
        {"text": ""},
        {"text": "# a\nb"},
    ]
    write_records(rows, tmp_path / "a.conll")
    assert list(read_records(tmp_path / "a.conll")) == [
        to_record(row) for row in (*rows[:2], {"text": "# a b"})
    ]
    assert "line breaks, tabs and outer spaces, by rows that had them (1)" in caplog.text


def test_write_csv_escapes_formulas(tmp_path):
    cells = ["=1+1", "+1", "-1", "@SUM(A1)", "'=1"]
    records = [to_record({"text": cell, "intent": cell, "id": cell}) for cell in cells]
    records.append(to_record({"text": "\t=1"}))
    write_records(records, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not [
            cell for row in csv.reader(file) for cell in row if cell.strip().startswith(tuple("=+-@"))
        ]
    assert list(read_records(tmp_path / "a.csv")) == records


def test_write_records_keeps_or_reports_prediction_scores(tmp_path, caplog):
    prediction = {
        "text": "नमस्ते",
        "intent_score": 0.5,
        "slots": [{"label": "a", "start": 0, "end": 2, "score": 1}],
    }
    write_records([prediction], tmp_path / "a.jsonl")
    assert "नमस्ते" in (tmp_path / "a.jsonl").read_text("utf-8")
    assert json.loads((tmp_path / "a.jsonl").read_bytes()) == prediction
    write_records([prediction], tmp_path / "a.csv")
    assert 'column "intent_score" (1); slot key "score" (1)' in caplog.text


@pytest.mark.parametrize("suffix", ["csv", "parquet", "conll"])
def test_write_records_keeps_score_columns(suffix, tmp_path, caplog):
    path = tmp_path / f"a.{suffix}"
    write_records([{"text": "a", "intent": "x", "score": 0.25}], path, score_columns=["score"])
    assert "0.25" in (str(pq.read_table(path)["score"]) if suffix == "parquet" else path.read_text("utf-8"))
    assert (list(read_records(path)), caplog.text) == ([to_record({"text": "a", "intent": "x"})], "")


def test_convert_reports_dropped_fields(save, capsys):
    rasa = (
        'nlu:\n- intent: go\n  examples: |\n    - to [pune]{"entity": "city", "group": "1"}\n'
        "- regex: pin\n  examples: |\n    - \\d{6}\n- lookup: city\n  examples: |\n    - a\n    - b\n"
        "- synonym: Pune\n  examples: |\n    - poona\nresponses:\n  utter_hi: []\n"
    )
    assert run_convert(save("nlu.yml", rasa), "-") == 0
    output, messages = capsys.readouterr()
    assert json.loads(output)["text"] == "to pune"
    assert "Not kept: entity groups (1); responses (1)" in messages
    assert "slot values (3); slot patterns (1)" in messages


def test_convert_merges_selects_or_separates_splits(save, tmp_path, capsys, read):
    source = save("a.csv", SPLIT_ROWS)
    assert run_convert(source, tmp_path / "all.jsonl") == 0
    assert len(read(tmp_path / "all.jsonl")) == 3
    assert "2 splits (train, test) are written together" in capsys.readouterr().err
    assert run_convert(source, tmp_path / "one", "--split", "test", "--to", "conll") == 0
    assert read(tmp_path / "one") == [("c", "y", [])]
    assert run_convert(source, f"{tmp_path}/apart/", "--to", "parquet") == 0
    assert [len(read(tmp_path / "apart", split)) for split in ("train", "test")] == [2, 1]


@pytest.mark.parametrize("output", ["old.jsonl", "new.parquet", "directory/"])
def test_convert_writes_no_output_on_invalid_row(output, save, tmp_path, capsys):
    source, old = save("a.csv", SPLIT_ROWS + "[d](,y,test\n"), save("old.jsonl", "kept")
    assert run_convert(source, f"{tmp_path}/{output}") == 2
    assert "a.csv, line 5" in capsys.readouterr().err
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {source, old}
    assert old.read_text() == "kept"


def test_convert_rejects_unwritable_suffix(save, tmp_path, capsys):
    assert run_convert(save("a.csv", SPLIT_ROWS), tmp_path / "a.xlsx") == 2
    assert "cannot write xlsx" in capsys.readouterr().err


def test_convert_imports_no_torch_or_arrow(save):
    script = (
        "import sys; from hf_slu.cli import main; assert main(['convert', sys.argv[1], '-']) == 0;"
        "assert not {'torch', 'transformers', 'datasets', 'pyarrow', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, save("a.csv", SPLIT_ROWS)], check=True, capture_output=True)


@pytest.mark.parametrize(
    "arguments",
    [
        "data/test.jsonl data/test.jsonl",
        "data/test.jsonl link.jsonl",
        "data data/",
        "data.zip data.zip --to jsonl",
        "seq seq/label",
    ],
)
def test_convert_does_not_overwrite_its_input(arguments, save, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "link.jsonl").symlink_to(save("data/test.jsonl", '{"text": "a", "note": "b"}\n'))
    shutil.make_archive("data", "zip", "data")
    for name, line in {"seq.in": "stop", "seq.out": "O", "label": "stop"}.items():
        save(f"seq/{name}", line)
    contents = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert run_convert(*arguments.split()) == 2
    assert "would replace the input" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in contents} == contents


def test_convert_to_directory_names_file_after_source_without_splits(english, tmp_path):
    assert run_convert(english, tmp_path) == 0
    assert [path.name for path in tmp_path.iterdir()] == ["en.jsonl"]


def test_convert_reports_full_disk(capsys, english, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        status = run_convert(english, tmp_path / "out.jsonl")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert "out.jsonl" in capsys.readouterr().err
    assert run_convert(english, "/dev/full") == 2
    assert "No space left" in capsys.readouterr().err
