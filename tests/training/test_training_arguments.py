import math
from types import SimpleNamespace

import pytest
import torch

import hf_slu
from hf_slu.initialization import bert
from hf_slu.training.training_arguments import create_training_arguments


@pytest.fixture
def record_steps(english, tiny_settings, tmp_path, monkeypatch):
    """Train for one epoch, and return the trainer and what each forward pass ran with."""
    steps, compute_loss = [], hf_slu.SluTrainer.compute_loss

    def record_step(trainer, model, inputs, **kwargs):
        dtypes = []
        with model.heads.slot[-1].register_forward_hook(lambda layer, _, output: dtypes.append(output.dtype)):
            loss = compute_loss(trainer, model, inputs, **kwargs)
        steps.append(SimpleNamespace(trainer=trainer, dtype=dtypes[0], batch_size=len(inputs["input_ids"])))
        return loss

    def run_training(**options):
        monkeypatch.setattr(hf_slu.SluTrainer, "compute_loss", record_step)
        hf_slu.train(
            english,
            tmp_path,
            num_train_epochs=1,
            holdout=0.1,
            use_cpu=True,
            **tiny_settings["bert"],
            **options,
        )
        return steps[0].trainer, steps

    return run_training


@pytest.mark.parametrize(("bf16", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_bf16_sets_compute_dtype(record_steps, bf16, dtype):
    assert {step.dtype for step in record_steps(bf16=bf16)[1]} == {dtype}


def test_batch_options_set_step_count(record_steps):
    trainer, steps = record_steps(per_device_train_batch_size=10, gradient_accumulation_steps=2)
    assert steps[0].batch_size == 10
    assert trainer.state.global_step == trainer.args.eval_steps == math.ceil(len(steps) / 2)


def test_activation_checkpointing_reaches_encoder(record_steps):
    trainer, _ = record_steps(activation_checkpointing=True)
    assert trainer.model.encoder.is_gradient_checkpointing


def test_strategy_no_disables_evaluation_and_checkpoints(record_steps, tmp_path):
    trainer, _ = record_steps(eval_strategy="no", save_strategy="no")
    assert not any("eval_exact_match" in entry for entry in trainer.state.log_history)
    assert not list(tmp_path.glob("checkpoint-*"))


def test_error_rate_metric_selects_lowest_value(record_steps):
    trainer, _ = record_steps(eval_steps=4, metric_for_best_model="semer", label_smoothing_factor=0.1)
    error_rates = [entry["eval_semer"] for entry in trainer.state.log_history if "eval_semer" in entry]
    assert trainer.state.best_metric == min(error_rates) < max(error_rates)
    assert trainer.model.config.label_smoothing == 0.1


def test_loss_can_select_checkpoint(record_steps):
    trainer, _ = record_steps(eval_steps=8, metric_for_best_model="loss")
    assert trainer.state.best_metric == min(
        entry.get("eval_loss", math.inf) for entry in trainer.state.log_history
    )


def test_schedule_counts_gpus_of_one_process(monkeypatch, tmp_path):
    monkeypatch.setattr(hf_slu.SluTrainingArguments, "n_gpu", 4)
    args = create_training_arguments({"output_dir": tmp_path, "num_train_epochs": 3}, 12_800)
    assert args.eval_steps == 12_800 // (4 * 32)


def test_use_cpu_ignores_bf16_support_of_gpu(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    model = SimpleNamespace(
        heads=SimpleNamespace(input_size=768), config=SimpleNamespace(intent_head="classifier")
    )
    assert [
        bert.get_training_defaults(bert.get_defaults({}, None) | {"use_cpu": use_cpu}, model, 10, 10)["bf16"]
        for use_cpu in (False, True)
    ] == [True, False]
