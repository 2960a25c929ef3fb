import gzip

import pytest
import torch
from transformers import AutoModel, AutoTokenizer

import hf_slu
from hf_slu.training.arguments import collect_options
from hf_slu.training.train import parse_train_options

LABELS = {"intents": ["a"], "slot_labels": []}


def build_initial_model(texts, **settings):
    family, options = parse_train_options(collect_options(settings))
    model, tokenizer = family.build_model(options.parse_arguments(family.ARGUMENTS), LABELS, texts, ["en"])
    return model.eval(), tokenizer


def get_embedding(model, tokenizer, token):
    return model.embeddings.weight[tokenizer.get_vocab()[token]].detach()


@pytest.fixture(scope="module")
def lm(shared_lm):
    return AutoModel.from_pretrained(shared_lm), AutoTokenizer.from_pretrained(shared_lm)


@pytest.mark.parametrize("language", [0, 1])
def test_initialized_encoder_matches_lm_states(shared_lm, lm, language, english, hindi, read_texts):
    texts = read_texts([english, hindi][language])
    model, tokenizer = build_initial_model(texts, model_name_or_path=shared_lm)
    inputs, lm_inputs = (one(texts, padding=True, return_tensors="pt") for one in (tokenizer, lm[1]))
    states = lm[0](**lm_inputs, language_ids=torch.full([len(texts)], language))
    expected, real = (
        torch.cat([states.forward_states, states.backward_states], 2),
        inputs.attention_mask.bool(),
    )
    assert torch.equal(model.encode(**inputs).states[real], expected[real])
    assert len(tokenizer) < len(lm[1])


def test_bilingual_data_merges_vocabularies(shared_lm, lm, english, hindi, read_texts):
    model, tokenizer = build_initial_model(
        read_texts(english)[:30] + read_texts(hindi), model_name_or_path=shared_lm
    )
    merged = lm[0].merge_embeddings([0, 1])
    for token in lm[0].counts.any(0).nonzero()[:, 0].tolist():
        assert torch.equal(get_embedding(model, tokenizer, lm[1].convert_ids_to_tokens(token)), merged[token])


@pytest.mark.parametrize(("lstm", "embeddings"), [("lm", "random"), ("random", "lm")])
def test_lstm_and_embeddings_are_initialized_separately(shared_lm, lm, english, read_texts, lstm, embeddings):
    model, tokenizer = build_initial_model(
        read_texts(english), model_name_or_path=shared_lm, lstm_init=lstm, embedding_init=embeddings
    )
    initialized = lm[0].merge_embeddings([0])[lm[1].get_vocab()["▁the"]]
    assert torch.equal(get_embedding(model, tokenizer, "▁the"), initialized) == (embeddings == "lm")
    assert torch.equal(
        model.lstm.backwards.weight_hh_l0[:1, :5], lm[0].lstm.backwards.weight_hh_l0[:1, :5]
    ) == (lstm == "lm")


def test_starting_model_implies_architecture(shared_lm, english, tmp_path):
    for source, directory in [
        (shared_lm, tmp_path / "initialized"),
        (tmp_path / "initialized", tmp_path / "continued"),
    ]:
        hf_slu.train(train_data=english, model_name_or_path=source, output_dir=directory, max_steps=2)
        assert isinstance(AutoModel.from_pretrained(directory), hf_slu.BiLSTMNNLU)
        assert hf_slu.load_predictor(directory).predict(["play jazz"])[0]["intent"]


@pytest.mark.parametrize("embedding_size", [2, 3, 5])
def test_vec_file_of_any_size_preserves_angles(tmp_path, embedding_size):
    (tmp_path / "a.vec").write_text("4 3\nPlay 1 0 1 \nplay 9 9 9\njazz 0 2 0\nunseen 2 0 2\n")
    model, tokenizer = build_initial_model(
        ["play jazz"] * 2,
        fasttext_vectors=tmp_path / "a.vec",
        tokenizer="words",
        embedding_size=embedding_size,
    )
    play, jazz, unseen = (get_embedding(model, tokenizer, word)[:3] for word in ("play", "jazz", "unseen"))
    assert torch.cosine_similarity(play, unseen, 0).item() == pytest.approx(1, abs=1e-5)
    assert torch.cosine_similarity(play, jazz, 0).item() == pytest.approx(0, abs=1e-5)


def test_trained_vectors_are_close_for_similar_words(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path))
    lines = [f"play some {genre} music" for genre in ("jazz", "rock")] + [
        "wake me at noon",
        "wake me at dawn",
    ]
    (tmp_path / "text.txt").write_text("\n".join(lines * 300))
    model, tokenizer = build_initial_model(
        ["hello"], fasttext_data=tmp_path / "text.txt", tokenizer="words", embedding_size=16
    )
    jazz, rock, noon = (get_embedding(model, tokenizer, word) for word in ("jazz", "rock", "noon"))
    assert torch.cosine_similarity(jazz, rock, 0) > max(0.9, torch.cosine_similarity(jazz, noon, 0))
    assert jazz.norm().item() != pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("play 1 2\n", "line 1: a .vec file starts"),
        ("2 2\nplay 1 2\njazz 1\n", "line 3: expected a word and 2 numbers"),
        ("1 2\nplay 1 x\n", "line 2: the vector holds"),
        ("1 2\nplay 1 nan\n", "line 2: the vector holds"),
        ("3 2\nplay 1 2\n", "line 2: the file ends after 1 of its 3"),
        ("1 2\nगाना 1 2\n", "for no word"),
    ],
)
def test_invalid_vec_file_error_names_line(tmp_path, content, message):
    (tmp_path / "a.vec").write_text(content, encoding="utf-8")
    with pytest.raises(hf_slu.InputError, match=f"a.vec.*{message}"):
        build_initial_model(["play jazz"] * 2, fasttext_vectors=tmp_path / "a.vec")


def test_compressed_vec_file_is_read(tmp_path):
    content, path = gzip.compress(b"1 2\nplay 3 4\n"), tmp_path / "a.vec.gz"
    path.write_bytes(content)
    model, tokenizer = build_initial_model(["play"] * 2, fasttext_vectors=path, tokenizer="words")
    assert model.embeddings.weight[tokenizer.convert_tokens_to_ids("play"), :2].tolist() == [3, 4]
    path.write_bytes(content[:-10])
    with pytest.raises(hf_slu.InputError, match=r"a\.vec\.gz cannot be read"):
        build_initial_model(["play"] * 2, fasttext_vectors=path)


def test_inapplicable_options_are_rejected(shared_lm):
    for settings, message in [
        ({"architecture": "bilstm", "lstm_init": "lm"}, "needs `model_name_or_path`"),
        ({"model_name_or_path": shared_lm, "architecture": "bert"}, "is for `architecture` bilstm"),
        ({"model_name_or_path": shared_lm, "hidden_size": 7}, "`hidden_size` is 7, but"),
        ({"model_name_or_path": shared_lm, "tokenizer": "words"}, "`tokenizer` is for a new vocabulary"),
        ({"fasttext_vectors": "a.vec", "embedding_init": "random"}, "no effect"),
        ({"fasttext_vectors": "a.vec", "fasttext_data": "a.txt"}, "not both"),
    ]:
        with pytest.raises(hf_slu.InputError, match=message):
            build_initial_model(["play jazz"], **settings)
    with pytest.raises(hf_slu.InputError, match="does not know most words"):
        build_initial_model(["音楽をかけて"], model_name_or_path=shared_lm)
