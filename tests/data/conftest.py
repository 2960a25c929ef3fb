from dataclasses import replace

import pytest

from hf_slu.data import DataOptions, read_records
from hf_slu.data.sources.corpora import CORPORA


@pytest.fixture(autouse=True)
def disable_downloads(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_SLU_CACHE", str(tmp_path / "cache"))
    for name, corpus in CORPORA.items():
        monkeypatch.setitem(CORPORA, name, replace(corpus, url="unsupported://absent.zip"))


@pytest.fixture
def save(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def read():
    """The records of a source, each as (text, intent, [(label, value)])."""

    def read_tuples(source, split=None, **options):
        records = read_records(source, split, DataOptions(**options))
        return [(r["text"], r["intent"], [(s["label"], s["value"]) for s in r["slots"]]) for r in records]

    return read_tuples
