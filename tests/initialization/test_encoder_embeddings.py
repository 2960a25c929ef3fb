import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoModel, PreTrainedTokenizerFast

import hf_slu
from hf_slu.data import read_records
from hf_slu.initialization import encoder_embeddings
from hf_slu.initialization.encoder_embeddings import EncoderEmbeddings, compute_token_features
from hf_slu.initialization.encoder_vocabulary import EncoderVocabulary
from hf_slu.loading import load_model
from hf_slu.scoring import score


@pytest.fixture(autouse=True)
def temporary_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def settings(tiny_settings, tiny_encoder, english, tmp_path):
    paths = {"embedding_model": tiny_encoder, "train_data": english, "output_dir": tmp_path / "model"}
    return tiny_settings["bilstm"] | paths | {"embedding_init": None}


def test_vocabulary_has_words_of_named_languages_only(tiny_encoder):
    vocabulary = EncoderVocabulary(str(tiny_encoder))
    english, bilingual = (
        vocabulary.create_tokenizer_factory(["play jazz"], tags)(None)
        for tags in (["en-US", "not a tag"], ["en", "hi"])
    )
    assert english.tokenize("Weather मौसम") == ["weather", "<unk>"]
    assert bilingual.tokenize("Weather मौसम") == ["weather", "मौसम"]


def test_small_vocabulary_spells_out_rare_words(tiny_encoder):
    build_tokenizer = EncoderVocabulary(str(tiny_encoder)).create_tokenizer_factory(["play the jazz"], ["en"])
    tokenizer = build_tokenizer(120)
    assert len(tokenizer) == 120
    assert tokenizer.tokenize("play alarm") == ["play", "a", "##l", "##a", "##r", "##m"]
    assert build_tokenizer(5).tokenize("jazz") == ["j", "##a", "##z", "##z"]


def test_embeddings_read_no_values_on_an_accelerator():
    embeddings = EncoderEmbeddings(torch.nn.Embedding(5, 4), torch.randn(5, 3)).to("meta")
    assert embeddings(torch.zeros(2, 7, dtype=torch.long, device="meta")).shape == (2, 7, 4)


def test_unigram_vocabulary_keeps_encoder_segmentation(tmp_path):
    tokens = ["<s>", "</s>", "<unk>", "▁", "▁play", "▁ja", "zz", "▁stop", *"playjzsto"]
    backend = Tokenizer(models.Unigram([(token, -1.0) for token in tokens], 2))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    special_tokens = {"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"}
    PreTrainedTokenizerFast(tokenizer_object=backend, **special_tokens).save_pretrained(tmp_path)
    vocabulary = EncoderVocabulary(str(tmp_path))
    tokenizer = vocabulary.create_tokenizer_factory(["play jazz"], [])(None)
    assert tokenizer.tokenize("Play jazz stop") == ["▁play", "▁ja", "zz", "▁", *"stop"]
    assert vocabulary.encode_token("zz") == [0, 6, 1]


def test_features_are_cached_until_encoder_changes(tiny_encoder, tmp_path, monkeypatch):
    directory = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    vocabulary = EncoderVocabulary(str(directory))
    tokenizer = vocabulary.create_tokenizer_factory(["play jazz"], [])(None)
    random_state = torch.get_rng_state()
    features = compute_token_features(vocabulary, tokenizer)
    assert torch.equal(torch.get_rng_state(), random_state)
    with monkeypatch.context() as patch:
        patch.delattr(encoder_embeddings, "load_encoder")
        assert torch.equal(compute_token_features(vocabulary, tokenizer), features)
    weights = load_file(directory / "model.safetensors")
    weights["embeddings.word_embeddings.weight"] = weights["embeddings.word_embeddings.weight"].flip(0)
    save_file(weights, directory / "model.safetensors")
    assert not torch.allclose(compute_token_features(vocabulary, tokenizer), features)


def test_model_reads_unseen_words_through_encoder_features(settings, tiny_encoder, tmp_path):
    # In this encoder, each Hindi word has the features of its translation.
    pairs = {"weather": "मौसम", "alarm": "अलार्म", "today": "आज"}
    directory = shutil.copytree(tiny_encoder, tmp_path / "aligned")
    encoder, token_ids = AutoModel.from_pretrained(directory), EncoderVocabulary(str(directory)).encode_token
    table = encoder.get_input_embeddings().weight.data
    for source, target in pairs.items():
        table[token_ids(target)[1]] = table[token_ids(source)[1]]
    encoder.save_pretrained(directory)
    (tmp_path / "lexicon.txt").write_text("stop रोको\n")
    target = {"target_language": "hi", "lexicon": tmp_path / "lexicon.txt", "noise_rate": 0}
    hf_slu.train(**settings | target | {"embedding_model": directory}, num_train_epochs=4)
    model, tokenizer = load_model(tmp_path / "model")
    assert type(model.embeddings) is torch.nn.Embedding and model.config.uses_wordfreq
    sources, targets = (model.predict(list(words), tokenizer) for words in (pairs, pairs.values()))
    assert len({round(prediction["intent_score"], 3) for prediction in sources}) == len(pairs)
    for source, target in zip(sources, targets, strict=True):
        assert target["intent"] == source["intent"]
        assert target["intent_score"] == pytest.approx(source["intent_score"], abs=1e-4)


def test_export_fits_max_size_and_keeps_accuracy(settings, english, tmp_path):
    del settings["hidden_size"], settings["embedding_size"]
    hf_slu.train(**settings, max_size="100kB", num_train_epochs=8)
    hf_slu.export_model(tmp_path / "model", tmp_path / "export")
    assert 90_000 < sum(path.stat().st_size for path in (tmp_path / "export").rglob("*")) <= 100_000
    records = list(read_records(english))
    predictions = [hf_slu.load_predictor(tmp_path / name).predict(records) for name in ("model", "export")]
    assert score(records, predictions[0])["intent_accuracy"] > 0.5
    assert score(*predictions)["intent_accuracy"] > 0.9


def test_language_model_aligns_languages_and_initializes_tagger(
    settings, tiny_encoder, english, hindi, tmp_path
):
    encoder = {"embedding_init": "encoder", "embedding_model": tiny_encoder}
    sizes = {"embedding_size": 32, "hidden_size": 32}
    hf_slu.pretrain_lm([english, hindi], tmp_path / "lm", **encoder, **sizes, max_steps=3)
    lm = AutoModel.from_pretrained(tmp_path / "lm")
    expected = lm.merge_embeddings([0])
    assert expected.std(0).min() > 0
    torch.testing.assert_close(lm.merge_embeddings([1]), expected)
    hf_slu.train(**settings | encoder, model_name_or_path=tmp_path / "lm", num_train_epochs=0)
    torch.testing.assert_close(load_model(tmp_path / "model")[0].embeddings.weight, expected)
    assert json.loads((tmp_path / "model/config.json").read_bytes())["uses_wordfreq"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"embedding_init": "random"}, "`embedding_model` needs `embedding_init` encoder"),
        ({"embedding_init": "encoder", "tokenizer": "words"}, "`tokenizer` has no effect"),
        ({"embedding_model": "/no/such"}, "/no/such"),
        ({"max_size": "20kB"}, "smallest model needs"),
    ],
)
def test_train_rejects_invalid_embedding_options(settings, options, message):
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.train(**settings | options)
