import json
import shutil

import pytest

from hf_slu.cli import main
from hf_slu.loading import load_predictor
from hf_slu.scoring import score

TEXTS = ["wake me up at seven", "play some jazz", "कल मौसम कैसा रहेगा"]


@pytest.fixture(scope="module")
def references_path(bilstm_model, tmp_path_factory):
    """The model's predictions, as references that it matches exactly."""
    path = tmp_path_factory.mktemp("references") / "references.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in load_predictor(bilstm_model).predict(TEXTS)))
    return path


@pytest.fixture
def evaluate(bilstm_model, references_path, capsys):
    def run_evaluate(*options, status=0):
        assert main(["evaluate", str(bilstm_model), str(references_path), *map(str, options)]) == status
        output = capsys.readouterr()
        return output.err if status else output.out

    return run_evaluate


def test_evaluate_matches_score(evaluate, references_path, capsys, tmp_path):
    scores = json.loads(evaluate("--json", "--match", "span", "--report", tmp_path / "report.html"))
    main(["score", str(references_path), str(references_path), "--json"])
    assert scores == json.loads(capsys.readouterr().out)
    assert scores["exact_match"] == 1
    assert "Expected calibration error" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_intent_below_min_score_is_wrong(evaluate, references_path):
    lowest_scores = sorted(
        json.loads(line)["intent_score"] for line in references_path.read_text().splitlines()
    )[:2]
    assert json.loads(evaluate("--json", "--min_score", sum(lowest_scores) / 2))["icer"] == 1 / 3


@pytest.mark.parametrize("name", ["transcripts.txt", "transcripts.jsonl"])
def test_transcripts_are_scored_beside_the_true_text(evaluate, name, tmp_path, bilstm_model, references_path):
    transcripts = ["", TEXTS[0], TEXTS[2]]
    lines = transcripts if name == "transcripts.txt" else [json.dumps({"text": text}) for text in transcripts]
    (tmp_path / name).write_text("".join(f"{line}\r\n" for line in lines), encoding="utf-8")
    scores = json.loads(evaluate("--json", "--transcripts", tmp_path / name))
    assert scores.pop("true_text")["exact_match"] == 1
    references = map(json.loads, references_path.read_text().splitlines())
    assert scores.items() >= score(references, load_predictor(bilstm_model).predict(transcripts)).items()
    assert scores["exact_match"] < 1
    assert evaluate("--transcripts", tmp_path / name).split()[:4] == ["%", "true", "text", "transcripts"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"one\ntwo\n", [], "transcripts.txt has 2 transcripts, but"),
        (b"one\n\xff\nthree\n", [], "transcripts.txt, line 2"),
        (b"one\ntwo\nthree\n", ["--match", "span"], "requires --match to be value"),
    ],
)
def test_invalid_transcripts_exit_2(evaluate, tmp_path, content, options, message):
    (tmp_path / "transcripts.txt").write_bytes(content)
    assert message in evaluate("--transcripts", tmp_path / "transcripts.txt", *options, status=2)


def test_too_long_text_is_reported_with_line_number(capsys, bert_model, tmp_path):
    (tmp_path / "rows.csv").write_text(f"text,intent\nstop,stop\n{'play ' * 200},play\n")
    assert main(["evaluate", str(bert_model), str(tmp_path / "rows.csv")]) == 2
    assert "rows.csv, line 3: " in capsys.readouterr().err


def test_out_of_scope_intent_defaults_to_config(bilstm_model, references_path, tmp_path, capsys):
    model = shutil.copytree(bilstm_model, tmp_path / "model")
    config = json.loads((model / "config.json").read_bytes())
    (model / "config.json").write_text(json.dumps(config | {"out_of_scope_intent": "oos"}))
    rows = sorted(
        map(json.loads, references_path.read_text().splitlines()), key=lambda row: row["intent_score"]
    )
    rows[0]["intent"] = "oos"
    (tmp_path / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert main(["evaluate", str(model), str(tmp_path / "rows.jsonl"), "--json", "--min_score", "1"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (scores["in_scope_accuracy"], scores["out_of_scope_recall"]) == (0, 1)
    # The best threshold can be lower than --min_score.
    assert rows[0]["intent_score"] < scores["best_threshold"] < rows[1]["intent_score"]
    assert scores["at_best_threshold"]["intent_accuracy"] == 1
