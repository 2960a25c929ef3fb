"""Tiny models for every test directory. Nothing here downloads anything."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")

import hf_slu

CASES = Path(__file__).parent / "cases"
SAMPLE = Path(hf_slu.__file__).parent / "sample"


def _read_records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@pytest.fixture
def run_python(tmp_path):
    """Run Python source in a new process, with an empty cache of remote code."""

    def run_source(source, *arguments):
        environment = os.environ | {"HF_MODULES_CACHE": str(tmp_path / "modules")}
        command = [sys.executable, "-c", source, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env=environment, input="")

    return run_source


@pytest.fixture(scope="session")
def hard_texts():
    return _read_records(CASES / "texts.jsonl")


@pytest.fixture(scope="session")
def english():
    return SAMPLE / "en.jsonl"


@pytest.fixture(scope="session")
def hindi():
    return SAMPLE / "hi.jsonl"


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("HF_SLU_DATA"):
        pytest.skip("HF_SLU_DATA does not name a directory of public corpora")
    return Path(os.environ["HF_SLU_DATA"])


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, hard_texts, english, hindi):
    """A random two-layer BERT whose WordPiece vocabulary covers the test data."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    from hf_slu.core.text_encoding import split_words

    texts = [record["text"].lower() for record in hard_texts + _read_records(english) + _read_records(hindi)]
    letters = sorted(set("".join(texts)))
    words = sorted({text[start:end] for text in texts for start, end in split_words(text)})
    tokens = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *words])
    tokens |= dict.fromkeys(f"##{letter}" for letter in letters)
    directory = tmp_path_factory.mktemp("encoder")
    vocabulary = {token: index for index, token in enumerate(tokens)}
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    config = BertConfig(vocab_size=len(tokens), max_position_embeddings=128, **sizes)
    BertModel(config).save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def tiny_settings(tiny_encoder):
    """For each architecture, arguments of `hf_slu.train` that train in a second or two."""
    return {
        "bert": {"model_name_or_path": tiny_encoder, "train_embeddings": True, "learning_rate": 3e-3},
        "bilstm": {
            "architecture": "bilstm",
            "embedding_init": "random",
            "embedding_size": 32,
            "hidden_size": 32,
            "learning_rate": 2e-2,
        },
    }


def _train_model(tmp_path_factory, english, settings):
    directory = tmp_path_factory.mktemp("trained") / "model"
    hf_slu.train(train_data=english, output_dir=directory, num_train_epochs=10, **settings)
    return directory


@pytest.fixture(scope="session")
def bert_model(tmp_path_factory, english, tiny_settings):
    return _train_model(tmp_path_factory, english, tiny_settings["bert"])


@pytest.fixture(scope="session")
def bilstm_model(tmp_path_factory, english, tiny_settings):
    return _train_model(tmp_path_factory, english, tiny_settings["bilstm"])


@pytest.fixture(params=["bert", "bilstm"])
def trained_model(request):
    return request.getfixturevalue(f"{request.param}_model")


@pytest.fixture(scope="session")
def read_texts():
    return lambda path: [record["text"] for record in _read_records(path)]


@pytest.fixture(scope="session")
def lm_settings():
    return {"embedding_size": 24, "hidden_size": 20, "num_hidden_layers": 2, "disable_tqdm": True}


@pytest.fixture(scope="session")
def shared_lm(tmp_path_factory, english, hindi, lm_settings):
    """A two-layer language model of English and Hindi."""
    directory = tmp_path_factory.mktemp("lm") / "shared"
    hf_slu.pretrain_lm([english, hindi], directory, tokenizer="subwords", max_steps=3, **lm_settings)
    return directory
