import json
import subprocess
import sys
from pathlib import Path

import pytest

from hf_slu.cli import main
from hf_slu.data import write_predictions

WORKED_CASES = list(
    map(json.loads, (Path(__file__).parents[1] / "cases/metric.jsonl").read_bytes().splitlines())
)
JAZZ = {"text": "play jazz", "intent": "play", "slots": [{"label": "genre", "start": 5, "end": 9}]}
WRONG = {**JAZZ, "intent": "stop"}


@pytest.fixture
def write_files(tmp_path):
    def write_rows(*contents):
        paths = [tmp_path / f"{name}.jsonl" for name in ("references", "first", "second")[: len(contents)]]
        for path, rows in zip(paths, contents, strict=True):
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return list(map(str, paths))

    return write_rows


@pytest.mark.parametrize("worked_case", WORKED_CASES, ids=lambda case: case["name"])
def test_json_output_has_worked_values(worked_case, write_files, capsys):
    assert main(["score", *write_files(worked_case["references"], worked_case["predictions"]), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert {key: scores[key] for key in worked_case["expected"]} == pytest.approx(worked_case["expected"])


def test_table_is_in_percent(write_files, capsys):
    main(["score", *write_files([JAZZ] * 4, [JAZZ] * 3 + [WRONG])])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["Exact", "match", "75.00"] in lines
    assert ["DCER", "-"] in lines


def test_span_match_warns_on_different_texts(write_files, capsys):
    shifted = {**JAZZ, "text": "oh play jazz", "slots": [{"label": "genre", "start": 8, "end": 12}]}
    main(["score", *write_files([JAZZ, JAZZ], [JAZZ, shifted]), "--match", "span", "--json"])
    output = capsys.readouterr()
    assert json.loads(output.out)["slot_f1"] == 0.5
    assert "first row 2" in output.err


def test_system_without_domains_has_no_domain_errors(write_files, capsys, tmp_path):
    paths = write_files([{**JAZZ, "domain": "music"}] * 2, [JAZZ, WRONG], [{**JAZZ, "domain": "music"}] * 2)
    main(["score", *paths, "--json", "--report", str(tmp_path / "report.html")])
    scores = json.loads(capsys.readouterr().out)
    assert (scores["dcer"], scores["irer"], scores["second"]["dcer"]) == (None, 0.5, 0)
    assert scores["comparison"]["dcer"] is None
    assert ">1 wrong<" in (tmp_path / "report.html").read_text()


def test_json_has_scores_by_intent_and_slot_label(write_files, capsys):
    stop = {"text": "stop now", "intent": "stop"}
    false_slot = {**stop, "slots": [{"label": "time", "start": 5, "end": 8}]}
    main(["score", *write_files([JAZZ, JAZZ, stop], [JAZZ, {**WRONG, "slots": []}, false_slot]), "--json"])
    scores = json.loads(capsys.readouterr().out)
    assert scores["by_slot_label"] == {
        "genre": {"support": 2, "precision": 1, "recall": 0.5, "f1": 2 / 3},
        "time": {"support": 0, "precision": 0, "recall": None, "f1": 0},
    }
    keys = ["support", "precision", "recall", "f1", "exact_match", "slot_f1", "semer"]
    assert scores["by_intent"] == {
        "play": dict(zip(keys, [2, 1, 0.5, 2 / 3, 0.5, 2 / 3, 0.5], strict=True)),
        "stop": dict(zip(keys, [1, 0.5, 1, 2 / 3, 0, 0, 1], strict=True)),
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--fail_under exact_match=0.7 slot_f1=1 --fail_over icer=30%", ""),
        ("--fail_under slot_f1=1 exact_match=0.71", "exact_match is 0.7, and its minimum is 0.71"),
        ("--fail_over icer=0.29 --fail_over ser=0", "icer is 0.3, and its maximum is 0.29"),
        ("--fail_over dcer=0.5", "dcer is undefined"),
        ("--fail_under out_of_scope_recall=0.5", "out_of_scope_recall needs `out_of_scope_intent`"),
    ],
)
def test_limits_set_exit_status(write_files, capsys, options, message):
    status = main(["score", *write_files([JAZZ] * 10, [JAZZ] * 7 + [WRONG] * 3), "--json", *options.split()])
    output = capsys.readouterr()
    assert (status, json.loads(output.out)["exact_match"]) == (int(bool(message)), 0.7)
    assert message in output.err


def test_limits_apply_to_second_file(write_files):
    assert main(["score", *write_files([JAZZ], [JAZZ], [WRONG]), "--fail_under", "exact_match=1"]) == 1


@pytest.mark.parametrize("limit", ["semer=20", "semer", "semer=nan", "semer=-1", "bleu=0.5"])
def test_invalid_limit_exits_2(limit):
    with pytest.raises(SystemExit, match="2"):
        main(["score", "references", "predictions", "--fail_over", limit])


def test_out_of_scope_metrics_and_best_threshold(write_files, capsys):
    rows = [("play", "play", 0.9), ("play", "stop", 0.8), ("oos", "play", 0.6), ("play", "play", 0.7)]
    rows += [("oos", "play", 0.5), ("play", "play", 0.4), ("oos", None, 0.1)]
    references = [{"text": "x", "intent": intent} for intent, _, _ in rows]
    predictions = [{"text": "x", "intent": intent, "intent_score": score} for _, intent, score in rows]
    command = ["score", *write_files(references, predictions), "--out_of_scope_intent", "oos"]
    assert main([*command, "--json", "--fail_under", "out_of_scope_recall=0.5"]) == 1
    scores = json.loads(capsys.readouterr().out)
    keys = ["intent_accuracy", "in_scope_accuracy", "out_of_scope_recall"]
    assert [scores[key] for key in keys] == [4 / 7, 3 / 4, 1 / 3]
    assert scores["best_threshold"] == pytest.approx(0.65)
    assert [scores["at_best_threshold"][key] for key in keys] == [5 / 7, 2 / 4, 1]
    assert scores["by_intent"]["oos"]["precision"] == 1
    main(command)
    assert capsys.readouterr().out.splitlines()[-1].split()[-2:] == ["33.33", "100.00"]


def test_error_rows_are_wrong_and_extra_keys_are_ignored(write_files, capsys):
    slot = {**JAZZ["slots"][0], "canonical": 7.5}
    predictions = [{"id": None, "text": None, "error": "too long"}, {**JAZZ, "slots": [slot], "error": "no"}]
    assert main(["score", *write_files([JAZZ] * 2, predictions), "--json"]) == 0
    output = capsys.readouterr()
    assert (json.loads(output.out)["exact_match"], json.loads(output.out)["slot_recall"]) == (0.5, 0.5)
    assert output.err.endswith("count as wrong, first row 1.\n")


def test_second_file_is_compared(write_files, capsys):
    paths = write_files([JAZZ] * 40, [WRONG] * 20 + [JAZZ] * 20, [JAZZ] * 40)
    main(["score", *paths, "--json"])
    result = json.loads(capsys.readouterr().out)
    assert (result["exact_match"], result["second"]["exact_match"]) == (0.5, 1)
    significant = {key for key, test in result["comparison"].items() if test and test["significant"]}
    assert significant == {"exact_match", "intent_accuracy", "semer", "irer", "icer"}
    main(["score", *paths])
    exact_match = capsys.readouterr().out.splitlines()[1].split()
    assert (exact_match[2:5], exact_match[-1]) == (["50.00", "100.00", "+50.00"], "yes")


@pytest.mark.parametrize(
    ("predictions", "message"),
    [
        ([[JAZZ]], "first.jsonl: there are 2 references but 1 predictions"),
        ([[JAZZ] * 2, [JAZZ] * 3], "second.jsonl: there are 2 references but 3 predictions"),
        ([[JAZZ, {**JAZZ, "text": "play"}]], "first.jsonl, line 2: slot 'genre' spans 5 to 9"),
        ([[JAZZ, {"text": "play jazz"}]], 'first.jsonl, line 2: the prediction has no "intent"'),
        ([[JAZZ, {**JAZZ, "intent_score": "high"}]], 'first.jsonl, line 2: "intent_score" must be'),
    ],
)
def test_invalid_predictions_exit_2(predictions, message, write_files, capsys):
    assert main(["score", *write_files([JAZZ] * 2, *predictions)]) == 2
    output = capsys.readouterr()
    assert message in output.err
    assert not output.out


def test_report_path_must_be_html(write_files):
    references, predictions = write_files([JAZZ], [JAZZ])
    with pytest.raises(SystemExit, match="2"):
        main(["score", references, predictions, "--report", predictions])


def test_scores_are_printed_when_report_cannot_be_written(capsys, english):
    assert main(["score", str(english), str(english), "--json", "--report", f"{english}/report.html"]) == 2
    assert json.loads(capsys.readouterr().out)["exact_match"] == 1


def test_score_does_not_import_torch(write_files, tmp_path):
    arguments = ["score", *write_files([JAZZ], [WRONG], [JAZZ]), "--report", str(tmp_path / "r.html")]
    code = f"import sys, hf_slu.cli; sys.exit(hf_slu.cli.main({arguments}) or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv.gz", "out.json", "out"])
