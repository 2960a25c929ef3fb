"""`resolve_value`: one expression at a time."""

import json
import math
import random
import time
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from unicode_rbnf import RbnfEngine

import hf_slu
from hf_slu.core.errors import InputError
from hf_slu.values.resolution import SLOT_TYPES, find_values, resolve_value
from hf_slu.values.vocabulary import TABLES, load_vocabulary

FRIDAY_MORNING = datetime(2027, 1, 8, 10)

EXPECTED_VALUES = {
    "number": {
        "twenty-one": 21,
        "twenty fifth": 25,
        "3rd": 3,
        "a million and a half": 1_500_000,
        "a hundred and three quarters": 100.75,
        "two hundred point zero three": 200.03,
        "minus 1½": -1.5,
        "1 234 567": 1_234_567,
        "$1,200.50": 1200.5,
        "5 dollars and 50 cents": 5.5,
        "2.5k": 2500,
        "$5m": 5_000_000,
        "5M": 5_000_000,
        "डेढ़": 1.5,
        "ढाई हज़ार": 2500,
        "सवा लाख": 125_000,
        "पौने दो करोड़": 17_500_000,
        "साढ़े तीन सौ रुपये": 350,
        "१२,३४,५६७": 1_234_567,
        "सातवाँ": 7,
        "पांच बटा आठ": 0.625,
        "dhai lakh": 250_000,
        "paanch sau rupaye": 500,
        "रु.500": 500,
        "₹.500": 500,
        "$.50": 0.5,
        "two lakhs fifty thousand": 250_000,
        "a third": 1 / 3,
        "saadhe saath hazaar": 7500,
    },
    "duration": {
        "another ten minutes": 600,
        "another business day": 86400,
        "an hour and a half": 5400,
        "three quarters of an hour": 2700,
        "1h30m": 5400,
        "for 2 days and 3 hours": 183_600,
        "a month": 30 * 86400,
        "all year": 365 * 86400,
        "0.5 seconds": 0.5,
        "सवा घंटा": 4500,
        "पौने दो घण्टे": 6300,
        "दिन भर": 86400,
        "aadha ghanta": 1800,
        "adha ghanta": 1800,
        "1.25 hours": 4500,
    },
    "time": {
        "seven": "07:00:00",
        "seven oh five p. m.": "19:05:00",
        "12 am": "00:00:00",
        "quarter to midnight": "23:45:00",
        "twenty past eight in the evening": "20:20:00",
        "5:30 tonight": "17:30:00",
        "340pm": "15:40:00",
        "7 : 30 pm": "19:30:00",
        "9 o ' clock": "09:00:00",
        "730": "07:30:00",
        "noon": "12:00:00",
        "in twenty minutes": "10:20:00",
        "साढ़े सात बजे": "07:30:00",
        "दोपहर डेढ़ बजे": "13:30:00",
        "पौने एक बजे": "12:45:00",
        "सुबह पौने बारह बजे": "11:45:00",
        "रात ढाई बजे": "02:30:00",
        "आठ बजने में दस मिनट": "07:50:00",
        "आठ बजे के बीस मिनट बाद": "08:20:00",
        "shaam ko sawa 8 baje": "20:15:00",
        "saath baje": "07:00:00",
        "aath bajkar saath minute": "08:07:00",
        "3:30": "03:30:00",
        "ढाई बजे": "02:30:00",
        "03:30": "03:30:00",
        "subah 4 baje": "04:00:00",
        "sawa saath baje": "07:15:00",
        "half seven": "07:30:00",
        "nine ten pm": "21:10:00",
        "सात दस बजे": "07:10:00",
        "10.11 baje": "10:11:00",
    },
    "date": {
        "in two fridays": "2027-01-22",
        "two mondays ago": "2026-12-28",
        "दो शुक्रवार पहले": "2026-12-25",
        "monday before last": "2026-12-21",
        "last christmas": "2026-12-25",
        "same day next month": "2027-02-08",
        "मार्च के दूसरे दिन": "2027-03-02",
        "the day after tomorrow": "2027-01-10",
        "monday": "2027-01-11",
        "friday": "2027-01-15",
        "this friday": "2027-01-08",
        "next saturday": "2027-01-16",
        "coming saturday": "2027-01-09",
        "january 8": "2027-01-08",
        "january 7": "2028-01-07",
        "february 29": "2028-02-29",
        "the 5th": "2027-02-05",
        "twenty second of march twenty seventeen": "2017-03-22",
        "last friday of the month": "2027-01-29",
        "end of february": "2027-02-28",
        "a week from tuesday": "2027-01-19",
        "1 month and 2 days ago": "2026-12-06",
        "05/05/71": "1971-05-05",
        "कल": "2027-01-09",
        "बीता हुआ कल": "2027-01-07",
        "जुलाई का पहला शुक्रवार": "2027-07-02",
        "अगले महीने की 20 तारीख": "2027-02-20",
        "आज से तीन दिन बाद": "2027-01-11",
        "saath tareekh": "2027-02-07",
        "the friday after march 5": "2027-03-12",
        "the friday before christmas": "2027-12-24",
        "the second monday after march 5": "2027-03-15",
        "5 मार्च से पहले वाले सोमवार": "2027-03-01",
        "the monday after next": "2027-01-18",
        "the following monday": "2027-01-11",
        "agle somwar": "2027-01-11",
        "next to next monday": "2027-01-18",
        "पिछले से पिछले सोमवार": "2026-12-21",
    },
    "datetime": {
        "tonight at midnight": "2027-01-09T00:00:00",
        "this time last year": "2026-01-08T10:00:00",
        "अगले हफ्ते इसी समय": "2027-01-15T10:00:00",
        "ten to twelve at night": "2027-01-08T23:50:00",
        "now": "2027-01-08T10:00:00",
        "at seven": "2027-01-08T19:00:00",
        "9 am": "2027-01-09T09:00:00",
        "tomorrow": "2027-01-09T00:00:00",
        "for tomorrow for 10 am": "2027-01-09T10:00:00",
        "tomorrow at 3": "2027-01-09T15:00:00",
        "tomorrow at 7": "2027-01-09T07:00:00",
        "friday at 9 am": "2027-01-15T09:00:00",
        "friday at 5 pm": "2027-01-08T17:00:00",
        "tonight at 2": "2027-01-09T02:00:00",
        "in 2 days at 5pm": "2027-01-10T17:00:00",
        "2 hours before 5pm tomorrow": "2027-01-09T15:00:00",
        "2016-12-16T12:23:59": "2016-12-16T12:23:59",
        "कल सुबह सात बजे": "2027-01-09T07:00:00",
        "आधे घंटे में": "2027-01-08T10:30:00",
        "kal subah saat baje": "2027-01-09T07:00:00",
        "bees minute baad": "2027-01-08T10:20:00",
        "friday 22": "2027-01-22T00:00:00",
        "monday 9": "2027-01-11T09:00:00",
    },
}
UNRESOLVED_TEXTS = {
    "number": [
        "",
        "many",
        "two fifty",
        "500 g",
        "5 m",
        "1/0",
        "1e999999999",
        "9" * 5000,
        "one two three",
        "thousands",
        "a second",
        "saath",
        "ek sau saath",
    ],
    "ordinal": ["", "many", "1/0", "saathvan"],
    "duration": [
        "a few minutes",
        "five",
        "3 days 2 weeks",
        "पूरी रात",
        "1.30 ghante",
        "saath din",
        "sath minute",
    ],
    "time": [
        "morning",
        "25:00",
        "7 am in the evening",
        "3 to 5 pm",
        "10 to 11",
        "two hours",
        "ten to twelve pm",
        "दस ग्यारह बजे",
        "subah 8 10 baje",
    ],
    "date": [
        "february 30",
        "next week",
        "march",
        "every friday",
        "monday 8 january 2027",
        "in 2 business days",
        "दूसरे दिन",
        "next to next christmas",
        "a couple of months",
        "the last day",
        "the friday after",
    ],
    "datetime": [
        "tomorrow morning",
        "an hour before",
        "3 pm EST",
        "in 99999999 years",
        "after 5 pm",
        "in 5",
        "दो ढाई बजे",
        "चार साढ़े चार बजे",
        "5 5:30 baje",
    ],
}


