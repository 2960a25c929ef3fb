import json
import random
from collections import Counter
from pathlib import Path

import pytest

from hf_slu.scoring import ScoringError, normalize_text, score

WORKED_CASES = list(
    map(json.loads, (Path(__file__).parents[0] / "cases/metric.jsonl").read_bytes().splitlines())
)
JAZZ = {"text": "play jazz", "intent": "play", "slots": [{"label": "genre", "start": 5, "end": 9}]}


def sample_tags(rng, length):
    tags = []
    for _ in range(length):
        continuations = [f"I-{tags[-1][2:]}"] * 2 if tags and tags[-1] != "O" else []
        tags.append(rng.choice(["O", "O", "B-a", "B-b", "B-c", *continuations]))
    return tags


def build_record(words, tags):
    """Return a record of one-letter words."""
    slots = []
    for index, tag in enumerate(tags):
        if tag.startswith("B-"):
            slots.append({"label": tag[2:], "start": 2 * index})
        if tag != "O":
            slots[-1]["end"] = 2 * index + 1
    return {"text": " ".join(words), "intent": "x", "slots": slots}


@pytest.fixture
def corpus():
    rng = random.Random(0)
    texts = [rng.choices("xy", k=rng.randint(1, 8)) for _ in range(500)]
    tags = [[sample_tags(rng, len(words)) for words in texts] for _ in range(2)]
    return tags, [list(map(build_record, texts, side, strict=True)) for side in tags]


@pytest.mark.parametrize("worked_case", WORKED_CASES, ids=lambda case: case["name"])
def test_score_returns_worked_values(worked_case):
    scores = score(worked_case["references"], worked_case["predictions"])
    assert {key: scores[key] for key in worked_case["expected"]} == pytest.approx(worked_case["expected"])


def test_span_scores_match_seqeval(corpus):
    from seqeval.metrics import f1_score, precision_score, recall_score

    tags, records = corpus
    scores = score(*records, match="span")
    assert scores["slot_f1"] == pytest.approx(f1_score(*tags))
    assert scores["slot_precision"] == pytest.approx(precision_score(*tags))
    assert scores["slot_recall"] == pytest.approx(recall_score(*tags))
    assert scores["slot_f1"] < score(*records)["slot_f1"]


def test_slot_error_rate_follows_its_definition(corpus):
    _, (references, predictions) = corpus
    errors = 0
    for pair in zip(references, predictions, strict=True):
        expected, predicted = (
            Counter((s["label"], row["text"][s["start"] : s["end"]]) for s in row["slots"]) for row in pair
        )
        deleted, inserted = (
            Counter(label for label, _ in difference.elements())
            for difference in (expected - predicted, predicted - expected)
        )
        errors += (deleted | inserted).total()
    slots = sum(len(row["slots"]) for row in references)
    assert score(references, predictions)["ser"] == pytest.approx(errors / slots)


def test_score_returns_null_for_zero_denominators():
    keys = "semer ser irer icer dcer intent_accuracy slot_precision slot_recall slot_f1 exact_match"
    assert score([], []) == dict.fromkeys(keys.split())


def test_null_intent_is_wrong_and_its_slots_are_scored():
    scores = score([JAZZ], [{**JAZZ, "intent": None}])
    assert (scores["icer"], scores["slot_f1"], scores["exact_match"]) == (1, 1, 0)


def test_domains_count_only_where_the_reference_has_one():
    references = [JAZZ, {**JAZZ, "domain": "music"}, {**JAZZ, "domain": "music"}]
    scores = score(references, [{**JAZZ, "domain": "music"}, {**JAZZ, "domain": "music"}, JAZZ])
    assert (scores["dcer"], scores["irer"]) == (1 / 2, 1 / 3)


@pytest.mark.parametrize(("references", "predictions"), [(3, 1), (0, 2)])
def test_score_rejects_unequal_lengths(references, predictions):
    with pytest.raises(ScoringError, match=f"{references} references but {predictions} predictions"):
        score(iter([JAZZ] * references), iter([JAZZ] * predictions))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("play", "prediction 2"),
        (None, "prediction 2 must be a record"),
        ({"label": "play"}, 'prediction 2 lacks "intent"'),
        ({**JAZZ, "slots": ["O", "B-genre"]}, "prediction 2 must be a record"),
        ({**JAZZ, "slots": [{"start": 5, "end": 9}]}, 'prediction 2 lacks "label"'),
        ({**JAZZ, "text": "play"}, "prediction 2: a slot ends at 9"),
        ({**JAZZ, "slots": [{"label": "genre", "start": 5, "end": 5}]}, "prediction 2: a slot spans 5 to 5"),
    ],
)
def test_score_reports_malformed_row_number(row, message):
    with pytest.raises(ScoringError, match=message):
        score([JAZZ, JAZZ], [JAZZ, row])


def test_score_rejects_unknown_match():
    with pytest.raises(ScoringError, match="'token'"):
        score([], [], match="token")


@pytest.mark.parametrize(
    ("value", "other", "is_equal"),
    [
        ("madonna", "Madonna", True),
        ("ＡＢＣ ﬁve", "abc five", True),
        ("ΟΔΟΣ", "οδος", True),
        ("७ बजे", "7 बजे", True),
        ("ma\u00addonna", "madonna", True),
        ("the\u200bdoors", "the doors", True),
        ("si", "sí", False),
        ("कल", "काल", False),
    ],
)
def test_value_match_folds_case_and_unicode_form(value, other, is_equal):
    reference, prediction = ({"intent": "x", "slots": [{"label": "a", "value": v}]} for v in (value, other))
    assert score([reference], [prediction])["exact_match"] == is_equal


def test_normalize_text_ignores_what_the_tokenizer_folds(hard_texts):
    from tokenizers import Tokenizer, models

    from hf_slu.core.text_encoding import add_word_pre_tokenizer

    normalizer = add_word_pre_tokenizer(Tokenizer(models.BPE())).normalizer
    for text in [record["text"] for record in hard_texts] + ["İstanbul ½ ๓ Σ\u202e"]:
        assert normalize_text(normalizer.normalize_str(text)) == normalize_text(text)


def test_system_without_domains_has_null_dcer_and_irer_without_domains():
    scores = score([{**JAZZ, "domain": "music"}] * 4, [JAZZ] * 3 + [{**JAZZ, "intent": "stop"}])
    assert (scores["dcer"], scores["irer"]) == (None, 1 / 4)


@pytest.mark.parametrize(
    ("prediction", "is_correct"),
    [
        ({"intent": None, "domain": "music"}, True),
        ({"intent": "oos"}, True),
        ({"intent": None, "intent_score": 0.1, "error": "an extra column"}, True),
        ({"intent": "play"}, False),
        ({"id": None, "text": None, "error": "line 1: too long"}, False),
    ],
)
def test_null_intent_is_correct_for_out_of_scope_reference(prediction, is_correct):
    scores = score([{"intent": "oos", "domain": "none"}], [prediction], out_of_scope_intent="oos")
    assert (scores["intent_accuracy"], scores["irer"]) == (is_correct, not is_correct)
