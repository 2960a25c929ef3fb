import json

import pytest
from playwright.sync_api import expect

from hf_slu.cli import main
from hf_slu.core.records import to_record
from hf_slu.reporting.error_report import write_report
from hf_slu.reporting.results import EvaluationResult
from hf_slu.scoring import compare_rows

MARKUP = "</script><!--<img src=x>\"'&amp;{{7*7}}"


def make_row(text, intent, label=None, value=None, **others):
    slots = (
        [{"label": label, "start": text.index(value), "end": text.index(value) + len(value)}] if label else []
    )
    return {"text": text, "intent": intent, "domain": "home", "locale": "en-US", "slots": slots, **others}


HINDI = "⏰🙂 कल सुबह सात बजे जगाओ"
PAIRS = [
    (
        make_row("play jazz", "play", "genre", "jazz"),
        make_row("play jazz", "play", "genre", "jazz", intent_score=0.9),
    ),
    (
        make_row(HINDI, "alarm", "time", "सात बजे", locale="hi-IN"),
        make_row(HINDI, "alarm", "time", "सात", intent_score=0.8),
    ),
    (
        make_row("play rock", "play", "genre", "rock"),
        make_row("play rock", "stop", "time", "rock", intent_score=0.4),
    ),
    (make_row("play pop", "play", "genre", "pop"), make_row("play pop", None, intent_score=0.1)),
]


@pytest.fixture
def open_report(page, tmp_path):
    def score_and_open(pairs, *options):
        paths = [tmp_path / "references.jsonl", tmp_path / "predictions.jsonl"]
        for path, rows in zip(paths, zip(*pairs, strict=True), strict=True):
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        assert main(["score", *map(str, paths), "--report", str(tmp_path / "report.html"), *options]) == 0
        page.goto((tmp_path / "report.html").as_uri())

    return score_and_open


def get_cells(page, section):
    return [line.locator("td").all_inner_texts() for line in page.locator(f"{section} tr:has(td)").all()]


def test_report_tables_have_expected_values(page, open_report, tmp_path):
    open_report(PAIRS)
    assert page.locator("#exact_match dd").all_inner_texts() == ["25.00", "0.00 to 75.00"]
    assert get_cells(page, "#by-locale") == [
        ["en-US", "3", "2", "33.33", "33.33", "40.00", "83.33"],
        ["hi-IN", "1", "1", "0.00", "100.00", "0.00", "50.00"],
    ]
    assert get_cells(page, "#by-slot") == [
        ["time", "1", "2", "0.00", "0.00", "0.00"],
        ["genre", "3", "1", "100.00", "33.33", "50.00"],
    ]
    assert get_cells(page, ".confusions") == [
        ["play", "stop", "1"],
        ["play", "(none)", "1"],
        ["genre", "time", "1"],
    ]
    kinds = {kind: count for kind, _, count in get_cells(page, "#kinds")}
    assert kinds == {"boundary": "1", "label": "1", "missed": "1", "spurious": "0"}
    assert get_cells(page, "#thresholds")[:2] == [
        ["0.4000", "75.00", "66.67"],
        ["0.8000", "50.00", "100.00"],
    ]
    expect(page.locator("#coverage")).to_contain_text("calibration error 0.233")
    assert str(tmp_path) not in page.content()


def test_report_filters_and_highlights_rows(page, open_report):
    open_report(PAIRS)
    wrong_rows = page.locator("#wrong tbody")
    expect(wrong_rows).to_have_count(3)
    page.fill("#search", "सुबह")
    expect(wrong_rows.locator("mark.wrong")).to_have_text(["सात बजे", "सात"])
    page.click("#by-intent button[value=play]")
    expect(wrong_rows).to_have_count(2)
    page.select_option("#kind", "missed")
    expect(wrong_rows.locator(".utterance")).to_have_text(["play pop", "play pop"])
    page.select_option("#slot", "time")
    expect(page.locator("#position")).to_have_text("No rows")


def test_report_escapes_texts_and_labels(page, open_report):
    names = {"id": MARKUP, "locale": MARKUP, "domain": MARKUP}
    open_report(
        [(make_row(MARKUP, MARKUP, MARKUP, MARKUP, **names), make_row(MARKUP, "other", "other", MARKUP))]
    )
    page.click("#by-slot button >> nth=0")
    expect(page.locator("#wrong mark")).to_have_text([MARKUP, MARKUP])
    assert get_cells(page, "#by-intent")[0][0] == MARKUP
    expect(page.locator("img")).to_have_count(0)


def test_report_without_errors_scores_or_slots(page, open_report):
    open_report([({"text": "stop", "intent": "stop"},) * 2])
    expect(page.locator("#position")).to_have_text("No rows")
    expect(page.locator("#slot_f1")).to_contain_text("undefined")


def test_report_paginates_wrong_rows(page, tmp_path):
    result = EvaluationResult("system", keep_errors=True)
    reference, prediction = map(to_record, PAIRS[1])
    [(_, _, counts)] = compare_rows([reference], [prediction])
    for number in range(100_000):
        result.add_row({**reference, "id": f"row-{number}"}, prediction, counts)
    write_report(tmp_path / "report.html", result, "long")
    page.goto((tmp_path / "report.html").as_uri())
    page.click("#next")
    expect(page.locator("#position")).to_have_text("21 to 40 of 100,000")
    assert page.locator("*").count() < 1000
    page.fill("#search", "row-99999")
    expect(page.locator("#wrong tbody")).to_contain_text("100000")


def test_report_shows_error_rows_and_out_of_scope_metrics(page, open_report):
    out_of_scope = make_row("hello", MARKUP), make_row("hello", "play", intent_score=0.5)
    open_report([PAIRS[0], out_of_scope, (PAIRS[0][0], {"error": MARKUP})], "--out_of_scope_intent", MARKUP)
    assert get_cells(page, "#out-of-scope") == [
        ["as predicted", "33.33", "50.00", "0.00"],
        ["best: 0.7", "66.67", "50.00", "100.00"],
    ]
    page.select_option("#kind", "failed")
    expect(page.locator("#wrong .utterance")).to_have_text(["play jazz", f"Error: {MARKUP}"])
    expect(page.locator("img")).to_have_count(0)
