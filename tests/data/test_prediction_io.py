import csv
import datetime
import io
import os
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hf_slu import InputError
from hf_slu.data import merge_extra_columns, read_input_batches, read_records, write_predictions


def summarize_rows(batches):
    """Return each row's text, or its error without the file name."""
    return [
        row.record["text"] if row.record else row.error.partition(", ")[2]
        for batch in batches
        for row in batch
    ]


@pytest.fixture
def pipe(monkeypatch):
    read_end, write_end = os.pipe()
    with os.fdopen(read_end, "rb") as stdin, os.fdopen(write_end, "wb", buffering=0) as writer:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(stdin))
        yield writer
        writer.close()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"a\ncaf\xe9\nb\n", "line 2: the row has undecodable bytes"),
        ("a.txt", b"a\n" + b"x" * 2_500_000 + b"\nb\n", "line 2: the text has"),
        ("a.jsonl", b'{"text": "a"}\n{broken\n{"text": "b", "slots": 7}\n', "line 2: invalid JSON"),
        ("a.jsonl", b'{"text": "a"}\n{"note": 1}\n{"text": "b"}\n', 'line 2: "text" is missing'),
        ("a.json", b'["a", 7, "b"]', "item 2: expected a JSON object"),
        ("a.csv", b"id,text\n1,a\n2,x,y\n3,b\n", "line 3: the row has 3 cells"),
        ("a.csv", b'id,text\n1,a\n2,"open\n3,b\n', "line 3: unexpected end"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_row_yields_error_in_its_position(name, content, cause, save):
    first, error, last = summarize_rows(read_input_batches(save(name, content)))
    assert (first, error[: len(cause)], last) == ("a", cause, "b")


@pytest.mark.parametrize("line", [b"a\n", b'{"text": "a"}\n'])
def test_live_pipe_yields_one_row_per_line(line, pipe):
    batches, rows = read_input_batches("-"), []
    for data in (line, b"\n", b"\xff\n", line):
        pipe.write(data)
        rows += summarize_rows([next(batches)])
    pipe.close()
    assert (rows[0], rows[1], rows[2][:7], rows[3], list(batches)) == ("a", "", "line 3:", "a", [])


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        (b"# text = play jazz\n# intent = play\n", b"play\tO\njazz\tB-genre\n"),
        (b"play O\n", b"jazz B-genre\n"),
        (b"[\n", b'{"text": "play jazz"}\n]\n'),
        (b"id,text\n", b"1,play jazz\n"),
        (b"ts,session,query\n", b"10:00,abc,play jazz\n"),
        (b"query\tsession\n", b"play jazz\tabc\n"),
        (b"version: '3.1'\n", b"nlu:\n- intent: play\n  examples: |\n    - play jazz\n"),
    ],
)
def test_pause_in_pipe_does_not_change_format(first, rest, pipe):
    pipe.write(first)
    threading.Timer(0.1, lambda: (pipe.write(rest), pipe.close())).start()
    assert summarize_rows(read_input_batches("-")) == ["play jazz"]


def test_carriage_return_does_not_end_line_of_live_pipe(pipe):
    pipe.write(b"play jazz\r\nplay\rrock\n")
    pipe.close()
    assert summarize_rows(read_input_batches("-")) == ["play jazz", "play\rrock"]


def test_extra_columns_exclude_reference_labels(save, tmp_path):
    pq.write_table(
        pa.table({"query": ["a"], "day": [datetime.date(2027, 1, 1)], "audio": [b"\0"]}),
        tmp_path / "a.parquet",
    )
    sources = tmp_path / "a.parquet", save("a.jsonl", '{"text": "a", "intent": "x", "slots": [], "user": 7}')
    columns = [row.extra_columns for source in sources for [row] in read_input_batches(source)]
    assert columns == [{"day": datetime.date(2027, 1, 1)}, {"user": 7}]


def test_write_predictions_as_csv(save, tmp_path):
    [[row]] = read_input_batches(save("log.csv", "ts,intent,query\n=1,old,play jazz\n"))
    slots = [{"label": "genre", "start": 5, "end": 9, "value": "jazz", "score": 0.5}]
    prediction = merge_extra_columns(
        row, {"text": "play jazz", "intent": "play", "slots": slots, "intent_score": 0.75}
    )
    write_predictions([{"error": "too long"}, prediction], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        header, error, cells = csv.reader(file)
    assert header == ["ts", "input_intent", "text", "intent", "slots", "intent_score", "error"]
    assert (error[-1], cells[:4], cells[-2:]) == (
        "too long",
        ["'=1", "old", "play jazz", "play"],
        ["0.75", ""],
    )
    write_predictions([prediction], tmp_path / "out.csv")
    assert [record["slots"][0]["value"] for record in read_records(tmp_path / "out.csv")] == ["jazz"]
    with pytest.raises(InputError, match="cannot write parquet"):
        write_predictions([prediction], tmp_path / "out.parquet")


def test_log_with_keyword_tags_keeps_its_columns(save):
    [rows] = read_input_batches(
        save("a.csv", "text,category,tags,words\nplay jazz,music,urgent,2\nstop,music,,1\n")
    )
    assert [row.extra_columns for row in rows] == [
        {"category": "music", "tags": "urgent", "words": "2"},
        {"category": "music", "tags": None, "words": "1"},
    ]
    [[row]] = read_input_batches(save("b.csv", "text,intent,tags\nplay jazz,play,O B-genre\n"))
    assert row.extra_columns == {}
