"""The prediction options, through a torch model and through its export."""

import json
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pytest
from tokenizers import Tokenizer

import hf_slu
from hf_slu.core.predictor import Predictor

OLD_EXPORT = Path(__file__).parents[1] / "export" / "format_2" / "bilstm"
REFERENCE_TIME = datetime(2027, 1, 8, 12)
RULES = {
    "slot_types": {"amount": "number", "code": "number"},
    "slot_patterns": {"code": [r"\d{6}"], "ticket": [r"AB-\d+"], "device": [r"[a-z]+tron \d+"]},
    "slot_values": {"contact": {"vexmoor quill": "Quill"}, "vendor": {"amzn": "Amazon"}},
    "slot_values_steer_decoding": True,
}


@pytest.fixture(scope="module")
def export(bilstm_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("export")
    hf_slu.export_model(bilstm_model, directory)
    return directory


@pytest.fixture(scope="module", params=["bert_model", "bilstm_model", "export"])
def predictor(request):
    return hf_slu.load_predictor(request.getfixturevalue(request.param))


@pytest.fixture(scope="module")
def rule_model(bilstm_model, tmp_path_factory):
    """The BiLSTM with stored types, patterns and lists."""
    directory = tmp_path_factory.mktemp("rules")
    shutil.copytree(bilstm_model, directory, dirs_exist_ok=True)
    config_path = directory / "config.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_bytes()) | RULES))
    return directory


def list_slots(prediction):
    return [(slot["label"], slot["value"], slot["canonical"]) for slot in prediction["slots"]]


def run_export_script(export, *arguments):
    # Without PYTHONPATH and with the import blocked, only the export's own code can run.
    source = "import runpy, sys; sys.modules['hf_slu'] = None; sys.argv.pop(0)\n"
    source += "runpy.run_path(sys.argv[0], run_name='__main__')"
    command = [sys.executable, "-I", "-c", source, export / "predict.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_intents_restricts_prediction_without_renormalizing(predictor):
    ranking = predictor.predict(["play some jazz"], top_k=99)[0]["alternatives"]
    allowed = ranking[-2:]
    prediction = predictor.predict(["play some jazz"], top_k=5, intents=[item["intent"] for item in allowed])[
        0
    ]
    assert prediction["alternatives"] == allowed
    assert (prediction["intent"], prediction["intent_score"]) == tuple(allowed[0].values())
    assert prediction["intent_score"] < 0.2
    assert predictor.predict(["play some jazz"], intents=["make_call"])[0]["domain"] == "contacts"


def test_slot_values_steer_decoding_and_fill_canonical(predictor):
    texts = ["call vexmoor quill of the garden", "call VEXMOR quill"]
    assert all(slot["value"] != texts[0][5:] for slot in predictor.predict(texts)[0]["slots"])
    predictions = predictor.predict(
        texts, slot_values={"contact": {"Quill": ["Vexmoor Quill of the Garden", "Vexmoor Quill"]}}
    )
    assert list(map(list_slots, predictions)) == [[("contact", text[5:], "Quill")] for text in texts]


def test_slot_values_match_across_scripts(predictor):
    prediction = predictor.predict(["call राहुल"], slot_values={"contact": ["Rahul", "Rahil"]})[0]
    assert list_slots(prediction) == [("contact", "राहुल", "Rahul")]


def test_slot_values_fill_canonical_of_possessive(predictor):
    prediction = predictor.predict(["call vexmoor's"], slot_values={"contact": ["Vexmoor"], "room": []})[0]
    assert prediction["slots"][0]["canonical"] == "Vexmoor"


def test_slot_values_do_not_override_context(predictor):
    contacts = ["Will", "Asha", "Ravi", "Meera", "Rahul", "Priya", "John", "Fatima"]
    prediction = predictor.predict(["will it rain tomorrow"], slot_values={"contact": contacts})[0]
    assert "contact" not in [slot["label"] for slot in prediction["slots"]]


def test_predict_each_keeps_options_apart(predictor):
    options = [
        predictor.create_options(slot_values={"contact": {name: ["rahul"]}}) for name in ("First", "Second")
    ]
    first, error, second = predictor.predict_each(["call rahul", 7, "call rahul"], [options[0], *options])
    assert [first["slots"][0]["canonical"], second["slots"][0]["canonical"]] == ["First", "Second"]
    assert isinstance(error, hf_slu.InputError)


def test_slot_types_resolve_tagged_slots(predictor):
    prediction = predictor.predict(
        ["set an alarm for seven am tomorrow"],
        slot_types={"time": "datetime", "date": "datetime"},
        reference_time=REFERENCE_TIME,
    )[0]
    assert [slot["canonical"] for slot in prediction["slots"]] == ["2027-01-09T07:00:00"] * 2


def test_rules_find_untrained_labels_only_in_untagged_text(export):
    predictor = hf_slu.load_predictor(export)
    config = json.loads((export / "config.json").read_bytes()) | RULES

    def tag_first_word(batch):
        intent_scores, domain_scores, tags, tag_scores = predictor.backend(batch)
        tags[:], tags[:, 0] = 0, 1
        return intent_scores, domain_scores, tags, tag_scores

    rule_predictor = Predictor(Tokenizer.from_file(str(export / "tokenizer.json")), config, tag_first_word)
    prediction = rule_predictor.predict(["9 pay two lakh with 123456 for AB-12 at AMZN"])[0]
    assert list_slots(prediction) == [
        (predictor.slot_labels[0], "9", None),
        ("amount", "two lakh", 200_000),
        ("code", "123456", 123_456),
        ("ticket", "AB-12", None),
        ("vendor", "AMZN", "Amazon"),
    ]
    assert "ticket" not in [slot["label"] for slot in rule_predictor.predict(["see XAB-12"])[0]["slots"]]


def test_stored_lists_and_patterns_steer_decoding(rule_model):
    predictor = hf_slu.load_predictor(rule_model)
    texts = ["call vexmoor quil", "turn on the zappotron 77"]
    assert list(map(list_slots, predictor.predict(texts, slot_values={"contact": ["Asha"]}))) == [
        [("contact", "vexmoor quil", "Quill")],
        [("device", "zappotron 77", None)],
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_score": "0.5"}, "`min_score`"),
        ({"top_k": 1.5}, "`top_k`"),
        ({"batch_size": 0}, "`batch_size`"),
        ({"intents": []}, "non-empty list"),
        ({"intents": "play_music"}, "non-empty list"),
        ({"intents": ["play_musik"]}, "did you mean 'play_music'"),
        ({"slot_values": {"contacts": ["Asha"]}}, "did you mean 'contact'"),
        ({"slot_types": {"time": "clock"}}, "must be one of"),
        ({"slot_types": ["time"]}, "must map"),
        ({"reference_time": "yesterday"}, "`reference_time`"),
    ],
)
def test_predict_rejects_invalid_option(export, options, message):
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.load_predictor(export).predict(["stop"], **options)


def test_old_export_rejects_slot_values():
    with pytest.raises(hf_slu.InputError, match="export the model again"):
        hf_slu.load_predictor(OLD_EXPORT).predict(["stop"], slot_values={"contact": ["Asha"]})


def test_return_errors_keeps_other_rows():
    utterances = ["stop", {"id": 7, "text": "x" * 10_001}, "\udcff", None, "play jazz"]
    rows = hf_slu.load_predictor(OLD_EXPORT).predict(utterances, return_errors=True)
    assert ["error" in row for row in rows] == [False, True, True, True, False]
    assert rows[1]["id"] == "7"
    json.dumps(rows, ensure_ascii=False).encode()


def test_export_script_takes_lists_and_reports_missing_grammar(export, tmp_path):
    (tmp_path / "lists.json").write_text('{"contact": ["Rahul"]}')
    result = run_export_script(export, "call राहुल", "--slot_values", tmp_path / "lists.json")
    assert list_slots(json.loads(result.stdout)) == [("contact", "राहुल", "Rahul")]
    result = run_export_script(export, "stop", "--slot_types", "time=time")
    assert result.returncode == 2
    assert "needs the value grammar" in result.stderr


def test_export_of_typed_model_resolves_values(rule_model, tmp_path):
    hf_slu.export_model(rule_model, tmp_path)
    options = ["--slot_types", "date=date", "--reference_time", REFERENCE_TIME.isoformat()]
    result = run_export_script(tmp_path, "will it rain tomorrow", *options)
    assert ("date", "tomorrow", "2027-01-09") in list_slots(json.loads(result.stdout))


def test_remote_code_applies_options_and_saves_again(bilstm_model, run_python, tmp_path):
    source = """
import json, sys
sys.modules["hf_slu"] = None
from transformers import AutoModel
model = AutoModel.from_pretrained(sys.argv[1], trust_remote_code=True)
options = {"slot_values": {"contact": ["Rahul"]}, "slot_types": {"date": "date"}}
options["reference_time"] = "2027-01-08"
print(json.dumps(model.predict(["call राहुल", "will it rain tomorrow"], **options)))
model.save_pretrained(sys.argv[2])
"""
    result = run_python(source, bilstm_model, tmp_path / "copy")
    assert result.returncode == 0, result.stderr
    call, rain = map(list_slots, json.loads(result.stdout))
    assert call == [("contact", "राहुल", "Rahul")]
    assert ("date", "tomorrow", "2027-01-09") in rain
    assert (tmp_path / "copy" / "lists.py").read_bytes() == (bilstm_model / "lists.py").read_bytes()


def test_text_without_words_is_below_any_min_score(predictor):
    predictions = predictor.predict(["", " ", "stop"], min_score=1e-6)
    assert [prediction["intent"] is None for prediction in predictions] == [True, True, False]