@pytest.mark.parametrize(
    ("slot_type", "text", "expected"),
    [(slot_type, *case) for slot_type, cases in EXPECTED_VALUES.items() for case in cases.items()],
)
def test_resolve_value_returns_expected_value(slot_type, text, expected):
    for language in (None, "hi-IN"):
        actual = resolve_value(text, slot_type, language, FRIDAY_MORNING)
        assert (actual, type(actual)) == (expected, type(expected))


@pytest.mark.parametrize("slot_type", SLOT_TYPES)
def test_resolve_value_returns_none_for_vague_or_invalid_text(slot_type):
    values = {
        text: resolve_value(text, slot_type, None, FRIDAY_MORNING) for text in UNRESOLVED_TEXTS[slot_type]
    }
    assert values == dict.fromkeys(values)


@pytest.mark.parametrize("language", ["en", "hi"])
def test_resolve_value_inverts_cldr_number_words(language):
    engine, generator = RbnfEngine.for_language(language), random.Random(0)
    for number in [
        *range(130),
        *(generator.randrange(10**digits) for digits in range(3, 13) for _ in range(10)),
    ]:
        assert resolve_value(engine.format_number(number).text, "number", language) == number


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", "2027-03-07"),
        ("en_US", "2027-03-07"),
        ("en-GB", "2027-07-03"),
        ("hi-Latn", "2027-07-03"),
        (None, None),
    ],
)
def test_resolve_value_orders_numeric_dates_by_locale(language, expected):
    assert resolve_value("3/7/2027", "date", language) == expected


