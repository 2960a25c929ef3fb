"""The graph's arithmetic, on random models."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from transformers import AutoConfig

import hf_slu
from hf_slu.core.modeling_bilstm import pool_word_embeddings
from hf_slu.core.text_encoding import pad_sequences
from hf_slu.export.builder import FLOAT, INT64, GraphBuilder
from hf_slu.export.graph import build_onnx_graph
from hf_slu.export.heads import EncoderValues
from hf_slu.export.lstm import add_word_pooling
from hf_slu.export.verification import verify_export
from hf_slu.loading import load_model

LABELS = {"intents": ["a", "b", "c"], "slot_labels": ["x", "y"], "head_size": 16}
ENCODER = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": 50}


def build_bilstm(**settings):
    sizes = {"vocab_size": 50, "embedding_size": 24, "hidden_size": 20}
    return hf_slu.BiLSTMNNLU(hf_slu.BiLSTMNNLUConfig(**LABELS, **sizes | settings))


def build_transformer(model_type):
    encoder = AutoConfig.for_model(model_type, **ENCODER, initializer_range=0.2, intermediate_size=32)
    return hf_slu.BertForJointIntentSlot(
        hf_slu.BertForJointIntentSlotConfig(**LABELS, encoder_config=encoder, words_share_pieces=True)
    )


MODELS = {
    "one layer": lambda: build_bilstm(pooling="max", domains=["d", "e"], head_layers=0),
    "two layers": lambda: build_bilstm(num_hidden_layers=2, intent_guides_slots=False, temperature=0.5),
    "words": lambda: build_bilstm(reads_words=True),
    "bert": lambda: build_transformer("bert"),
    "xlm-roberta": lambda: build_transformer("xlm-roberta"),
    "mpnet": lambda: build_transformer("mpnet"),
}


def find_word_starts(row):
    """Token id n starts n % 5 words: it continues a word, or several words share it, as in Japanese."""
    return [index for index in range(1, len(row) - 1) for _ in range(row[index] % 5 or index == 1)]


def make_batch(rows):
    return {
        "input_ids": pad_sequences(rows, 1),
        "attention_mask": pad_sequences([[1] * len(row) for row in rows], 0),
        "first_pieces": pad_sequences(list(map(find_word_starts, rows)), -1),
    }


def run_model(model, batch):
    return [output.numpy(force=True) for output in model.heads.decode(model.compute_logits(batch))]


@pytest.fixture(scope="module", params=MODELS)
def model_and_graph(request):
    torch.manual_seed(0)
    model = MODELS[request.param]().eval()
    # Larger weights than a new model's, so that an error in any layer shows in the scores.
    for name, weight in model.named_parameters():
        if not name.startswith("encoder") or name.endswith("bias"):
            torch.nn.init.normal_(weight, std=0.3)
    return model, build_onnx_graph(model)


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return [rng.integers(2, 50, length).tolist() for length in (2, 3, 4, 7, 12, 40)]


def test_graph_scores_match_model(model_and_graph, rows):
    model, graph = model_and_graph
    batch = make_batch(rows)
    expected, actual = run_model(model, batch), onnxruntime.InferenceSession(graph).run(None, batch)
    for classes in (0, 1):
        np.testing.assert_allclose(actual[classes], expected[classes], atol=0.04)
    words = batch["first_pieces"] >= 0
    same = words & (actual[2] == expected[2])
    # Quantization flips near ties.
    assert same.sum() > 0.75 * words.sum()
    np.testing.assert_allclose(actual[3][same], expected[3][same], atol=0.06)


def test_graph_outputs_are_batch_invariant(model_and_graph, rows):
    session = onnxruntime.InferenceSession(model_and_graph[1])
    batched = session.run(None, make_batch(rows))
    for index, row in enumerate(rows):
        for unbatched, batched_output in zip(session.run(None, make_batch([row])), batched, strict=True):
            np.testing.assert_allclose(unbatched[0], batched_output[index, : unbatched.shape[1]], atol=2e-6)


def test_word_pooling_matches_model(rows):
    batch, graph = make_batch(rows), GraphBuilder()
    embeddings = torch.randn(*batch["input_ids"].shape, 4, generator=torch.Generator().manual_seed(0))
    inputs = embeddings, *(torch.from_numpy(batch[name]) for name in ("attention_mask", "first_pieces"))
    pooled = add_word_pooling(
        graph, EncoderValues(*(graph.Identity(x.transpose(0, 1).numpy()) for x in inputs))
    )
    for name, element_type, value in zip(pooled._fields, (FLOAT, INT64, INT64), pooled, strict=True):
        graph.add_output(name, element_type, None, value)
    outputs = onnxruntime.InferenceSession(graph.model.SerializeToString()).run(None, {})
    for actual, expected in zip(outputs, pool_word_embeddings(*inputs), strict=True):
        np.testing.assert_allclose(actual.swapaxes(0, 1), expected.numpy(), atol=1e-5)


def test_tag_bias_is_added_to_slot_logits(model_and_graph, rows):
    batch = make_batch(rows[2:])
    tag_bias = np.zeros((*batch["first_pieces"].shape, 5), np.float32)
    tag_bias[range(4), 0, [3, 0, 1, 3]] = 30
    _, _, tags, scores = onnxruntime.InferenceSession(model_and_graph[1]).run(
        None, batch | {"tag_bias": tag_bias}
    )
    assert tags[:, 0].tolist() == [3, 0, 1, 3]
    assert scores[:, 0].min() > 0.99


def test_lstm_maximum_products_do_not_overflow():
    # With equal weights and inputs, every pair of products is as great as it can be.
    model = build_bilstm().eval()
    for name, weight in model.named_parameters():
        if not name.startswith("heads"):
            torch.nn.init.constant_(weight, 0.5 if name.startswith("embeddings") else 0.02)
    torch.nn.init.constant_(model.heads.intent[-1].weight[0], 1.0)
    batch = make_batch([[2] * 6])
    actual = onnxruntime.InferenceSession(build_onnx_graph(model)).run(None, batch)
    np.testing.assert_allclose(actual[0], run_model(model, batch)[0], atol=0.005)


def test_matmul_weights_cannot_overflow_int16(bert_export):
    # A CPU with VNNI cannot show an overflow, so the stored weights are checked too.
    graph = onnx.load(bert_export / "model.onnx").graph
    stored = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    maxima = [abs(stored[node.input[1]]).max() for node in graph.node if node.op_type.startswith("MatMulInt")]
    assert 2 * 255 * int(max(maxima)) < 2**15


def test_verify_export_accepts_untrained_model(bilstm_model, texts, tmp_path):
    trained, tokenizer = load_model(bilstm_model)
    torch.manual_seed(0)
    untrained = hf_slu.BiLSTMNNLU(trained.config)
    for component in (untrained, tokenizer):
        component.save_pretrained(tmp_path / "model")
    # Its predictions are nearly tied, so rounding changes some.
    assert hf_slu.export_model(tmp_path / "model", tmp_path / "export").agreement < 1
    with pytest.raises(hf_slu.InputError, match="disagrees"):
        verify_export(trained.create_predictor(tokenizer), hf_slu.load_predictor(tmp_path / "export"), texts)
