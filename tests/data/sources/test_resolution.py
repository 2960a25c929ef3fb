"""Directories, archives, pipes, splits and `datasets` objects."""

import inspect
import io
import json
import shutil
import sys

import datasets
import pytest

import hf_slu
from hf_slu import InputError
from hf_slu.data import DataReader, get_record_features, read_records, to_dataset


def make_row(text, **more):
    return json.dumps({"text": text, "intent": "x", **more}) + "\n"


def read_texts(*arguments, **keywords):
    return [record["text"] for record in read_records(*arguments, **keywords)]


def test_split_is_selected_by_argument_or_preference(save):
    path = save(
        "a.jsonl",
        make_row("a", partition="test") + make_row("b", partition="Dev") + make_row("c", partition="train"),
    )
    assert DataReader(path).splits == ["train", "validation", "test"]
    assert (read_texts(path), read_texts(path, prefer="test"), read_texts(path, "dev", prefer="test")) == (
        ["c"],
        ["a"],
        ["b"],
    )
    with pytest.raises(InputError, match="no other split; set `split` to train or validation or test"):
        read_texts(path, "other")


def test_test_split_never_falls_back_to_train(save, caplog):
    assert read_texts(
        save("a.jsonl", make_row("a", split="train") + make_row("b", split="dev")), prefer="test"
    ) == ["b"]
    assert "has no test split" in caplog.text
    with pytest.raises(InputError, match="has no test split"):
        read_texts(
            save("b.jsonl", make_row("a", split="train") + make_row("b", split="extra")), prefer="test"
        )


def test_file_without_splits_matches_any_split(save):
    path = save("test.jsonl", make_row("a"))
    assert DataReader(path).splits == []
    assert read_texts(path, "validation") == ["a"]


@pytest.mark.parametrize("archive_format", [None, "zip", "gztar"])
def test_directory_and_archive_paths_define_splits_and_locales(archive_format, save, tmp_path, caplog):
    for name in ("de/train", "de/eval", "de-ba/train", "all"):
        save(f"corpus/{name}.jsonl", make_row(name))
    save("corpus/README.md", "not data")
    source = tmp_path / "corpus"
    if archive_format:
        source = shutil.make_archive(str(source), archive_format, tmp_path, "corpus")
    assert DataReader(source).splits == ["train", "validation"]
    assert read_texts(source) == ["de/train", "de-ba/train"]
    assert "all.jsonl" in caplog.text
    assert [(r["text"], r["locale"]) for r in read_records(f"{source}:de")] == [("de/train", "de")]


def test_rasa_project_is_read_from_data_directory(save, tmp_path):
    nlu = "nlu:\n- intent: x\n  examples: |\n    - {}\n"
    save("bot/domain.yml", "intents: [x]\n")
    save("bot/data/stories.yml", "stories: []\n")
    save("bot/tests/nlu.yml", nlu.format("held out"))
    for name in ("book_train", "nlu"):
        save(f"bot/data/{name}.yml", nlu.format(name))
    assert read_texts(tmp_path / "bot") == read_texts(tmp_path / "bot/data") == ["book_train", "nlu"]


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(make_row("a").encode())))
    assert (DataReader("-").splits, read_texts("-")) == ([], ["a"])


@pytest.fixture
def hub_layout():
    features = datasets.Features(
        tokens=datasets.List(datasets.Value("string")),
        ner_tags=datasets.List(datasets.ClassLabel(names=["O", "B-city"])),
        intent=datasets.ClassLabel(names=["stay", "go"]),
    )
    rows = datasets.Dataset.from_dict(
        {"tokens": [["to", "pune"]], "ner_tags": [[0, 1]], "intent": [1]}, features
    )
    return datasets.DatasetDict(train=rows, dev=rows)


def test_class_labels_are_decoded(hub_layout, tmp_path, read, monkeypatch):
    hub_layout["train"].to_parquet(tmp_path / "repo/data/validation-00000-of-00001.parquet")
    hub_layout.save_to_disk(tmp_path / "saved")
    revisions = {
        ("org/set", "hi", None): hub_layout,
        ("org/set", None, "refs/pr/1"): hub_layout,
        ("org/set", "hi", "v1.0"): hub_layout,
    }
    monkeypatch.setattr(datasets, "load_dataset", lambda *name, revision: revisions[*name, revision])
    hub_ids = "org/set:hi", "org/set@refs/pr/1", "org/set:hi@v1.0", "org/set@v1.0:hi"
    for source in (hub_layout, tmp_path / "repo", tmp_path / "saved", *hub_ids):
        assert read(source, "validation") == [("to pune", "go", [("city", "pune")])]
    with pytest.raises(InputError, match="org/other: it is not a file or a directory"):
        read("org/other")


def test_missing_file_is_not_requested_from_hub(monkeypatch):
    monkeypatch.delattr(datasets, "load_dataset")
    with pytest.raises(InputError, match=r"absent/train\.jsonl does not exist"):
        DataReader("absent/train.jsonl")


SUFFIX = ["1"]


def append_suffix(record):
    return {"text": record["text"] + SUFFIX[0]}


def test_load_data_returns_no_stale_rows(save):
    for text, suffix in (("a", "1"), ("b", "1"), ("b", "2")):
        SUFFIX[0] = suffix
        data = hf_slu.load_data(save("a.jsonl", make_row(text)))
        assert list(data) == ["train"]
        assert data["train"].features == get_record_features()
        # A fixed fingerprint simulates an imported function, which `datasets` knows only by name.
        assert data["train"].map(append_suffix, new_fingerprint="same")[0]["text"] == text + suffix


def test_to_dataset_is_memory_mapped_and_may_be_empty(save):
    assert len(to_dataset([])) == 0
    assert to_dataset(read_records(save("a.jsonl", make_row("a")))).cache_files


def test_load_data_signature_is_inspectable():
    assert inspect.signature(hf_slu.load_data).return_annotation == "DatasetDict"
