import json
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
import transformers
from transformers import AutoModel, Trainer, TrainingArguments

import hf_slu
from hf_slu.loading import load_model


def test_from_pretrained_restores_saved_weights(trained_model):
    from safetensors.torch import load_file

    saved = load_file(trained_model / "model.safetensors")
    torch.testing.assert_close(
        dict(AutoModel.from_pretrained(trained_model).state_dict()), saved, atol=0, rtol=0
    )


def test_crf_stays_in_fp32(trained_model):
    model = AutoModel.from_pretrained(trained_model, dtype=torch.bfloat16)
    assert model.heads.crf.transitions.dtype == torch.float32
    assert model.predict(["play jazz"])[0]["intent"]


@pytest.mark.parametrize("accumulation", [1, 2])
def test_stock_trainer_reduces_loss(tiny_encoder, english, tmp_path, accumulation):
    data = hf_slu.load_data(english)["train"]
    model, tokenizer = hf_slu.BertForJointIntentSlot.from_encoder(tiny_encoder, **hf_slu.label_config(data))
    arguments = TrainingArguments(
        tmp_path,
        max_steps=30,
        learning_rate=5e-3,
        gradient_accumulation_steps=accumulation,
        remove_unused_columns=False,
        use_cpu=True,
    )
    collator = hf_slu.SluCollator(tokenizer, model.config)
    trainer = Trainer(model, arguments, data_collator=collator, train_dataset=data, eval_dataset=data)
    before = trainer.evaluate()["eval_loss"]
    assert trainer.train().training_loss < before
    assert trainer.evaluate()["eval_loss"] < 0.6 * before


def test_from_pretrained_rejects_bare_encoder(tiny_encoder):
    with pytest.raises(hf_slu.InputError, match="not a trained"):
        hf_slu.BertForJointIntentSlot.from_pretrained(tiny_encoder)


def test_label_names_follow_intents(trained_model):
    config = AutoModel.from_pretrained(trained_model).config
    stock = transformers.PreTrainedConfig.from_json_file(trained_model / "config.json")
    assert config.id2label == stock.id2label == dict(enumerate(config.intents))
    assert stock.label2id[config.intents[2]] == 2
    assert (config.id2tag[0], config.tag2id[f"I-{config.slot_labels[1]}"]) == ("O", 4)
    config.intents = [*config.intents, "new"]
    assert config.label2id["new"] == config.num_labels - 1


def test_from_pretrained_renames_intents_with_id2label(bilstm_model):
    model = hf_slu.BiLSTMNNLU.from_pretrained(pretrained_model_name_or_path=bilstm_model)
    id2label = {index: intent.upper() for index, intent in model.config.id2label.items()}
    renamed = hf_slu.BiLSTMNNLU.from_pretrained(bilstm_model, id2label=id2label)
    [expected], [actual] = model.predict(["play jazz"]), renamed.predict(["play jazz"])
    assert actual == {**expected, "intent": expected["intent"].upper()}
    assert renamed.config.label2id == {intent: index for index, intent in id2label.items()}


def test_from_encoder_takes_stock_label_arguments(tiny_encoder):
    model, _ = hf_slu.BertForJointIntentSlot.from_encoder(
        tiny_encoder, id2label={1: "b", 0: "a"}, token=False
    )
    assert (model.config.intents, model.config.label2id) == (["a", "b"], {"a": 0, "b": 1})
    assert "token" not in model.config.to_dict()
    assert model.predict(["play jazz"])[0]["intent"] in "ab"


def test_forward_takes_stock_arguments(trained_model):
    model, tokenizer = load_model(trained_model)
    inputs = tokenizer(["play some music", "stop"], padding=True, return_tensors="pt")
    labels = torch.tensor([1, 0])
    output = model(**inputs, labels=labels, output_hidden_states=True)
    assert output.loss == model(**inputs, intent_labels=labels, output_hidden_states=True).loss
    assert output.loss > model(**inputs, labels=output.logits.argmax(1)).loss
    assert output.hidden_states[-1].size(2) == model.heads.input_size
    actual = model(**inputs, labels=labels, return_dict=False)
    assert type(actual) is tuple
    torch.testing.assert_close(actual[:2], (output.loss, output.logits))
    with pytest.raises(hf_slu.InputError, match="one intent id per example"):
        model(**inputs, labels=inputs["input_ids"])
    with pytest.raises(hf_slu.InputError, match="label_smoothing_factor"):
        model(**inputs, tag_ids=torch.zeros_like(inputs["first_pieces"]))
    with pytest.raises(TypeError, match="position_ids"):
        model(**inputs, position_ids=inputs["input_ids"])


