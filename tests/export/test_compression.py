"""Exports of models with `embedding_code_count`."""

import json

import numpy as np
import onnxruntime
import pytest
import torch
from onnx import TensorProto
from tokenizers import Tokenizer, models, processors

import hf_slu
from hf_slu.core.onnx_backend import load_tokenizer
from hf_slu.export.builder import GraphBuilder
from hf_slu.export.product_quantization import add_product_quantized_table, quantize_embeddings
from hf_slu.export.quantization import (
    add_quantized_weight,
    quantize_rows,
)
from hf_slu.export.sizing import RESERVED_BYTES, compute_export_size
from hf_slu.export.vocabulary import serialize_tokenizer, sort_vocabulary
from hf_slu.loading import load_model

TOKENS = [
    "[UNK]",
    "[PAD]",
    "कला",
    "##ा",
    "internationally",
    "international",
    "कल",
    "1",
    "##0",
    "😀x",
    "😀",
    "[CLS]",
]


def evaluate_int8_matrix(graph, value):
    graph.add_output("result", TensorProto.INT8, [None] * 2, value)
    return onnxruntime.InferenceSession(graph.model.SerializeToString()).run(None, {})[0]


def measure_size(directory):
    return sum(path.stat().st_size for path in directory.iterdir())


@pytest.mark.parametrize("shape", [(1, 1), (7, 5), (48, 100)])
def test_packed_weights_unpack_exactly(shape):
    weight = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    weight[0] = 1
    graph = GraphBuilder(pack_weights=True)
    integers, _ = add_quantized_weight(graph, weight, 127)
    np.testing.assert_array_equal(evaluate_int8_matrix(graph, integers), quantize_rows(weight, 18)[0])
    assert graph.model.ByteSize() < 2 / 3 * weight.size + 2 * len(weight) + 700


def test_product_quantized_table_decodes_exactly():
    rng, graph = np.random.default_rng(0), GraphBuilder()
    codebooks = rng.integers(-127, 128, (4, 256, 8), np.int8)
    table = np.hstack([rng.choice(codebook, 5000) for codebook in codebooks])
    np.testing.assert_array_equal(
        evaluate_int8_matrix(graph, add_product_quantized_table(graph, table, 4)), table
    )
    assert graph.model.ByteSize() < 5000 * 4 + codebooks.size + 500


def test_quantize_embeddings_exploits_correlation_and_is_idempotent():
    # 16 columns of rank 4: after the rotation, each of 4 codes has only one dimension to quantize.
    rng = np.random.default_rng(0)
    table = (rng.normal(size=(3000, 4)) @ rng.normal(size=(4, 16))).astype(np.float32)
    quantized, rotation = quantize_embeddings(table, 4)
    assert max(len(np.unique(group, axis=0)) for group in np.hsplit(quantized, 4)) <= 256
    assert (quantized @ rotation.T - table).std() < 0.03 * table.std()
    np.testing.assert_array_equal(quantize_embeddings(quantized, 4)[0], quantized)
    with pytest.raises(hf_slu.InputError, match="does not divide"):
        quantize_embeddings(table, 3)


@pytest.mark.parametrize(
    "model",
    [
        models.WordPiece({token: index for index, token in enumerate(TOKENS)}, unk_token="[UNK]"),
        models.Unigram([(token, -1 / len(token)) for token in TOKENS], unk_id=0),
        models.BPE(
            {"[UNK]": 0, "[PAD]": 1, "ल": 2, "कल": 3, "क": 4, "[CLS]": 5}, [("क", "ल")], unk_token="[UNK]"
        ),
    ],
    ids=["WordPiece", "Unigram", "BPE"],
)
def test_compressed_tokenizer_gives_the_same_tokens(model, tmp_path):
    tokenizer = Tokenizer(model)
    tokenizer.add_special_tokens(["[UNK]", "[PAD]", "[CLS]"])
    tokenizer.add_tokens(["added"])
    special_tokens = [("[CLS]", tokenizer.token_to_id("[CLS]"))]
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A", special_tokens=special_tokens)
    spec = json.loads(tokenizer.to_str())
    old_ids = sort_vocabulary(spec, pad_token_id=1)
    [(name, content)] = serialize_tokenizer(spec, compress=True).items()
    (tmp_path / name).write_bytes(content)
    loaded = load_tokenizer(tmp_path / name)
    assert old_ids[1] == 1
    assert old_ids != sorted(old_ids)
    for text in ("कला", "कलाा", "internationally", "international", "10", "😀x", "z", "added"):
        assert [old_ids[new] for new in loaded.encode(text).ids] == tokenizer.encode(text).ids


def test_compressed_export_is_smaller_and_size_is_known_before_training(
    bilstm_model, compressed_export, bilstm_export
):
    trained, tokenizer = load_model(bilstm_model)
    trained.config.embedding_code_count = 16
    untrained = hf_slu.BiLSTMNNLU(trained.config)
    table, rng_state = untrained.embeddings.weight.clone(), torch.get_rng_state()
    size = measure_size(compressed_export)
    assert size <= compute_export_size(untrained, tokenizer) <= size + RESERVED_BYTES
    assert size < measure_size(bilstm_export)
    assert torch.equal(untrained.embeddings.weight, table)
    assert torch.equal(torch.get_rng_state(), rng_state)


def test_export_reports_loss_of_product_quantization_without_failing(bilstm_model, tmp_path):
    model, tokenizer = load_model(bilstm_model)
    model.config.embedding_code_count = 1
    for component in (model, tokenizer):
        component.save_pretrained(tmp_path / "model")
    assert hf_slu.export_model(tmp_path / "model", tmp_path / "export").agreement < 0.7


def test_export_removes_tokenizer_file_of_replaced_export(bilstm_model, compressed_model, tmp_path):
    hf_slu.export_model(bilstm_model, tmp_path)
    hf_slu.export_model(compressed_model, tmp_path, overwrite_output_dir=True)
    assert [path.name for path in tmp_path.glob("tokenizer*")] == ["tokenizer.json.gz"]
