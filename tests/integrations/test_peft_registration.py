import peft
import pytest
import torch
from transformers import AutoModel, Trainer, TrainingArguments

import hf_slu
from hf_slu.loading import load_model

TEXTS = ["wake me up at seven tomorrow", "stop"]


@pytest.mark.parametrize("options", [{}, {"task_type": "SEQ_CLS"}, {"target_modules": "all-linear"}])
def test_lora_trains_saves_and_reloads_heads(bert_model, english, tmp_path, options):
    base, tokenizer = load_model(bert_model)
    initial = base.heads.crf.transitions.clone()
    model = peft.get_peft_model(base, peft.LoraConfig(r=2, **options))
    data = hf_slu.load_data(english)["train"].map(
        hf_slu.preprocess_records, batched=True, fn_kwargs={"tokenizer": tokenizer, "config": base.config}
    )
    arguments = TrainingArguments(tmp_path, max_steps=3, learning_rate=1e-2, use_cpu=True, save_strategy="no")
    trainer = Trainer(model, arguments, train_dataset=data, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()
    assert not torch.equal(model.heads.crf.transitions, initial)
    expected = model.predict(TEXTS)
    assert expected != hf_slu.load_predictor(bert_model).predict(TEXTS)
    reloaded = peft.PeftModel.from_pretrained(AutoModel.from_pretrained(bert_model), tmp_path)
    assert reloaded.predict(TEXTS) == expected
    assert AutoModel.from_pretrained(tmp_path).predict(TEXTS) == expected
    reloaded.merge_and_unload().save_pretrained(tmp_path / "merged")
    merged = AutoModel.from_pretrained(tmp_path / "merged").predict(TEXTS, tokenizer)
    assert merged[0]["intent_score"] == pytest.approx(expected[0]["intent_score"], abs=1e-4)