def test_hidden_states_match_stock_encoder(tiny_encoder):
    model, tokenizer = hf_slu.BertForJointIntentSlot.from_encoder(tiny_encoder, intents=["a"])
    inputs = tokenizer(["play some music", "stop"], padding=True, return_tensors="pt")
    actual = model.eval()(**inputs, output_hidden_states=True).hidden_states
    stock = AutoModel.from_pretrained(tiny_encoder, output_hidden_states=True)
    torch.testing.assert_close(actual, stock(inputs["input_ids"], inputs["attention_mask"]).hidden_states)


def test_training_step_reads_no_tensor_on_host(trained_model, english, monkeypatch):
    # A meta tensor has no values, so `.item()`, `nonzero` and `if tensor` raise on it. It has no autocast.
    monkeypatch.setattr(torch, "autocast", lambda *args, **kwargs: nullcontext())
    model, tokenizer = load_model(trained_model)
    batch = hf_slu.SluCollator(tokenizer, model.config)(list(hf_slu.load_data(english)["train"].take(4)))
    model.train().to("meta")
    model(**{name: tensor.to("meta") for name, tensor in batch.items()}).loss.backward()


def test_language_model_on_accelerator_has_exact_loss_and_reads_no_tensor_on_host(monkeypatch):
    model = AutoModel.from_pretrained(Path(__file__).parents[1] / "stored" / "format_2" / "lm")
    torch.manual_seed(0)
    inputs = {
        "input_ids": torch.randint(4, 100, (4, 6)),
        "attention_mask": (torch.arange(6) < torch.tensor([[6], [3], [2], [5]])).long(),
        "language_ids": torch.arange(4) % len(model.config.languages),
    }
    expected = model(**inputs)
    with monkeypatch.context() as patch:
        patch.setattr(torch.Tensor, "is_cpu", False, raising=False)
        torch.testing.assert_close(dict(model(**inputs)), dict(expected))
    model.train().to("meta")(**{name: tensor.to("meta") for name, tensor in inputs.items()}).loss.backward()


def test_accelerator_attention_mask_gives_same_logits(bert_model, monkeypatch):
    model, tokenizer = load_model(bert_model)
    inputs = tokenizer(["play some music now", "stop"], padding=True, return_tensors="pt")
    expected = model(**inputs).logits
    monkeypatch.setattr(torch.Tensor, "is_cpu", False, raising=False)
    torch.testing.assert_close(model(**inputs, output_hidden_states=True).logits, expected)


def test_saved_models_run_without_hf_slu(bert_model, bilstm_model, run_python, tmp_path):
    source = """
import json
from contextlib import nullcontext
from pathlib import Path, sys
sys.modules["hf_slu"] = None
from transformers import AutoModel, AutoTokenizer, pipeline
results, text = [], "Play [SEP] jazz at 6:45am"
for directory in sys.argv[2:]:
    model = AutoModel.from_pretrained(directory, trust_remote_code=True)
    tokenizer = AutoTokenizer.from_pretrained(directory, trust_remote_code=True)
    slu = pipeline("slu", model=directory, trust_remote_code=True)
    logits = model(**tokenizer(text, return_tensors="pt")).logits
    results.append([model.predict([text])[0], slu(text), model.config.id2label[logits.argmax().item()]])
slu.save_pretrained(sys.argv[1])
assert pipeline(model=sys.argv[1], trust_remote_code=True)(text) == slu(text)
print(json.dumps(results))
"""
    result = run_python(source, tmp_path / "saved", bert_model, bilstm_model)
    assert result.returncode == 0, result.stderr
    for actual, directory in zip(json.loads(result.stdout), (bert_model, bilstm_model), strict=True):
        [expected] = hf_slu.load_predictor(directory).predict(["Play [SEP] jazz at 6:45am"])
        assert actual == [expected, expected, expected["intent"]]


def test_saved_code_has_license_notice_and_no_torchscript(trained_model):
    for path in trained_model.glob("*.py"):
        source = path.read_text("utf-8")
        assert "SPDX-License-Identifier: Apache-2.0" in source, path.name
        assert "torch.jit" not in source
