"""The inputs in `tests/cases/inputs`, each of which stands for one kind of reading fault."""

import json
from pathlib import Path

import pytest

from hf_slu import InputError
from hf_slu.cli import main
from hf_slu.data import (
    DataReader,
    find_similar_labels,
    read_input_batches,
    read_records,
    read_slot_definitions,
)

INPUTS = Path(__file__).parents[1] / "cases" / "inputs"
EXPECTED_FILES = {path.name.partition(".")[0]: path for path in sorted(INPUTS.glob("*.expected.jsonl"))}


def load_expected(name):
    return [json.loads(line) for line in EXPECTED_FILES[name].read_text("utf-8").splitlines()]


@pytest.mark.parametrize("name", sorted(EXPECTED_FILES.keys() - {"clinc-pairs", "word-colon-tag"}))
def test_input_yields_expected_records(name):
    [source] = [path for path in INPUTS.iterdir() if path.stem == name]
    assert list(read_records(source)) == load_expected(name)


def test_clinc_out_of_scope_keys_join_their_splits(read):
    *in_scope, out_of_scope = read_records(INPUTS / "clinc-pairs.json")
    assert (in_scope, out_of_scope["intent"]) == (load_expected("clinc-pairs"), "oos")
    assert [row[1] for row in read(INPUTS / "clinc-pairs.json", "validation")] == ["book_cab", "oos"]
    assert [row[1] for row in read(INPUTS / "clinc-pairs.json", "test")] == ["cancel", "oos"]


@pytest.mark.parametrize(
    "name", ["rasa-shifted-offsets.json", "span-text-disagrees.jsonl", "utf16-offsets.jsonl"]
)
def test_repaired_offsets_are_reported_and_add_no_synonym(name, read, caplog):
    values = {value for _, _, slots in read(INPUTS / name) for _, value in slots}
    assert values in ({"friday", "dosas"}, {"plum cake", "Pune station"}, {"madonna"})
    assert f"slot offsets moved to their stated text ({len(values)}" in caplog.text
    assert read_slot_definitions(INPUTS / name).slot_values == {}


def test_tagged_words_are_not_plain_text(read):
    with pytest.raises(InputError, match="looks structured"):
        read(INPUTS / "word-colon-tag.txt")


def test_open_quote_merges_no_rows(save, read):
    assert [row[0] for row in read(INPUTS / "openquote.tsv")] == [
        '"play jazz',
        "stop it",
        'play the 12"',
        "volume up",
    ]
    with pytest.raises(InputError, match="line 2: an open quote merges 3 rows"):
        read(save("a.csv", (INPUTS / "openquote.tsv").read_text().replace("\t", ",")))


def test_rasa_roles_become_labels(read):
    assert read(INPUTS / "rasa-roles.yml")[0][2] == [("city.from", "Pune"), ("city.to", "Agra")]


def test_rasa_lookup_and_regex_become_slot_definitions():
    definitions = read_slot_definitions(INPUTS / "rasa-lookup-regex.yml")
    vendors = {vendor: vendor for vendor in ("swiggy", "zomato", "big bazaar", "dmart")}
    assert definitions.slot_values == {"vendor_name": vendors}
    assert definitions.slot_patterns == {"account_number": [r"\d{12}"]}


@pytest.mark.parametrize(
    ("name", "intents"),
    [
        ("rasa-license-intent", ["greet", "renew_license", "give_notice"]),
        ("one-file-per-intent", ["blood_test", "book_visit", "cancel"]),
    ],
)
def test_file_name_neither_skips_a_file_nor_makes_a_split(name, intents, read):
    assert DataReader(INPUTS / name).splits == []
    assert [row[1] for row in read(INPUTS / name)] == intents


def test_few_shot_subset_is_reported_as_skipped(read, caplog):
    assert len(read(INPUTS / "few-shot-subsets")) == 4
    assert "skipped 1 file(s): train_1/seq.in" in caplog.text


def test_brackets_in_ordinary_text_are_not_slots(read):
    rows = read(INPUTS / "brackets.csv")
    title = "(I Can't Get No) Satisfaction"
    assert [slot for row in rows for slot in row[2]] == [
        ("artist", "madonna"),
        ("song", "Hello"),
        ("genre", "jazz"),
        ("song", title),
    ]
    assert [row[0] for row in rows] == [
        "[URGENT: call me] about madonna",
        "[Note: see ticket 42] reset my password",
        "play Hello (live version)",
        "see [our docs](https://example.com/help) please",
        "[inaudible] play jazz",
        f"play {title}",
        "wake me at [10:30]",
        "open [https://example.com]",
    ]


def test_text_line_is_not_a_header(read):
    assert [row[0] for row in read(INPUTS / "header-like-line.txt")] == [
        "play jazz",
        "stop the music",
        "message, id",
        "what time is it",
    ]


def test_log_keeps_empty_cell_and_extra_columns():
    [rows] = read_input_batches(INPUTS / "log-with-empty-cell.csv")
    assert [row.record["text"] for row in rows] == ["close my account", "mera balance kitna hai", "", "hello"]
    assert rows[2].extra_columns == {"ts": "2027-01-01T10:02", "session": "abe"}


def test_labels_are_stripped_and_case_variants_grouped(read):
    intents = [row[1] for row in read(INPUTS / "near-duplicate-labels.jsonl")]
    assert (intents, find_similar_labels(intents)) == (["play", "Play", "play"], [["Play", "play"]])


def test_inspect_reports_intent_in_two_domains(capsys):
    assert main(["inspect", str(INPUTS / "scenario-intent.csv")]) == 0
    assert "two or more domains: 1\n    'query: alarm, email'" in capsys.readouterr().out