def test_every_output_format_of_predict_is_scored(write_files, tmp_path, capsys, name):
    rejected = {"text": "=hi", "intent": None, "slots": [], "intent_score": 0.25, "channel": "web"}
    slots = [{**JAZZ["slots"][0], "value": "jazz", "score": 0.5, "canonical": 7}]
    predictions = [
        {"id": None, "text": None, "error": "too long"},
        {**JAZZ, "slots": slots, "intent_score": 0.5},
        rejected,
    ]
    write_predictions([*predictions, {**rejected, "intent": "play"}], tmp_path / name)
    out_of_scope = {"text": "=hi", "intent": "oos"}
    [references] = write_files([out_of_scope, JAZZ, out_of_scope, out_of_scope])
    assert main(["score", references, str(tmp_path / name), "--out_of_scope_intent", "oos", "--json"]) == 0
    output = capsys.readouterr()
    scores = json.loads(output.out)
    assert (scores["exact_match"], scores["out_of_scope_recall"], scores["best_threshold"]) == (
        0.5,
        1 / 3,
        0.375,
    )
    assert "differ in text" not in output.err


def test_score_rejects_predictions_in_another_order(write_files, capsys):
    rows = [{"text": text, "intent": text} for text in ("a", "b", "c")]
    assert main(["score", *write_files(rows, rows[::-1])]) == 2
    assert "2 rows have the text of another reference" in capsys.readouterr().err
    assert main(["score", *write_files(rows, [{**rows[0], "text": "b"}, *rows[1:]])]) == 0


