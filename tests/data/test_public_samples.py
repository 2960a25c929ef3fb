"""Rows and slots of the public samples, against counts that patterns take from the raw files."""

import json
import re
import zipfile

import pytest

from hf_slu.data import DataReader, DroppedFieldReport

MASSIVE = (r'"annot_utt"', r"\[\w+ : ")
# Source, its files, a pattern that occurs once a row, and one that occurs once a slot.
SAMPLES = [
    *(
        (f"massive/1.1/data/{locale}.jsonl", None, *MASSIVE)
        for locale in ("en-US", "es-ES", "fr-FR", "hi-IN", "ja-JP", "ta-IN")
    ),
    ("formats/massive_de-DE_raw_50.jsonl", None, *MASSIVE),
    ("snips", "snips/*/seq.out", r"\n", r"\bB-"),
    ("xsid", "xsid/*.conll", r"# intent = ", r"\tB-"),
    ("hinglish_top", "hinglish_top/*.jsonl", r'"intent"', r'"label"'),
    ("formats/mtop_en_test_1000.txt", None, r"\tIN:", r"\d:SL:"),
    ("formats/snips", "formats/snips/*.json", r'\{\s*"data"', r'"slot_name"'),
    ("formats/rasa", "formats/rasa/nlu.yml", r"\n    - (?=[\s\S]*\n- synonym: credit\n)", r"\][({]"),
    ("formats/clu", "formats/clu/*.json", r'"text":', r'"offset":'),
    ("clinc150", "clinc150/*.json", r'\[\s*"', r"(?!)"),
]


@pytest.mark.parametrize(("source", "files", "row", "slot"), SAMPLES, ids=[sample[0] for sample in SAMPLES])
def test_row_and_slot_counts_match_raw_files(source, files, row, slot, real_data):
    raw = "".join(path.read_text("utf-8") for path in real_data.glob(files or source))
    records = list(DataReader(real_data / source).iterate_split(None, DroppedFieldReport(), labelled=True))
    assert len(records) == len(re.findall(row, raw))
    assert sum(len(record["slots"]) for record in records) == len(re.findall(slot, raw))


@pytest.mark.parametrize(
    ("source", "sizes"),
    [("clinc150", [15100, 3100, 5500]), ("banking77", [10003, 3080]), ("hint3", [600, 991])],
)
def test_published_split_sizes(source, sizes, real_data):
    reader = DataReader(real_data / source)
    assert [sum(1 for _ in reader.read_split(split, labelled=True)) for split in reader.splits] == sizes


def test_dialogflow_counts_match_raw_files(real_data, read):
    with zipfile.ZipFile(real_data / "formats/dialogflow/barista_432.zip") as archive:
        raw = b"".join(archive.read(name) for name in archive.namelist() if "_usersays_" in name)
    rows = read(real_data / "formats/dialogflow")
    assert (len(rows), sum(len(row[2]) for row in rows)) == (raw.count(b'"data"'), raw.count(b'"alias"'))


def test_luis_list_matches_agree_with_its_patterns(real_data, read):
    """The export labels no slots, but it has one pattern per utterance, which names the entities."""
    path = real_data / "formats/luis/barista.json"
    patterns = [item["pattern"] for item in json.loads(path.read_bytes())["patterns"]]
    expected = sorted(re.findall(r"\{(\w+)", pattern) for pattern in patterns)
    assert sorted([label for label, _ in slots] for _, _, slots in read(path)) == expected


@pytest.mark.parametrize(
    ("source", "rows"),
    [("massive:ja-JP", [11514, 2033, 2974]), ("snips", [13084, 700, 700]), ("xsid:en", [300, 500])],
)
def test_corpus_split_sizes(source, rows, real_data):
    reader = DataReader(source)
    assert [sum(1 for _ in reader.read_split(split)) for split in reader.splits] == rows
