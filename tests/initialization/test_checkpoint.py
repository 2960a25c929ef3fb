"""Training that continues from a trained model."""

import shutil

import pytest
from transformers import AutoModel

import hf_slu
from hf_slu.data import write_records
from hf_slu.loading import load_model


def test_new_labels_are_appended(trained_model, tmp_path):
    row = {"text": "call the vet", "intent": "vet", "slots": [{"label": "animal", "start": 9, "end": 12}]}
    write_records([row], tmp_path / "new.jsonl")
    settings = {"model_name_or_path": trained_model, "num_train_epochs": 0}
    hf_slu.train(train_data=tmp_path / "new.jsonl", output_dir=tmp_path / "out", **settings)
    old, new = (AutoModel.from_pretrained(directory) for directory in (trained_model, tmp_path / "out"))
    assert new.config.intents == [*old.config.intents, "vet"]
    assert new.config.slot_labels == [*old.config.slot_labels, "animal"]
    assert new.heads.intent[-1].weight[:-1].equal(old.heads.intent[-1].weight)
    assert new.heads.crf.transitions[:-2, :-2].equal(old.heads.crf.transitions)


def test_trained_bilstm_rejects_other_script_and_size(bilstm_model, english, hindi, tmp_path):
    settings = {"model_name_or_path": bilstm_model, "output_dir": tmp_path}
    with pytest.raises(hf_slu.InputError, match="does not know most words"):
        hf_slu.train(train_data=hindi, allow_missing_labels=True, **settings)
    with pytest.raises(hf_slu.InputError, match="`hidden_size` is 64"):
        hf_slu.train(train_data=english, hidden_size=64, **settings)
    with pytest.raises(hf_slu.InputError, match="`tokenizer` is for a new vocabulary"):
        hf_slu.train(train_data=english, tokenizer="words", **settings)


def test_trained_model_keeps_its_config(english, tiny_settings, tmp_path):
    train_options = {"train_data": english, "num_train_epochs": 0}
    hf_slu.train(**tiny_settings["bilstm"], **train_options, pooling="mean", output_dir=tmp_path / "first")
    later = {**train_options, "model_name_or_path": tmp_path / "first", "output_dir": tmp_path / "later"}
    with pytest.raises(hf_slu.InputError, match=r"`pooling` is max, but .* mean"):
        hf_slu.train(**later, pooling="max")
    hf_slu.train(**later)
    assert AutoModel.from_pretrained(tmp_path / "later").config.pooling == "mean"


def test_preset_keeps_config_values_that_it_does_not_set(english, tiny_encoder, tmp_path):
    provided = {"train_data": english, "preset": "paper-mbert", "max_steps": 1, "head_size": 8}
    first, second = tmp_path / "first", tmp_path / "second"
    hf_slu.train(**provided, model_name_or_path=tiny_encoder, output_dir=first, intent_guides_slots=True)
    hf_slu.train(**provided, model_name_or_path=first, output_dir=second)
    assert load_model(second)[0].config.intent_guides_slots
    with pytest.raises(hf_slu.InputError, match=r"`pooling` is mean, but .* is trained with max"):
        hf_slu.train(**provided, model_name_or_path=first, output_dir=tmp_path / "third", pooling="mean")


def test_data_without_old_labels_is_rejected_unless_allowed(bilstm_model, english, tmp_path):
    new_data = tmp_path / "new.jsonl"
    write_records([{"text": "call the vet", "intent": "vet"}], new_data)
    options = {"model_name_or_path": bilstm_model, "max_steps": 1}
    with pytest.raises(hf_slu.InputError, match=r"model's intents .* add the data that it was trained on"):
        hf_slu.train(new_data, tmp_path / "model", **options)
    with pytest.raises(hf_slu.InputError, match="model's intents"):
        hf_slu.train(new_data, tmp_path / "model", num_train_epochs=0, **options)
    hf_slu.train([english, new_data], tmp_path / "model", **options)
    hf_slu.train(new_data, tmp_path / "other", allow_missing_labels=True, **options)


@pytest.mark.parametrize(("temperature", "is_kept"), [(0.5, True), (1.0, False)])
def test_few_held_out_records_do_not_replace_fitted_calibration(temperature, is_kept, bert_model, tmp_path):
    start = shutil.copytree(bert_model, tmp_path / "start")
    old = AutoModel.from_pretrained(start)
    old.config.temperature = temperature
    old.config.save_pretrained(start)
    write_records([{"text": f"call the vet {n}", "intent": "vet"} for n in range(12)], tmp_path / "new.jsonl")
    scores = hf_slu.train(
        tmp_path / "new.jsonl", tmp_path / "next", model_name_or_path=start, num_train_epochs=0
    )
    assert "train rows" not in scores
    new = AutoModel.from_pretrained(tmp_path / "next")
    before, after = (
        (model.config.temperature, model.heads.intent[-1].bias[0].item()) for model in (old, new)
    )
    assert (before == after) is is_kept


def test_adding_intent_without_training_rejects_records_of_some_old_intents(bert_model, english, tmp_path):
    new_data = tmp_path / "new.csv"
    new_data.write_text("text,intent\ncall the vet,vet\nmusic,play_music\n")
    options = {"model_name_or_path": bert_model, "num_train_epochs": 0}
    with pytest.raises(hf_slu.InputError, match=r"\(play_music\), which would replace their earlier"):
        hf_slu.train(new_data, tmp_path / "model", **options)
    hf_slu.train([english, new_data], tmp_path / "model", **options)
    hf_slu.train(new_data, tmp_path / "other", allow_missing_labels=True, **options)
