"""Matching of slot value lists."""

import pickle
import random

import pytest

from hf_slu.core.errors import InputError
from hf_slu.core.segmentation import split_words
from hf_slu.values.lists import SlotValueIndex, get_index


def find_canonical_values(values, text, token_count=2):
    """Return the canonical value of each match, by its text."""
    index = values if isinstance(values, SlotValueIndex) else SlotValueIndex({"label": values})
    spans = split_words(text)
    matches = index.find_matches(text, spans, [token_count] * len(spans))
    return {text[spans[match.first][0] : spans[match.last][1]]: match.canonical for match in matches}


@pytest.mark.parametrize(
    ("value", "surface_form"),
    [
        ("Rahul", "RAHUL"),
        ("Rahul", "rahl"),
        ("Rahul", "raahul"),
        ("Rahul", "rahol"),
        ("Rahul", "arhul"),
        ("José", "jose"),
        ("Jay-Z", "jay z"),
        ("Anne Marie", "annemarie"),
        ("wifi", "wi fi"),
        ("Room 12", "room १२"),
        ("Rahul Sharma", "राहुल sharmaa"),
        ("राहुल", "रहुल"),
        ("東京タワー", "東京タワー"),
    ],
)
def test_find_matches_accepts_variant(value, surface_form):
    assert find_canonical_values([value], f"call {surface_form} now") == {surface_form: value}


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("Rahul", "rohol"),
        ("Rahul", "rahulnagar"),
        ("Tim", "tom"),
        ("Room 1234", "room 1235"),
        ("15", "1.5"),
        ("Rahul Sharma", "rahol sharme"),
        ("", "?"),
    ],
)
def test_find_matches_rejects_different_value(value, text):
    assert find_canonical_values([value], text) == {}


def test_find_matches_does_not_read_vocabulary_word_as_typo():
    assert find_canonical_values(["Mary", "Mary Smith"], "mark smith", token_count=1) == {
        "mark smith": "Mary Smith"
    }


@pytest.mark.parametrize(
    ("values", "text", "expected"),
    [
        (["Rahil", "Rahul"], "rahul", "Rahul"),
        (["Rahil", "Rahul"], "rahol", None),
        (["Raja", "Raj"], "राज", "Raj"),
        (["us", "US"], "US", "US"),
        ({"New York": ["nyc"], "Pune": None}, "NYC", "New York"),
    ],
)
def test_find_matches_selects_unique_nearest_value(values, text, expected):
    assert find_canonical_values(values, text) == {text: expected}


def test_typo_lookup_equals_brute_force():
    rng, alphabet = random.Random(0), "abc"
    for _ in range(200):
        value, text = ("".join(rng.choices(alphabet, k=rng.randint(4, 5))) for _ in range(2))
        splits = [(value[:index], value[index:]) for index in range(len(value) + 1)]
        edits = {
            left + letter + right[skip:]
            for left, right in splits
            for letter in [*alphabet, ""]
            for skip in (0, 1)
        }
        edits |= {left + right[1::-1] + right[2:] for left, right in splits}
        assert bool(find_canonical_values([value], text)) == (text in edits)


@pytest.mark.parametrize(
    "slot_values",
    [
        ["Asha"],
        {"label": "Asha"},
        {"label": None},
        {"label": [1]},
        {"label": ["\ud800"]},
        {"label": {"Asha": "ash"}},
    ],
)
def test_get_index_rejects_malformed_lists(slot_values):
    with pytest.raises(InputError, match="`slot_values`"):
        get_index(slot_values)


def test_get_index_reuses_index_until_list_changes():
    names, synonyms = ["Asha", "Ravi"], ["nyc"]
    slot_values = {"contact": names, "city": {"New York": synonyms}}
    index = get_index(slot_values)
    assert get_index(slot_values) is get_index(index) is index
    names[1] = "Meera"
    assert find_canonical_values(get_index(slot_values), "ravi meera") == {"meera": "Meera"}
    synonyms[0] = "gotham"
    assert find_canonical_values(get_index(slot_values), "nyc gotham") == {"gotham": "New York"}
    assert find_canonical_values(index, "ravi meera") == {"ravi": "Ravi"}


def test_get_index_accepts_iterator():
    assert find_canonical_values(get_index({"label": iter(["Asha"])}), "asha") == {"asha": "Asha"}


def test_index_is_picklable():
    index = pickle.loads(pickle.dumps(SlotValueIndex({"label": {"New York": ["gotham"]}})))
    assert find_canonical_values(index, "gothem") == {"gothem": "New York"}
