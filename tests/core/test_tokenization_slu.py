from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoTokenizer, DataCollatorWithPadding, PreTrainedTokenizerFast

import hf_slu

STORED = Path(__file__).parents[1] / "stored"
TEXTS = ["wake me at 6:45am, thanks", "明日の札幌の天気は？", "", "play unheard-of zydeco"]


def assert_forward_matches_predict(model, inputs, texts):
    predictor = model.create_predictor()
    output = model(**inputs)
    assert [model.config.id2label[index] for index in output.logits.argmax(1).tolist()] == [
        prediction["intent"] for prediction in predictor.predict(texts)
    ]
    for row, encoded in enumerate(predictor.text_encoder.encode(texts)):
        expected = model.compute_logits(predictor.text_encoder.make_batch([encoded]))
        torch.testing.assert_close(output.logits[row], expected.intent[0], atol=1e-4, rtol=0)
        word_count = len(encoded.spans)
        torch.testing.assert_close(
            output.slot_logits[row, :word_count], expected.slot[0, :word_count], atol=1e-4, rtol=0
        )


@pytest.fixture
def model(trained_model):
    return AutoModel.from_pretrained(trained_model)


@pytest.fixture
def tokenizer(trained_model):
    return AutoTokenizer.from_pretrained(trained_model)


@pytest.mark.parametrize(
    "options",
    [
        {"padding": True},
        {"padding": True, "padding_side": "left"},
        {"padding": "max_length", "max_length": 40},
        {"padding": True, "pad_to_multiple_of": 8, "return_token_type_ids": True},
    ],
)
def test_forward_on_padded_batch_matches_predict(model, tokenizer, hard_texts, options):
    texts = TEXTS + [record["text"] for record in hard_texts[:8]]
    assert_forward_matches_predict(model, tokenizer(texts, return_tensors="pt", **options), texts)


def test_forward_on_single_or_collated_texts_matches_predict(model, tokenizer):
    for text in TEXTS:
        assert_forward_matches_predict(model, tokenizer(text, return_tensors="pt"), [text])
    batch = DataCollatorWithPadding(tokenizer)([tokenizer(text) for text in TEXTS])
    assert_forward_matches_predict(model, batch, TEXTS)
    assert_forward_matches_predict(model, tokenizer.pad(tokenizer(TEXTS), return_tensors="pt"), TEXTS)


@pytest.mark.parametrize("return_tensors", [None, "np", "pt"])
def test_tokenizer_extends_output_of_stock_class(tokenizer, trained_model, return_tensors):
    options = {"padding": True, "truncation": True, "max_length": 6, "return_tensors": return_tensors}
    actual = tokenizer(TEXTS, **options)
    first_pieces = actual.pop("first_pieces")
    expected = PreTrainedTokenizerFast.from_pretrained(trained_model)(TEXTS, **options)
    torch.testing.assert_close(dict(actual), dict(expected))
    assert actual.word_ids(0) == expected.word_ids(0)
    assert type(first_pieces) is type(expected["input_ids"])
    assert torch.as_tensor(first_pieces).max() == 4


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("play jazz", {"text_pair": "now"}),
        (["play", "jazz"], {"is_split_into_words": True}),
        ("play [SEP] </s> jazz", {"split_special_tokens": False}),
        ("play jazz", {"add_special_tokens": False}),
    ],
)
def test_forward_rejects_input_without_word_starts(model, tokenizer, text, options):
    with pytest.raises(hf_slu.InputError, match="first_pieces"):
        model(**tokenizer(text, return_tensors="pt", **options))


@pytest.mark.parametrize("name", ["format_1/bert", "format_1/bilstm", "format_2/bert", "format_2/bilstm"])
def test_old_format_raises_with_generic_tokenizer_and_works_with_slu_tokenizer(name):
    model = AutoModel.from_pretrained(STORED / name)
    with pytest.raises(hf_slu.InputError, match=r"SluTokenizer\.from_pretrained"):
        model(**AutoTokenizer.from_pretrained(STORED / name)("play jazz", return_tensors="pt"))
    inputs = hf_slu.SluTokenizer.from_pretrained(STORED / name)(TEXTS, padding=True, return_tensors="pt")
    assert_forward_matches_predict(model, inputs, TEXTS)
