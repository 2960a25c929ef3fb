import re

import pytest

from hf_slu.core.records import make_slot
from hf_slu.reporting.slot_errors import classify_slot_errors


def parse_record(annotated_text):
    text, slots = "", []
    for plain, label, value in re.findall(r"([^\[]*)(?:\[(\w+) ([^\]]+)\])?", annotated_text):
        text += plain + value
        if label:
            slots.append(make_slot(text, label, len(text) - len(value), len(text)))
    return {"text": text, "slots": slots}


@pytest.mark.parametrize(
    ("reference", "prediction", "match", "kinds"),
    [
        ("play [artist the doors]", "play the [artist doors]", "value", ["boundary"]),
        ("play [artist the doors]", "play the [title doors]", "value", ["label"]),
        ("play [artist the doors]", "play [title the] [artist doors]", "value", ["boundary", "spurious"]),
        ("call [name mum] now", "call mum [name now]", "value", ["missed", "spurious"]),
        ("[number 5] times 5", "5 times [number 5]", "value", []),
        ("[number 5] times 5", "5 times [number 5]", "span", ["missed", "spurious"]),
        ("play [artist madonna]", "oh play [artist my donna]", "value", ["misheard"]),
        ("play [artist madonna]", "please do play [title madonna]", "value", ["label"]),
    ],
)
def test_classify_slot_errors_returns_kinds(reference, prediction, match, kinds):
    assert [
        error.kind for error in classify_slot_errors(parse_record(reference), parse_record(prediction), match)
    ] == kinds
