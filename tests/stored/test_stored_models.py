"""Models that an earlier release stored. Their files are never regenerated."""

import json
from pathlib import Path

import pytest
from transformers import AutoModel

import hf_slu
from hf_slu.core.version import FORMAT_VERSION
from hf_slu.loading import load_model, read_config


@pytest.fixture(params=["format_1", "format_2", "format_3", "format_4"])
def format_directory(request):
    return Path(__file__).parent / request.param


@pytest.mark.parametrize("family", ["bert", "bilstm"])
def test_stored_model_reproduces_its_predictions(format_directory, family):
    expected = json.loads((format_directory / family / "expected.json").read_bytes())
    actual = hf_slu.load_predictor(format_directory / family).predict(
        prediction["text"] for prediction in expected
    )
    assert any(slot["canonical"] for prediction in actual for slot in prediction["slots"])
    approximate = json.loads(
        json.dumps(actual), parse_float=lambda score: pytest.approx(float(score), abs=1e-4)
    )
    assert approximate == expected


def test_stored_language_model_initializes_bilstm(format_directory, english, tmp_path):
    hf_slu.train(
        train_data=english,
        model_name_or_path=format_directory / "lm",
        output_dir=tmp_path,
        num_train_epochs=0,
    )
    source, initialized = (
        AutoModel.from_pretrained(path).lstm for path in (format_directory / "lm", tmp_path)
    )
    assert initialized.forwards.weight_hh_l0.equal(source.forwards.weight_hh_l0)


@pytest.mark.parametrize("family", ["bert", "bilstm"])
def test_stored_model_is_saved_in_current_format(format_directory, family, tmp_path):
    model, tokenizer = load_model(format_directory / family)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert read_config(tmp_path)["format_version"] == FORMAT_VERSION
    texts = ["reply to fatima with see you soon"]
    assert hf_slu.load_predictor(tmp_path).predict(texts) == model.predict(texts)
