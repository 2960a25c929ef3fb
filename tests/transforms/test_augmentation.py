import pickle

import pytest

from hf_slu.transforms.slot_swap import SlotSwap
from hf_slu.transforms.surface import add_closing_mark, write_digits


def test_slot_swap_samples_by_label_locale_and_intent(parse_markup, sample_outputs):
    records = [
        parse_markup("[city:pune] [date:today]", intent="weather"),
        parse_markup("[city:new delhi]", intent="weather"),
        parse_markup("[city:goa]", intent="travel"),
        parse_markup("[city:दिल्ली]", intent="weather", locale="hi"),
    ]
    markup = "in [city:pune] [date:today] [other:x]"
    delhi, goa = markup.replace("pune", "new delhi"), markup.replace("pune", "goa")
    assert sample_outputs(SlotSwap(records, same_intent_rate=1), markup, intent="weather") == {delhi}
    assert sample_outputs(SlotSwap(records), markup, intent="weather") == {delhi, goa}
    assert sample_outputs(SlotSwap(records, rate=0), markup, intent="weather") == {markup}


def test_slot_swap_keeps_bounded_sample_of_entire_stream(parse_markup, sample_outputs):
    swap = SlotSwap((parse_markup(f"[n:{number}]") for number in range(5000)), max_values=20)
    assert len(pickle.dumps(swap)) < 1000
    assert max(int(text[3:-1]) for text in sample_outputs(swap, "[n:0]")) > 2500


@pytest.mark.parametrize(
    ("markup", "expected_subset"),
    [
        ("play [a:blue train]", {"play [a:blue train].", "play, [a:blue train]?", 'play "[a:blue train]".'}),
        ("मौसम [a:वाराणसी]", {"मौसम [a:वाराणसी]।", "मौसम [a:वाराणसी]?"}),
        ("[a:明日]の天気", {"[a:明日]の天気。"}),
    ],
)
def test_add_closing_mark_uses_script_punctuation(markup, expected_subset, sample_outputs):
    assert expected_subset <= sample_outputs(add_closing_mark, markup)


def test_add_closing_mark_keeps_existing_punctuation(sample_outputs):
    assert sample_outputs(add_closing_mark, "stop!") == {"stop!"}


@pytest.mark.parametrize(
    ("locale", "markup", "expected"),
    [
        (None, "on may [d:twenty third]", "on may [d:23rd]"),
        (None, "Twenty-One pilots", "21 pilots"),
        (None, "two thousand three hundred and five rupees", "2305 rupees"),
        (None, "hits of nineteen eighty four", "hits of 1984"),
        (None, "[a:twenty] [b:three]", "[a:20] [b:3]"),
        (None, "seven, thirty", "7, 30"),
        (None, "this one for [n:one]", "this one for [n:1]"),
        (None, "someone is tense", "someone is tense"),
        ("hi-IN", "[t:सात बजे] या [t:पांच बजे] जगा दो", "[t:7 बजे] या [t:5 बजे] जगा दो"),
        ("hi-IN", "[t:दो घंटे पहले]", "[t:2 घंटे पहले]"),
        ("es_ES", "treinta y cinco euros", "35 euros"),
        ("ja-JP", "一緒に[t:七時三十分]", "一緒に[t:7時30分]"),
        ("tlh", "seven", "seven"),
    ],
)
def test_write_digits_converts_number_words(locale, markup, expected, sample_outputs):
    assert sample_outputs(write_digits, markup, locale=locale) == {expected}


def test_write_digits_formats_clock_times(sample_outputs):
    assert {"[t:7:30 am]", "[t:7:30 a.m.]", "[t:7.30am]"} <= sample_outputs(
        write_digits, "[t:seven thirty am]"
    )
    assert "[t:6:05 pm]" in sample_outputs(write_digits, "[t:six oh five p. m.]")