@pytest.mark.parametrize("scores", [{}, {"intent_score": 0.5}])
@pytest.mark.parametrize(
    "annotations",
    [
        {"entities": [{"entity": "genre", "start": 5, "end": 9}]},
        {"tags": ["O", "B-genre"]},
        {"annotated": "play [jazz](genre)"},
        {"slots": [[5, 9, "genre"]]},
    ],
)
def test_jsonl_predictions_may_use_any_slot_notation(annotations, scores, write_files, capsys):
    prediction = {"text": "play jazz", "label": "play", **annotations, **scores}
    for row in (prediction, {**prediction, "intent": "play"}):
        assert main(["score", *write_files([JAZZ], [row]), "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["exact_match"] == 1


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "text,guess\nplay jazz,play\n"), ("a.txt", "play\n")]
)
def test_predictions_without_intent_column_exit_2(name, content, write_files, tmp_path, capsys):
    (tmp_path / name).write_text(content)
    assert main(["score", *write_files([JAZZ]), str(tmp_path / name)]) == 2
    assert "the prediction has no \"intent\"; found 'text'" in capsys.readouterr().err


def test_extra_column_of_predict_is_not_an_annotation(write_files, capsys):
    keys = {"id": None, "locale": None, "domain": None, "intent_score": 0.5, "domain_score": None}
    assert (
        main(["score", *write_files([JAZZ], [{"labels": [[0, 4, "verb"]], **JAZZ, **keys}]), "--json"]) == 0
    )
    assert json.loads(capsys.readouterr().out)["exact_match"] == 1
