import inspect

import pytest
from transformers import AutoModel, DataCollatorWithPadding, Trainer, TrainingArguments

import hf_slu
from hf_slu.loading import load_model


@pytest.fixture(scope="module")
def records(english):
    return hf_slu.load_data(english)["train"].shuffle(0).select(range(48))


@pytest.fixture
def create_trainer(bilstm_model, records, tmp_path):
    def create_with_options(compute_metrics=None, **options):
        model, tokenizer = load_model(bilstm_model)
        args = TrainingArguments(tmp_path, use_cpu=True, **options)
        return hf_slu.SluTrainer(
            model, args, None, records, records, tokenizer, compute_metrics=compute_metrics
        ), args

    return create_with_options


def test_signature_matches_trainer():
    assert list(inspect.signature(hf_slu.SluTrainer).parameters) == list(
        inspect.signature(Trainer).parameters
    )


def test_arguments_of_caller_are_unchanged(create_trainer, tmp_path):
    _, args = create_trainer(metric_for_best_model="semer")
    assert (
        args.to_dict() == TrainingArguments(tmp_path, use_cpu=True, metric_for_best_model="semer").to_dict()
    )


def test_evaluate_adds_scores_to_stock_metrics(create_trainer, records, tmp_path):
    def compute_metrics(output):
        return {"accuracy": (output.predictions.argmax(1) == output.label_ids).mean()}

    trainer, _ = create_trainer(compute_metrics)
    args = TrainingArguments(tmp_path, use_cpu=True, remove_unused_columns=False)
    expected = Trainer(trainer.model, args, trainer.data_collator, compute_metrics=compute_metrics).evaluate(
        records
    )
    metrics = trainer.evaluate()
    assert metrics["eval_loss"] == expected["eval_loss"]
    assert (
        metrics["eval_accuracy"]
        == expected["eval_accuracy"]
        == pytest.approx(metrics["eval_intent_accuracy"])
    )
    assert all(isinstance(value, int | float) for value in metrics.values())
    assert trainer.evaluate({"dev": records})["eval_dev_semer"] == metrics["eval_semer"]
    assert trainer.predict(records).metrics["test_exact_match"] == metrics["eval_exact_match"]


def test_predict_accepts_unlabelled_records(create_trainer, records):
    output = create_trainer()[0].predict(records.select_columns("text"))
    assert len(output.predictions) == len(records) and "test_exact_match" not in output.metrics


def test_tokenized_records_are_scored(bilstm_model, records, tmp_path):
    model, tokenizer = load_model(bilstm_model)
    tokenized = records.map(
        lambda rows: hf_slu.preprocess_records(rows, tokenizer, model.config), batched=True
    )
    args = TrainingArguments(tmp_path, use_cpu=True)
    expected = hf_slu.SluTrainer(model, args, processing_class=tokenizer).evaluate(records)
    actual = hf_slu.SluTrainer(
        model, args, DataCollatorWithPadding(tokenizer), processing_class=tokenizer
    ).evaluate(tokenized)
    assert (actual["eval_loss"], actual["eval_semer"]) == pytest.approx(
        (expected["eval_loss"], expected["eval_semer"])
    )


def test_error_rate_keeps_lowest_checkpoint_which_is_loadable(create_trainer):
    options = {
        "max_steps": 3,
        "eval_strategy": "steps",
        "eval_steps": 1,
        "save_steps": 1,
        "learning_rate": 0.3,
    }
    trainer, _ = create_trainer(**options, metric_for_best_model="semer", load_best_model_at_end=True)
    trainer.train()
    error_rates = [entry["eval_semer"] for entry in trainer.state.log_history if "eval_semer" in entry]
    assert trainer.evaluate()["eval_semer"] == min(error_rates) < max(error_rates)
    assert AutoModel.from_pretrained(trainer.state.best_model_checkpoint).predict(["stop"])


@pytest.mark.parametrize("trainer_class", [Trainer, hf_slu.SluTrainer])
@pytest.mark.parametrize("arguments_class", [TrainingArguments, hf_slu.SluTrainingArguments])
@pytest.mark.parametrize("as_list", [False, True])
def test_preprocessed_records_have_same_loss_as_records(
    trainer_class, arguments_class, as_list, bilstm_model, records, tmp_path
):
    model, tokenizer = load_model(bilstm_model)
    features = records.map(
        hf_slu.preprocess_records, fn_kwargs={"tokenizer": tokenizer, "config": model.config}
    )
    features = list(features.remove_columns(records.column_names)) if as_list else features
    args = arguments_class(tmp_path, use_cpu=True)
    actual = trainer_class(model, args, eval_dataset=features, processing_class=tokenizer).evaluate()
    expected = hf_slu.SluTrainer(model, args, hf_slu.SluCollator(tokenizer, model.config)).evaluate(records)
    assert actual["eval_loss"] == pytest.approx(expected["eval_loss"])


@pytest.mark.parametrize(("options", "expected"), [({}, 0.1), ({"label_smoothing_factor": 0.2}, 0.2)])
def test_label_smoothing_of_model_is_default(create_trainer, options, expected):
    assert create_trainer(**options)[0].model.config.label_smoothing == expected


def test_arguments_without_metric_select_lowest_loss(tmp_path):
    args = hf_slu.SluTrainingArguments(
        tmp_path, metric_for_best_model=None, eval_strategy="steps", load_best_model_at_end=True
    )
    assert (args.metric_for_best_model, args.greater_is_better) == ("loss", False)
