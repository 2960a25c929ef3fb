import json

import pytest

import hf_slu
from hf_slu.loading import load_model


def _export_model(tmp_path_factory, model):
    directory = tmp_path_factory.mktemp("exported") / "export"
    hf_slu.export_model(model, directory)
    return directory


@pytest.fixture(scope="session")
def bert_export(tmp_path_factory, bert_model):
    return _export_model(tmp_path_factory, bert_model)


@pytest.fixture(scope="session")
def bilstm_export(tmp_path_factory, bilstm_model):
    return _export_model(tmp_path_factory, bilstm_model)


@pytest.fixture(scope="session")
def compressed_model(tmp_path_factory, bilstm_model):
    """`bilstm_model` with `embedding_code_count`. The export quantizes its table."""
    model, tokenizer = load_model(bilstm_model)
    model.config.embedding_code_count = 16
    directory = tmp_path_factory.mktemp("compressed")
    for component in (model, tokenizer):
        component.save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def compressed_export(tmp_path_factory, compressed_model):
    return _export_model(tmp_path_factory, compressed_model)


@pytest.fixture(params=["bert", "bilstm", "compressed"])
def model_and_export(request):
    return tuple(request.getfixturevalue(f"{request.param}_{kind}") for kind in ("model", "export"))


@pytest.fixture(scope="session")
def texts(english, hard_texts):
    return [record["text"] for record in [*map(json.loads, english.read_bytes().splitlines()), *hard_texts]]
