import json

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import hf_slu
from hf_slu.core.text_encoding import add_word_pre_tokenizer
from hf_slu.export.vocabulary import trim_vocabulary
from hf_slu.languages import find_language


def test_trimmed_export_is_smaller_with_equal_predictions(bert_model, bert_export, texts, tmp_path):
    hf_slu.export_model(bert_model, tmp_path / "export", languages="en")
    trimmed, untrimmed = (
        hf_slu.load_predictor(directory) for directory in (tmp_path / "export", bert_export)
    )
    english = [text for text in texts if text.isascii()]
    assert trimmed.predict(english) == untrimmed.predict(english)
    assert (tmp_path / "export/model.onnx").stat().st_size < (bert_export / "model.onnx").stat().st_size
    assert trimmed.text_encoder.tokenizer.token_to_id("क") is None


def test_trim_vocabulary_preserves_unigram_tokenization():
    tokens = ["<pad>", "▁мир", "▁Play", "▁play", "<unk>", "▁क", "ल", "ा", "▁", "7", "é", "</s>", "<s>"]
    tokenizer = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], unk_id=4))
    tokenizer.add_special_tokens(["<pad>", "<unk>", "<s>", "</s>"])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 11), ("<s>", 12))
    tokenizer = add_word_pre_tokenizer(tokenizer)
    spec = json.loads(tokenizer.to_str())
    token_ids = trim_vocabulary(spec, [find_language("hi")], pad_token_id=0)
    assert set(tokens) - {tokens[old] for old in token_ids} == {"▁мир", "▁Play", "é"}
    text = "Play कला 7 ☃"
    assert [
        token_ids[new] for new in Tokenizer.from_str(json.dumps(spec)).encode(text).ids
    ] == tokenizer.encode(text).ids


def test_trimming_rejects_bilstm_and_bpe(bilstm_model, tmp_path):
    with pytest.raises(hf_slu.InputError, match="for transformers"):
        hf_slu.export_model(bilstm_model, tmp_path / "export", languages=["en"])
    with pytest.raises(hf_slu.InputError, match="not BPE"):
        trim_vocabulary(json.loads(Tokenizer(models.BPE()).to_str()), [find_language("en")], 0)
