import pytest
import torch
import transformers
from transformers import AutoModel, AutoTokenizer

import hf_slu

LABELS = {"intents": ["a", "b"], "slot_labels": ["x"]}
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 16}


def test_predict_rejects_tokenizer_without_word_pre_tokenizer(tiny_encoder):
    model, tokenizer = hf_slu.BertForJointIntentSlot.from_encoder(tiny_encoder, **LABELS)
    assert model.predict(["play jazz"], tokenizer)[0]["intent"] in LABELS["intents"]
    with pytest.raises(hf_slu.InputError, match="belongs to another model"):
        model.predict(["play jazz"], AutoTokenizer.from_pretrained(tiny_encoder))


@pytest.mark.parametrize("model_type", ["distilbert", "electra", "albert"])
def test_other_encoders_train_and_reload(model_type, tiny_encoder, english, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    config = transformers.AutoConfig.for_model(model_type, vocab_size=len(tokenizer), **SIZES)
    AutoModel.from_config(config).save_pretrained(tmp_path / "encoder")
    tokenizer.save_pretrained(tmp_path / "encoder")
    hf_slu.train(
        train_data=english, model_name_or_path=tmp_path / "encoder", output_dir=tmp_path / "out", max_steps=2
    )
    model = AutoModel.from_pretrained(tmp_path / "out")
    assert model.encoder.config.model_type == model_type
    assert model.predict(["play jazz"])[0]["intent"] in model.config.intents


def test_from_encoder_keeps_encoder_weights_and_initializes_heads(tiny_encoder):
    # In this mode, memory that nothing has written reads as NaN.
    torch.use_deterministic_algorithms(True)
    try:
        model, _ = hf_slu.BertForJointIntentSlot.from_encoder(tiny_encoder, **LABELS)
    finally:
        torch.use_deterministic_algorithms(False)
    pretrained = AutoModel.from_pretrained(tiny_encoder).state_dict()
    assert all(torch.equal(weight, pretrained[name]) for name, weight in model.encoder.state_dict().items())
    assert all(weight.isfinite().all() for weight in model.parameters())


def test_from_encoder_builds_same_heads_as_train(tiny_encoder, bert_model, english):
    labels = hf_slu.label_config(hf_slu.load_data(english)["train"])
    model, _ = hf_slu.BertForJointIntentSlot.from_encoder(tiny_encoder, intent_head="prototypes", **labels)
    expected = AutoModel.from_pretrained(bert_model)
    assert str(model.heads) == str(expected.heads)
    assert model.config.pooling == expected.config.pooling
