"""Seeded property tests: written records round-trip, and a corrupt file raises only `InputError`."""

import json
import random
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hf_slu import InputError
from hf_slu.core.records import to_record
from hf_slu.data import read_records, write_records

SEEDED = settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
SPECIAL_CHARACTERS = "ab0 []():{}\"',;|\\=#-_@\u0958\u200d😀"
NAMES = st.text(SPECIAL_CHARACTERS, min_size=1, max_size=5).map(str.strip).filter(bool)


@st.composite
def generate_record(draw, words):
    text, slots = "", []
    for word, label in draw(st.lists(st.tuples(words, st.none() | NAMES), max_size=4)):
        if label and word.strip():
            slots.append({"label": label, "start": len(text), "end": len(text) + len(word)})
        text += word
    names = {key: draw(st.none() | NAMES) for key in ("id", "domain", "intent")}
    return to_record({"text": text, "slots": slots, **names})


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "tsv"])
@SEEDED
@given(
    st.lists(
        generate_record(st.text(SPECIAL_CHARACTERS + "\t\r\n\0\u2028", min_size=1, max_size=6)),
        min_size=1,
        max_size=3,
    )
)
def test_records_round_trip(tmp_path, suffix, rows):
    write_records(rows, tmp_path / f"a.{suffix}")
    assert list(read_records(tmp_path / f"a.{suffix}")) == rows


@SEEDED
@given(st.lists(generate_record(NAMES), min_size=1, max_size=3))
def test_single_line_records_round_trip_through_conll(tmp_path, rows):
    write_records(rows, tmp_path / "a.conll")
    assert list(read_records(tmp_path / "a.conll")) == rows


SNIPS = {
    "intents": {"a": {"utterances": [{"data": [{"text": "x", "entity": "e", "slot_name": "s"}]}]}},
    "entities": {"e": {"data": [{"value": "x", "synonyms": ["y"]}]}},
}
ROW = {"text": "a b", "intent": "i", "split": "train", "slots": [{"label": "x", "start": 0, "end": 1}]}
SEEDS = {
    "a.jsonl": json.dumps(ROW) + '\n{"utt": "a", "annot_utt": "[x : a]", "split": "train"}\n',
    "a.json": json.dumps(SNIPS),
    "a.csv": 'id,text,intent,slots\n1,"[a](x), [y : b]",i,\n2,a,i,"[[0, 1, ""x""]]"\n',
    "a.conll": "# text = a b\n1\ta\ti\tB-x\n2\tb\ti\tO\n\n1\tc\ti\tO\n",
    "a.yml": 'nlu:\n- intent: i\n  examples: |\n    - [a]{"entity": "x"}\n'
    "- synonym: s\n  examples:\n  - text: b\n",
    "a.txt": "1\tIN:A\t0:2:SL:X\té b\td\ten_XX\t[IN:A [SL:X [IN:B é ] ] ]\t{}\n",
}


@pytest.mark.parametrize("name", SEEDS)
def test_corrupt_bytes_yield_valid_records_or_input_error(name, save):
    rng, original = random.Random(0), SEEDS[name].encode()
    for _ in range(200):
        content = bytearray(original)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content[at : at + rng.randint(0, 4)] = rng.choices(original + b"\xff\0\r*&!", k=rng.randint(0, 2))
        with suppress(InputError):
            assert all(to_record(record) == record for record in read_records(save(name, bytes(content))))