def test_resolve_value_reads_a_numeric_date_before_an_hour():
    assert resolve_value("1/2 5pm", "datetime", "en-IN", FRIDAY_MORNING) == "2027-02-01T17:00:00"


def test_resolve_value_reads_only_unambiguous_digits_without_a_table():
    assert resolve_value("15:30", "time", "fr") == "15:30:00"
    assert resolve_value("25/12/2027", "date", "fr") == "2027-12-25"
    assert resolve_value("௪௨", "number", "ta") == 42
    assert [resolve_value(text, "number", "de") for text in ("1.234", "1,234", "1,5", "seven")] == [None] * 4


def test_resolve_value_reads_no_hindi_for_english():
    assert resolve_value("do", "number", "en") is None


def test_resolve_value_keeps_the_time_zone_across_daylight_saving():
    reference_time = datetime(2027, 3, 13, 12, tzinfo=ZoneInfo("America/New_York"))
    assert resolve_value("in 24 hours", "datetime", "en", reference_time) == "2027-03-14T13:00:00-04:00"
    assert resolve_value("in a day", "datetime", "en", reference_time) == "2027-03-14T12:00:00-04:00"
    assert resolve_value("tomorrow 2:30 am", "datetime", "en", reference_time) == "2027-03-14T03:30:00-04:00"
    assert resolve_value("कल 7 बजे", "datetime", "hi", "2027-01-08T10:00+05:30") == "2027-01-09T07:00:00+05:30"


def test_resolve_value_keeps_tonight_after_midnight():
    assert (
        resolve_value("tonight at 2", "datetime", "en", datetime(2027, 1, 9, 0, 30)) == "2027-01-09T02:00:00"
    )


def test_resolve_value_keeps_the_next_occurrence_of_an_early_hour():
    assert resolve_value("at 3", "datetime", "en", datetime(2027, 1, 9, 1)) == "2027-01-09T03:00:00"


def test_resolve_value_is_public_and_defaults_to_the_current_time():
    earliest = datetime.now().replace(microsecond=0)
    assert earliest <= datetime.fromisoformat(hf_slu.resolve_value("now", "datetime")) <= datetime.now()


@pytest.mark.parametrize(
    ("arguments", "parameter"),
    [
        ((5, "number"), "text"),
        (("5", "money"), "slot_type"),
        (("5", "date", 1), "language"),
        (("5", "date", "en", "soon"), "reference_time"),
    ],
)
def test_resolve_value_raises_on_invalid_argument(arguments, parameter):
    with pytest.raises(InputError, match=f"`{parameter}`"):
        resolve_value(*arguments)


def test_cardinal_surface_forms_do_not_collide():
    phrases = load_vocabulary("hi").phrases
    for table in TABLES.values():
        for number, surface_forms in table["cardinal"].items():
            expected = None if surface_forms == "saath" else number
            assert {resolve_value(text, "number") for text in surface_forms.split("|")} == {expected}
    assert {phrases[word]["cardinal"] for word in ("pachees", "pachis", "pachchis")} == {25}


def test_random_word_sequences_give_json_values():
    generator = random.Random(0)
    phrases = sorted(load_vocabulary(None).phrases) + ["0", "12", "7:30", "2/29", "1e99", "9999-12-31"] * 100
    for _ in range(1000):
        text, slot_type = " ".join(generator.choices(phrases, k=3)), generator.choice(SLOT_TYPES)
        json.dumps([resolve_value(text, slot_type), find_values(text, slot_type)], allow_nan=False)


@pytest.mark.parametrize("phrase", ["1 ", "5 past ", "half hundred ", "one point one ", "at 5 "])
def test_find_values_is_fast_on_repetitive_text(phrase):
    start_time = time.process_time()
    find_values(phrase * (10_000 // len(phrase)), "number")
    assert time.process_time() - start_time < 3


def test_resolve_value_meets_accuracy_targets(real_data):
    counts = {"en": Counter(), "hi": Counter()}
    for line in (real_data / "values" / "cases.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        actual = resolve_value(case["text"], case["type"], case["language"], case["reference_time"])
        is_right = (
            math.isclose(actual, case["value"])
            if isinstance(actual, int | float)
            else actual == case["value"]
        )
        counts[case["language"]]["right" if is_right else "null" if actual is None else "wrong"] += 1
    for count in counts.values():
        assert count["right"] >= 0.85 * count.total()
        assert count["wrong"] <= 0.04 * count.total()
