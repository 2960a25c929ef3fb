import json

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, MPNetConfig, MPNetModel

import hf_slu
from hf_slu.core.records import to_record
from hf_slu.data import read_records, to_dataset
from hf_slu.initialization import bert
from hf_slu.initialization.prototypes import fit_prototypes, initialize_prototype_head, split_label_name
from hf_slu.training.arguments import BertArguments

EXAMPLES = [
    ("play some jazz", "play_music"),
    ("play a song", "play_music"),
    ("set an alarm for seven", "set_alarm"),
    ("wake me up at seven", "set_alarm"),
    ("turn off the light", "turn_off"),
]


@pytest.fixture
def model_and_tokenizer(tiny_encoder):
    intents = sorted({intent for _, intent in EXAMPLES})
    model, tokenizer = hf_slu.BertForJointIntentSlot.from_encoder(
        tiny_encoder, intents=intents, intent_head="prototypes"
    )
    initialize_prototype_head(model.heads.intent, is_trained=False)
    return model, tokenizer


def read_intent_head(directory):
    return json.loads((directory / "config.json").read_text())["intent_head"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("card_arrival", "card arrival"),
        ("AMAZON.StopIntent", "amazon stop intent"),
        ("faq/ask-price", "faq ask price"),
        ("गाना_चलाओ", "गाना चलाओ"),
    ],
)
def test_split_label_name(name, expected):
    assert split_label_name(name) == expected


def test_prototypes_classify_their_examples_without_training(model_and_tokenizer):
    model, tokenizer = model_and_tokenizer
    fit_prototypes(model, tokenizer, EXAMPLES)
    *predictions, unrelated = model.predict([*(text for text, _ in EXAMPLES), "दिल्ली में आज मौसम"])
    assert [prediction["intent"] for prediction in predictions] == [intent for _, intent in EXAMPLES]
    assert unrelated["intent_score"] < min(prediction["intent_score"] for prediction in predictions)


def test_intent_without_examples_keeps_its_logit(model_and_tokenizer):
    model, tokenizer = model_and_tokenizer
    fit_prototypes(model, tokenizer, EXAMPLES)
    inputs = tokenizer("turn off the fan", return_tensors="pt")
    before = model(**inputs).logits[0]
    fit_prototypes(model, tokenizer, [("play the radio", "play_music")])
    assert torch.isclose(model(**inputs).logits[0], before).tolist() == [False, True, True]


def test_examples_equal_to_their_names_give_finite_weights(model_and_tokenizer):
    model, tokenizer = model_and_tokenizer
    fit_prototypes(model, tokenizer, [(split_label_name(name), name) for name in model.config.intents])
    assert model.predict(["set alarm"])[0]["intent"] == "set_alarm"


def test_saved_prototypes_are_of_all_records_and_the_final_encoder(english, tiny_settings, tmp_path):
    hf_slu.train(english, tmp_path, augment=False, max_steps=4, **tiny_settings["bert"])
    model, tokenizer = AutoModel.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    saved = model.heads.intent[-1].weight.clone()
    fit_prototypes(model, tokenizer, [(record["text"], record["intent"]) for record in read_records(english)])
    assert torch.cosine_similarity(saved, model.heads.intent[-1].weight).min() > 0.95


@pytest.mark.parametrize(
    ("intent_count", "record_count", "expected"),
    [(2, 200, "prototypes"), (2, 202, "classifier"), (1, 20, "classifier")],
)
def test_default_head_depends_on_records_per_intent(
    intent_count, record_count, expected, tiny_encoder, tmp_path
):
    records = [
        {"text": f"play {index}", "intent": f"intent{index % intent_count}", "slots": []}
        for index in range(record_count)
    ]
    options = {"model_name_or_path": tiny_encoder, "holdout": 0, "num_train_epochs": 0}
    hf_slu.train(to_dataset(map(to_record, records)), tmp_path, **options)
    assert read_intent_head(tmp_path) == expected


def test_out_of_scope_records_do_not_select_the_head(tiny_encoder, tmp_path):
    intents = ["play", "stop"] * 5 + ["none"] * 300
    records = [to_record({"text": f"play {index}", "intent": intent}) for index, intent in enumerate(intents)]
    options = {"model_name_or_path": tiny_encoder, "holdout": 0, "num_train_epochs": 0}
    hf_slu.train(to_dataset(records), tmp_path, out_of_scope_intent="none", **options)
    assert read_intent_head(tmp_path) == "prototypes"


def test_relative_position_embeddings_are_frozen(tiny_encoder, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder)
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    MPNetModel(MPNetConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(tmp_path)
    arguments = BertArguments(model_name_or_path=str(tmp_path), frozen_layers=1)
    model, _ = bert.build_model(arguments, {"intents": ["yes", "no"]}, [], [], 2)
    trainable = [name for name, weight in model.encoder.named_parameters() if weight.requires_grad]
    assert trainable
    assert all(name.startswith("encoder.layer.1.") for name in trainable)


def test_classifier_option_selects_classifier(english, tiny_encoder, tmp_path):
    hf_slu.train(english, tmp_path, model_name_or_path=tiny_encoder, intent_dropout=0.3, num_train_epochs=0)
    assert read_intent_head(tmp_path) == "classifier"


def test_intent_is_added_without_training_and_calibration_is_kept(bert_model, tmp_path):
    (tmp_path / "new.csv").write_text("text,intent\nदिल्ली में आज मौसम,other_intent\n", encoding="utf-8")
    hf_slu.train(tmp_path / "new.csv", tmp_path / "next", model_name_or_path=bert_model, num_train_epochs=0)
    before, after = map(AutoModel.from_pretrained, (bert_model, tmp_path / "next"))
    assert after.predict(["दिल्ली में आज मौसम"])[0]["intent"] == "other_intent"
    assert set(after.heads.intent[-1].bias.tolist()) == set(before.heads.intent[-1].bias.tolist())
    assert after.heads.intent[-1].weight[:-1].equal(before.heads.intent[-1].weight)


def test_prototypes_without_training_include_held_out_records(english, tiny_encoder, tmp_path):
    options = {"model_name_or_path": tiny_encoder, "num_train_epochs": 0, "augment": False}
    records = to_dataset(list(read_records(english))[::2])
    hf_slu.train(records, tmp_path / "default", **options)
    hf_slu.train(records, tmp_path / "all", holdout=0, **options)
    weights = (
        AutoModel.from_pretrained(tmp_path / name).heads.intent[-1].weight for name in ("default", "all")
    )
    torch.testing.assert_close(*weights, atol=1e-2, rtol=0)
