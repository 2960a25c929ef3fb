"""The split rule, for directories and for workbooks."""

import logging

import openpyxl
import pytest

from hf_slu import InputError
from hf_slu.data import DataReader, read_slot_definitions


def read_splits(source):
    reader = DataReader(source)
    return {
        split: [record["text"] for record in reader.read_split(split)] for split in reader.splits or [None]
    }


@pytest.fixture
def write_files(save, tmp_path):
    """Write one CSV file per name, whose only utterance is that name."""

    def write_directory(names):
        for name in names.split():
            save(f"d/{name}", f"text,intent\n{name},x\n")
        return tmp_path / "d"

    return write_directory


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("train.csv dev.csv all.csv", {"train": ["train.csv"], "validation": ["dev.csv"]}),
        ("a_train.csv a_test.csv a.csv", {"train": ["a_train.csv"], "test": ["a_test.csv"]}),
        ("en_train.csv hi_dev.csv", {"train": ["en_train.csv"], "validation": ["hi_dev.csv"]}),
        ("bot.csv bot_test.csv", {"train": ["bot.csv"], "test": ["bot_test.csv"]}),
        ("TrainingData.csv testset.csv", {"train": ["TrainingData.csv"], "test": ["testset.csv"]}),
        ("test.csv test_copy.csv", {"test": ["test.csv"]}),
        ("test/book_train.csv train/a.csv", {"train": ["train/a.csv"], "test": ["test/book_train.csv"]}),
        ("test_bot/a.csv test_bot/b.csv", {None: ["test_bot/a.csv", "test_bot/b.csv"]}),
        ("license.csv notice/a.csv __init.csv", {None: ["__init.csv", "license.csv", "notice/a.csv"]}),
    ],
)
def test_file_names_define_splits(names, expected, write_files):
    assert read_splits(write_files(names)) == expected


def test_file_of_definitions_is_kept_next_to_splits(write_files, save):
    save("d/lookups.yml", "nlu:\n- lookup: city\n  examples: |\n    - Pune\n")
    assert read_slot_definitions(write_files("train.csv test.csv")).slot_values == {"city": {"Pune": "Pune"}}


def test_exact_name_is_a_split_unless_it_is_the_only_intent(save):
    save("a/train.csv", "text,intent\na,book_test\n")
    assert read_splits(save("a/test.csv", "text,intent\nb,book_test\n").parent) == {
        "train": ["a"],
        "test": ["b"],
    }
    save("b/bus.csv", "text,intent\na,bus\n")
    assert read_splits(save("b/train.csv", "text,intent\nb,train\n").parent) == {None: ["a", "b"]}


def test_other_project_with_pipeline_config_is_not_rasa(write_files, save):
    save("d/config.yml", "pipeline: [clean]\n")
    assert list(read_splits(write_files("data/train.csv data/test.csv"))) == ["train", "test"]


def test_ambiguous_name_raises(write_files):
    with pytest.raises(InputError, match=r"ambiguous whether my_test\.csv is the test split"):
        DataReader(write_files("bot.csv my_test.csv"))


def test_files_and_row_counts_are_logged(write_files, caplog):
    caplog.set_level(logging.INFO, "hf_slu")
    read_splits(write_files("train/a.csv train/b.csv test.csv"))
    assert "train split: 2 row(s) from train/a.csv (1); train/b.csv (1)" in caplog.text
    assert "test split: 1 row(s) from test.csv (1)" in caplog.text


def test_predictions_are_skipped_and_copies_rejected(write_files, save, caplog):
    directory = write_files("gold.csv")
    save("d/out.jsonl", '{"text": "gold.csv", "intent": "y", "intent_score": 0.5}')
    assert read_splits(directory) == {None: ["gold.csv"]}
    assert "skipped 1 file(s): out.jsonl" in caplog.text
    save("d/backup.jsonl", '{"text": "gold.csv", "intent": "x"}')
    with pytest.raises(InputError, match=r"backup\.jsonl and gold\.csv hold the same utterances"):
        DataReader(directory)


def test_split_column_must_agree_with_file_name(save, read):
    directory = save("d/train.csv", "text,split\na,train\nb,test\n").parent
    with pytest.raises(InputError, match="line 3: the row's split is test, but the file's is train"):
        read(directory)
    assert len(read(directory, columns={"split": ""})) == 2
    assert read_splits(save("e/rows.csv", "text,split\na,train\nb,test\n").parent) == {
        "train": ["a"],
        "test": ["b"],
    }


def test_split_key_in_later_row_raises(save, read):
    with pytest.raises(InputError, match="line 2: the row names a split"):
        read(save("a.jsonl", '{"text": "a"}\n{"text": "b", "split": "test"}\n'))


def test_sheet_names_define_splits(tmp_path):
    workbook = openpyxl.Workbook()
    for title in ("Training data", "Test data", "All"):
        sheet = workbook.create_sheet(title)
        sheet.append(["text", "intent"])
        sheet.append([title, "x"])
    workbook.save(tmp_path / "a.xlsx")
    assert read_splits(tmp_path / "a.xlsx") == {"train": ["Training data"], "test": ["Test data"]}
