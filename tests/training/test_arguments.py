import pytest
from transformers import Trainer

import hf_slu
from hf_slu.training.train import parse_train_options


def test_provided_options_override_preset_which_overrides_defaults():
    values = parse_train_options({"preset": "paper-mbert", "num_train_epochs": 2})[1].values
    assert (values["num_train_epochs"], values["head_learning_rate"], values["average_weights"]) == (
        2,
        None,
        False,
    )


def test_optim_disables_muon_by_default():
    assert parse_train_options({"architecture": "bilstm"})[1].values["muon"]
    assert not parse_train_options({"architecture": "bilstm", "optim": "sgd"})[1].values["muon"]


@pytest.mark.parametrize(
    ("flow", "options", "message"),
    [
        ("train", {"architecture": "bilstm", "optim": "sgd", "muon": True}, "`muon` or `optim`, not both"),
        ("train", {"architecture": "gru"}, "`architecture` must be one of bert, bilstm"),
        ("train", {"hidden_size": 8}, "`hidden_size` is for `architecture` bilstm"),
        ("train", {"architecture": "bilstm", "hidden_size": 0}, "`hidden_size` must be at least 1"),
        ("train", {"teacher": "model"}, "no option `teacher`"),
        ("distill", {"teacher": "model", "model_name_or_path": "lm"}, "no option `model_name_or_path`"),
        ("distill", {"teacher": "model", "frozen_layers": 1}, "no option `frozen_layers`"),
        ("pretrain_lm", {"head_learning_rate": 0.1}, "no option `head_learning_rate`"),
    ],
)
def test_flows_reject_options_that_they_do_not_read(flow, options, message, english, tmp_path):
    with pytest.raises(hf_slu.InputError, match=message):
        getattr(hf_slu, flow)(train_data=english, output_dir=tmp_path, **options)


def test_internal_error_is_not_reported_as_input_error(train_options, monkeypatch):
    monkeypatch.setattr(Trainer, "create_accelerator_and_postprocess", lambda trainer: None + 1)
    with pytest.raises(TypeError):
        hf_slu.train(**train_options)
