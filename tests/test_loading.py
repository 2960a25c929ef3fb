import json
import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoModel

import hf_slu

OTHER_MODEL = Path(__file__).parent / "stored" / "format_2" / "bilstm"


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def update_config(directory, **changes):
    (directory / "config.json").write_text(
        json.dumps(json.loads((directory / "config.json").read_text()) | changes)
    )


def drop_weight(directory):
    from safetensors.torch import load_file, save_file

    weights = {name: weight.clone() for name, weight in load_file(directory / "model.safetensors").items()}
    del weights["heads.crf.transitions"]
    save_file(weights, directory / "model.safetensors")


def save_pickled_weights(directory):
    torch.save(AutoModel.from_pretrained(directory).state_dict(), directory / "pytorch_model.bin")
    (directory / "model.safetensors").unlink()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda directory: truncate_file(directory / "model.safetensors"), "damaged"),
        (lambda directory: truncate_file(directory / "config.json"), "damaged"),
        (lambda directory: truncate_file(directory / "tokenizer.json"), "cannot be loaded"),
        (lambda directory: (directory / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda directory: (directory / "config.json").unlink(), "no config.json"),
        (lambda directory: update_config(directory, format_version=99), "upgrade hf-slu"),
        (lambda directory: update_config(directory, model_type="bert"), "not one trained by hf-slu"),
        (drop_weight, "lacks 1 weights"),
        (save_pickled_weights, "safetensors"),
        (shutil.rmtree, "no such directory"),
    ],
)
def test_load_predictor_rejects_damaged_directory(trained_model, tmp_path, damage, message):
    directory = shutil.copytree(trained_model, tmp_path / "model")
    damage(directory)
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.load_predictor(directory)


@pytest.mark.parametrize(
    ("file_name", "message"),
    [("tokenizer.json", "tokenizer belongs to another model"), ("model.safetensors", "of different models")],
)
def test_load_predictor_rejects_file_of_another_model(file_name, message, bilstm_model, tmp_path):
    shutil.copytree(bilstm_model, tmp_path, dirs_exist_ok=True)
    shutil.copy(OTHER_MODEL / file_name, tmp_path)
    with pytest.raises(hf_slu.InputError, match=message):
        hf_slu.load_predictor(tmp_path)


def test_loaded_models_do_not_download_kernels(bert_model, tiny_encoder):
    from hf_slu.transforms.lexicon.word_embeddings import load_encoder

    new_model, _ = hf_slu.BertForJointIntentSlot.from_encoder(str(tiny_encoder), intents=["a", "b"])
    for model in (AutoModel.from_pretrained(bert_model), new_model, load_encoder(str(tiny_encoder))):
        assert not any(getattr(module, "use_kernels", False) for module in model.modules())
