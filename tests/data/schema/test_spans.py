import json

import pytest

from hf_slu import InputError
from hf_slu.core.records import to_record
from hf_slu.data import read_records, read_slot_definitions

TEXT = "🎵 né à Pune, not Pune East"


@pytest.mark.parametrize(
    "span",
    [
        [7, 11, "city"],
        [6, 11, "city"],
        [7.0, 11.0, "city"],
        {"id": 3, "label": "city", "start_offset": 7, "end_offset": 11},
        {"entity": "city", "startPos": 8, "endPos": 11},
        {"category": "city", "offset": 8, "length": 4},
        {"labels": ["city"], "start": 8, "end": 12, "text": "Pune"},
        {"label": "city", "start": 12, "end": 16, "text": "Pune"},
        {"label": "city", "start": 7, "end": 10, "value": "Pune"},
        {"entity": "city", "start": 7, "end": 10, "value": "Pune"},
        {"entity": "city", "start": 9, "end": 13, "value": "Pune"},
        {"entity": "trip", "start": 0, "end": 11, "children": [[7, 11, "city"]]},
    ],
    ids=str,
)
def test_every_offset_convention_yields_the_same_slot(span, save):
    [record] = read_records(save("a.jsonl", json.dumps({"text": TEXT, "entities": [span]})))
    assert record["slots"] == [{"label": "city", "start": 7, "end": 11, "value": "Pune"}]


@pytest.mark.parametrize(
    ("span", "message"),
    [
        (
            {"label": "city", "start": 7, "end": 11, "text": "Agra"},
            "states the text 'Agra', but spans 'Pune'",
        ),
        ({"entity": "city", "start": 8, "end": 12, "value": "Poona"}, "states the text 'Poona'"),
        ([6, 7, "city"], "holds no text"),
        ([7, 99, "city"], "in a text of 26 characters"),
    ],
)
def test_unrepairable_span_raises(span, message, save, read):
    with pytest.raises(InputError, match=message):
        read(save("a.jsonl", json.dumps({"text": TEXT, "entities": [span]})))


def test_synonym_is_not_taken_for_shifted_offsets(save, read):
    entities = [{"entity": "account", "start": 3, "end": 14, "value": "credit"}]
    path = save("a.json", json.dumps([{"text": "my credit card", "entities": entities}]))
    assert read(path)[0][2] == [("account", "credit card")]
    assert read_slot_definitions(path).slot_values == {
        "account": {"credit card": "credit", "credit": "credit"}
    }


def test_to_record_strips_spans_and_labels():
    record = to_record(
        {"text": "to Pune now", "intent": " go", "slots": [{"label": "city ", "start": 2, "end": 8}]}
    )
    assert (record["intent"], record["slots"]) == (
        "go",
        [{"label": "city", "start": 3, "end": 7, "value": "Pune"}],
    )
