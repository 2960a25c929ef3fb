from types import SimpleNamespace

import pytest
from torch import nn

import hf_slu
from hf_slu.data import read_records
from hf_slu.initialization import bert
from hf_slu.training.train import parse_train_options


@pytest.mark.parametrize(
    ("encoder_class", "hidden_size", "target_language", "expected"),
    [
        ("BertForMaskedLM", 768, ["hi"], 7),
        ("XLMRobertaForMaskedLM", 768, ["hi"], 7),
        ("BertForMaskedLM", 768, [], 3),
        ("BertModel", 768, ["hi"], 3),
        (None, 768, ["hi"], 3),
        ("BertModel", 384, ["hi"], 5),
    ],
)
def test_default_epochs_depend_on_encoder(encoder_class, hidden_size, target_language, expected):
    model = SimpleNamespace(
        heads=SimpleNamespace(input_size=hidden_size),
        config=SimpleNamespace(intent_head="classifier"),
        encoder=SimpleNamespace(config=SimpleNamespace(architectures=encoder_class and [encoder_class])),
    )
    options = bert.get_defaults({}, None) | {"target_language": target_language}
    defaults = bert.get_training_defaults(options, model, 11_500, 11_500)
    assert defaults["num_train_epochs"] == expected


@pytest.mark.parametrize(
    ("provided", "expected"),
    [
        ({"num_train_epochs": 1}, {0.0}),
        ({"num_train_epochs": 2}, {0.0, 0.1}),
        ({"num_train_epochs": 1, "max_steps": 1000}, {0.0, 0.1}),
        ({"num_train_epochs": 1, "hidden_dropout": 0.3}, {0.0, 0.3}),
        ({"num_train_epochs": 1, "preset": "paper-mbert"}, {0.1}),
    ],
)
def test_single_epoch_disables_encoder_dropout(english, tiny_encoder, provided, expected):
    _, options = parse_train_options({"model_name_or_path": str(tiny_encoder), **provided})
    arguments = options.parse_arguments(bert.ARGUMENTS)
    records = list(read_records(english))
    model, _ = bert.build_model(arguments, hf_slu.label_config(records), [], [], len(records))
    assert {module.p for module in model.encoder.modules() if isinstance(module, nn.Dropout)} == expected


def test_single_epoch_keeps_learning_rates_of_trained_model(tiny_encoder, bert_model):
    rates = [
        parse_train_options({"model_name_or_path": str(start), "num_train_epochs": 1})[1].values[
            "head_learning_rate"
        ]
        for start in (tiny_encoder, bert_model)
    ]
    assert rates == [3e-3, 1e-3]
