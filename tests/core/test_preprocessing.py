import pytest
import torch
from datasets import Dataset
from transformers import DataCollatorWithPadding, Trainer, TrainingArguments

import hf_slu
from hf_slu.loading import load_model


@pytest.mark.parametrize("batched", [False, True])
def test_padded_features_match_slu_collator(trained_model, english, batched):
    model, tokenizer = load_model(trained_model)
    records = hf_slu.load_data(english)["train"].take(20)
    features = records.map(
        hf_slu.preprocess_records,
        batched=batched,
        fn_kwargs={"tokenizer": tokenizer, "config": model.config},
        remove_columns=records.column_names,
    )
    expected = hf_slu.SluCollator(tokenizer, model.config)(list(records))
    for rows in (features, features.with_format("torch")):
        torch.testing.assert_close(dict(DataCollatorWithPadding(tokenizer)(list(rows))), expected)


def test_preprocess_records_rejects_intent_id(bilstm_model):
    model, tokenizer = load_model(bilstm_model)
    with pytest.raises(hf_slu.InputError, match="got the id 3"):
        hf_slu.preprocess_records({"text": "stop", "intent": 3}, tokenizer, model.config)


def test_stock_trainer_evaluates_text_classification_dataset(bert_model, english, tmp_path):
    model, tokenizer = load_model(bert_model)
    records = list(hf_slu.load_data(english)["train"].take(30))
    rows = [{"text": row["text"], "label": model.config.label2id[row["intent"]]} for row in records]
    data = Dataset.from_list(rows).map(lambda batch: tokenizer(batch["text"], truncation=True), batched=True)

    def compute_metrics(evaluation):
        logits, labels = evaluation
        return {"accuracy": (logits.argmax(-1) == labels).mean()}

    arguments = TrainingArguments(tmp_path, use_cpu=True)
    trainer = Trainer(model, arguments, processing_class=tokenizer, compute_metrics=compute_metrics)
    metrics = trainer.evaluate(data)
    pairs = zip(model.predict(records), records, strict=True)
    assert metrics["eval_accuracy"] == sum(left["intent"] == right["intent"] for left, right in pairs) / 30
    assert metrics["eval_loss"] > 0
