"""The exported directory."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import hf_slu
from hf_slu.cli import main
from hf_slu.core.onnx_backend import load_tokenizer
from hf_slu.export import contents
from hf_slu.export.card import render_export_card
from hf_slu.export.sizing import RESERVED_BYTES, compute_export_size
from hf_slu.loading import load_model
from hf_slu.reporting.cards import DataSource, ModelCardData, render_model_card


def extract_labels(predictions):
    return [(p["domain"], p["intent"], [(s["label"], s["value"]) for s in p["slots"]]) for p in predictions]


def test_export_matches_model(model_and_export, texts):
    expected, actual = (hf_slu.load_predictor(directory).predict(texts) for directory in model_and_export)
    assert sum(bool(prediction["slots"]) for prediction in actual) > len(texts) / 4
    assert sum(
        a == b for a, b in zip(extract_labels(expected), extract_labels(actual), strict=True)
    ) > 0.95 * len(texts)


def test_export_predictor_is_thread_safe(bilstm_export, texts):
    shared, unbatched = (hf_slu.load_predictor(bilstm_export) for _ in range(2))
    with ThreadPoolExecutor(8) as threads:
        actual = list(threads.map(lambda text: shared.predict([text]), texts))
    assert actual == [unbatched.predict([text]) for text in texts]


@pytest.mark.parametrize(
    "name",
    [*(f"format_{n}/{family}" for n in (1, 2, 3, 4) for family in ("bert", "bilstm")), "format_3/compressed"],
)
def test_stored_export_matches_expected_predictions(name):
    directory = Path(__file__).parent / name
    expected = list(map(json.loads, (directory / "expected.jsonl").read_bytes().splitlines()))
    actual = hf_slu.load_predictor(directory).predict([prediction["text"] for prediction in expected])
    assert extract_labels(actual) == extract_labels(expected)
    assert [p["intent_score"] for p in actual] == pytest.approx(
        [p["intent_score"] for p in expected], abs=0.01
    )


def test_predict_and_evaluate_import_no_torch(bert_export, english):
    script = (
        "import sys; from hf_slu.cli import main;"
        "assert main(['predict', sys.argv[1], 'play jazz']) == main(['evaluate', *sys.argv[1:]]) == 0;"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, bert_export, english], check=True, capture_output=True)


def test_exported_tokenizer_encodes_special_tokens_as_text(model_and_export):
    tokenizer = load_tokenizer(*model_and_export[1].glob("tokenizer.json*"))
    opening, *inner, closing = tokenizer.encode("play [SEP] [CLS] </s> <s>").ids
    assert [opening, closing] == tokenizer.encode("").ids
    assert not {opening, closing} & set(inner)


def test_export_contains_no_local_path(model_and_export):
    model, export = model_and_export
    for file in export.iterdir():
        for path in (model.parent, export.parent, Path(hf_slu.__file__).parent, sys.prefix):
            assert str(path).encode() not in file.read_bytes(), file.name


def test_export_card_keeps_attribution_and_omits_scores():
    card_data = ModelCardData(
        architecture="bert",
        base_model="org/encoder",
        data=[DataSource("corpus", credit="By Asha, under CC BY 4.0.")],
        scores={"corpus": {"exact_match": 0.123}},
        command=["hf-slu", "train"],
    )
    card = render_export_card(render_model_card("name", card_data), [])
    for expected in ("By Asha, under CC BY 4.0.", "base_model: org/encoder", "## Limits", "predict.py"):
        assert expected in card
    for omitted in ("pipeline(", "12.3", "0.123", "hf-slu train"):
        assert omitted not in card


def test_compute_export_size_is_tight_upper_bound(bilstm_model, bilstm_export):
    size = sum(file.stat().st_size for file in bilstm_export.iterdir())
    assert size <= compute_export_size(*load_model(bilstm_model)) <= size + RESERVED_BYTES


def _corrupt_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


@pytest.mark.parametrize(
    ("name", "corrupt", "message"),
    [
        ("model.onnx", _corrupt_byte, "model.onnx is damaged"),
        ("model.onnx", None, "has no model.onnx"),
        ("tokenizer.json", lambda content: content[:100], "tokenizer.json is damaged"),
        ("config.json", lambda content: content.replace(b'"intents"', b'"x"'), "config.json is damaged"),
        ("config.json", lambda content: content.replace(b't_version":', b't_version":9'), "upgrade hf-slu"),
    ],
)
def test_load_export_names_damaged_file(bilstm_export, tmp_path, name, corrupt, message):
    file = shutil.copytree(bilstm_export, tmp_path / "copy") / name
    file.write_bytes(corrupt(file.read_bytes())) if corrupt else file.unlink()
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.load_predictor(file.parent)


def test_export_overwrites_only_an_export_with_flag(bilstm_model, bert_export, english, tmp_path, capsys):
    directory = shutil.copytree(bert_export, tmp_path / "copy")
    command = ["export", str(bilstm_model), str(directory), "--check_data", str(english)]
    assert main(command) == 2
    assert "--overwrite_output_dir" in capsys.readouterr().err
    assert main([*command, "--overwrite_output_dir"]) == 0
    assert "bilstm" in (directory / "config.json").read_text()
    (directory / "notes.txt").touch()
    assert main([*command, "--overwrite_output_dir"]) == 2
    assert "notes.txt" in capsys.readouterr().err


def test_export_preserves_existing_output_directory(bilstm_model, tmp_path):
    inode = tmp_path.stat().st_ino
    hf_slu.export_model(bilstm_model, tmp_path)
    assert tmp_path.stat().st_ino == inode


def test_export_writes_nothing_on_verification_failure(bilstm_model, tmp_path, monkeypatch):
    build_graph = contents.build_onnx_graph

    def build_corrupt_graph(model, token_ids):
        other = load_model(bilstm_model)[0]
        other.heads.slot[-1].weight.data.neg_()
        return build_graph(other, token_ids)

    monkeypatch.setattr(contents, "build_onnx_graph", build_corrupt_graph)
    with pytest.raises(hf_slu.InputError, match="disagrees"):
        hf_slu.export_model(bilstm_model, tmp_path / "export")
    assert not list(tmp_path.iterdir())
