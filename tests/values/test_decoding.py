import pytest

from hf_slu.data.entities import SLOT_TYPES
from hf_slu.values.decoding import resolve_typed_slots


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["amount-of-money", "number"], [("number", 3), ("amount-of-money", 500)]),
        (["number", "money"], [("number", 3), ("money", 500)]),
        (["amount-of-money"], [("amount-of-money", 3), ("amount-of-money", 500)]),
    ],
)
@pytest.mark.parametrize("text", ["buy 3 tickets for $500", "तीन टिकट पांच सौ रुपये में"])
def test_currency_separates_money_from_number(text, labels, expected):
    slots = []
    resolve_typed_slots(slots, text, dict.fromkeys(labels, "number"), labels, None, None)
    assert [(slot["label"], slot["canonical"]) for slot in slots] == expected


@pytest.mark.parametrize("labels", [["ordinal"], ["ordinal", "number"], ["number", "ordinal"]])
@pytest.mark.parametrize(
    ("text", "ordinals"),
    [
        ("5 tickets for the third one", [3]),
        ("5 tickets in the 3rd row", [3]),
        ("5 tickets in the twenty first row", [21]),
        ("तीसरा वाला और 5 टिकट", [3]),
        ("5 tickets on May 3rd", []),
        ("5 tickets and a 30 second timer", []),
        ("जाने से पहले 5 टिकट", []),
    ],
)
def test_ordinal_label_gets_only_ordinals(text, ordinals, labels):
    slots, slot_types = [], {label: SLOT_TYPES[f"duckling/{label}"] for label in labels}
    resolve_typed_slots(slots, text, slot_types, labels, None, None)
    assert [slot["canonical"] for slot in slots if slot["label"] == "ordinal"] == ordinals
    assert any(slot["canonical"] == 5 for slot in slots) == ("number" in labels)


def test_tagged_ordinal_is_resolved():
    slots = [{"label": "row", "start": 4, "end": 9, "canonical": None}]
    resolve_typed_slots(slots, "the third row", {"row": "ordinal"}, [], None, None)
    assert slots[0]["canonical"] == 3
