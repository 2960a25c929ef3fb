from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from transformers import AutoModel, pipeline

import hf_slu
from hf_slu.core.modeling_slu import SluModel

KEYS = {"id", "locale", "text", "domain", "intent", "slots", "intent_score", "domain_score"}


@pytest.fixture
def slu(trained_model):
    return pipeline("slu", model=str(trained_model))


def make_approximate(value):
    if isinstance(value, dict):
        return {key: make_approximate(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return list(map(make_approximate, value))
    return pytest.approx(value, abs=1e-4) if isinstance(value, float) else value


def test_output_container_matches_input(slu):
    assert slu("stop").keys() == KEYS
    assert [prediction["text"] for prediction in slu(["stop", "pause"])] == ["stop", "pause"]
    assert slu([]) == []
    assert next(slu(iter(["stop"]))) == slu("stop")
    assert slu({"id": "7", "text": "stop", "intent": "ignored"}) == {**slu("stop"), "id": "7"}


@pytest.mark.parametrize("text", ["", "  ", "\u200d", "\ufeff"])
def test_pipeline_predicts_text_without_words(slu, text):
    prediction = slu(text)
    assert prediction["intent"] in slu.model.config.intents
    assert all(slot["value"].strip() for slot in prediction["slots"])


def test_prediction_is_independent_of_batch(slu, hard_texts):
    texts = ["", *(record["text"] for record in hard_texts)]
    assert slu(texts) == make_approximate([slu(text) for text in texts])


def test_pipeline_is_thread_safe(slu, hard_texts):
    texts = [record["text"] for record in hard_texts] * 3
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(slu, texts)) == make_approximate([slu(text) for text in texts])


def test_min_score_and_top_k(slu):
    baseline = slu("play some jazz")
    assert slu("play some jazz", min_score=baseline["intent_score"]) == baseline
    assert slu("play some jazz", min_score=1) == {**baseline, "intent": None}
    best, second = slu("play some jazz", top_k=2)["alternatives"]
    assert best == {"intent": baseline["intent"], "score": baseline["intent_score"]}
    assert second["score"] <= best["score"]


def test_prediction_is_case_insensitive(slu):
    lower, upper = slu(["wake me up at seven tomorrow", "WAKE ME UP AT SEVEN TOMORROW"])
    assert lower["slots"]
    assert upper["slots"] == make_approximate(
        [{**slot, "value": slot["value"].upper()} for slot in lower["slots"]]
    )


def test_pipeline_rejects_non_text_utterance(slu):
    with pytest.raises(hf_slu.InputError, match="text or a record"):
        slu([None])


def test_saved_pipeline_loads_without_trust_remote_code(slu, tmp_path):
    slu.save_pretrained(tmp_path)
    assert pipeline("slu", model=str(tmp_path), trust_remote_code=False)("play jazz") == slu("play jazz")


def test_prediction_ignores_tokenizer_padding_state(slu, trained_model):
    slu.tokenizer(["stop"], padding="max_length", truncation=True, max_length=3)
    text = "play unheard-of tunes"
    assert slu(text) == hf_slu.load_predictor(trained_model).predict([text])[0]


def test_batch_size_limits_forward_passes(trained_model):
    slu = pipeline("slu", model=str(trained_model), batch_size=2)
    sizes = []
    slu.model.heads.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))
    slu(["stop"] * 5)
    slu(["stop"] * 5, batch_size=4)
    assert sizes == [2, 2, 1, 4, 1]


def test_truncation_reads_start_of_long_text(bert_model):
    slu, text = pipeline("slu", model=str(bert_model)), "play jazz " * 200
    with pytest.raises(hf_slu.InputError, match="limit is 126"):
        slu(text)
    truncated = slu(text, truncation=True)
    assert truncated == {**slu("play jazz " * 62), "text": text}
    assert len(slu.tokenizer(text, truncation=True)["input_ids"]) == 126
    assert pipeline("slu", model=str(bert_model), truncation=True)(text) == truncated


def test_pipeline_and_model_pass_options_to_predictor(slu):
    text = "wake me up at seven tomorrow"
    options = {
        "intents": slu.model.config.intents[-2:],
        "slot_values": {"contact": ["Asha"]},
        "slot_types": {"date": "date"},
        "reference_time": datetime(2030, 1, 1),
    }
    [expected] = slu.predictor.predict([text], **options)
    assert expected != slu(text)
    assert slu(text, **options) == slu.model.predict([text], **options)[0] == expected
    with pytest.raises(TypeError, match="min_scor"):
        slu(text, min_scor=0.5)


def test_pipeline_accepts_model_class_of_earlier_release(bilstm_model, monkeypatch):
    model = AutoModel.from_pretrained(bilstm_model)
    expected = model.predict(["play jazz"])
    monkeypatch.setattr(SluModel, "predictor", SluModel.create_predictor, raising=False)
    monkeypatch.delattr(SluModel, "create_predictor")
    assert pipeline("slu", model=model, tokenizer=str(bilstm_model))(["play jazz"]) == expected


def test_pipeline_accepts_tokenizer_options(slu):
    text = "wake me up at seven tomorrow"
    expected = slu(text)
    assert expected["slots"]
    assert slu(text, padding="max_length", truncation=True, max_length=100_000) == expected
    assert slu(text, max_length=len(slu.tokenizer("wake me")["input_ids"])) == make_approximate(
        {**slu("wake me"), "text": text}
    )
    with pytest.raises(hf_slu.InputError, match="`max_length` must be an integer"):
        slu(text, max_length=0)
