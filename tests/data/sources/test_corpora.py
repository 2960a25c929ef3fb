"""Built-in corpora and their builders, with downloads from a server on loopback."""

import json
import shutil
import threading
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from hf_slu.dataset_scripts import Massive, Mtop, Snips, Xsid

from hf_slu import InputError
from hf_slu.data import DataReader, get_corpus_credit, get_corpus_license
from hf_slu.data.sources.corpora import CORPORA
from hf_slu.data.sources.temporary_files import compute_sha256


def make_massive_file(*texts):
    rows = [{"partition": "train", "utt": t, "annot_utt": f"[x : {t}]", "intent": "i"} for t in texts]
    return "".join(json.dumps(row) + "\n" for row in rows)


SEQ = {"seq.in": "a", "seq.out": "B-x", "label": "i"}
FILES = {
    "massive/1.1/data/hi-IN.jsonl": make_massive_file("a"),
    "mtop/hi/train.txt": "1\tIN:i\t0:1:SL:x\ta\td\thi_IN\t[IN:i [SL:x a ] ]\t{}\n",
    **{f"snips/{split}/{name}": line for split in ("train", "dev", "test") for name, line in SEQ.items()},
    **{f"xsid/de.{split}.conll": "# intent = i\n1\ta\ti\tB-x\n" for split in ("valid", "test")},
}
BUILDERS = {
    Massive: ("hi-IN", "massive.tar.gz", ["train"]),
    Mtop: ("hi", "mtop.zip", ["train"]),
    Snips: ("en", "snips/", ["train", "validation", "test"]),
    Xsid: ("de", "xsid/", ["validation", "test"]),
}


@pytest.fixture
def serve(save, tmp_path, monkeypatch):
    """Points a corpus at a server that holds it in its original layout."""
    site = tmp_path / "site"
    for name, content in FILES.items():
        save(f"site/{name}", content)
    shutil.make_archive(str(site / "massive"), "gztar", site / "massive")
    shutil.make_archive(str(site / "mtop"), "zip", site, "mtop")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.delenv("HF_SLU_DATA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)

    def serve_corpus(name, path, sha256=None):
        url = f"http://127.0.0.1:{server.server_port}/{path}"
        checksums = {path: sha256 or compute_sha256(site / path)} if not path.endswith("/") else {}
        monkeypatch.setitem(CORPORA, name, replace(CORPORA[name], url=url, checksums=checksums))

    yield serve_corpus
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize("builder_class", BUILDERS)
def test_builders_download_once(builder_class, serve, tmp_path):
    locale, path, splits = BUILDERS[builder_class]
    serve(builder_class.CORPUS, path)
    for _ in range(2):
        builder = builder_class(config_name=locale, cache_dir=str(tmp_path / "built"))
        builder.download_and_prepare()
        data = builder.as_dataset()
        assert list(data) == splits
        assert data[splits[0]][0]["slots"] == [{"label": "x", "start": 0, "end": 1, "value": "a"}]
        shutil.rmtree(tmp_path / "site", ignore_errors=True)


def test_builder_cache_is_invalidated_by_data_change(save, tmp_path):
    def create_builder():
        return Massive(config_name="hi-IN", data_dir=str(tmp_path), cache_dir=str(tmp_path / "built"))

    reused = create_builder()
    for texts in (["a"], ["b"], ["b", "c"], ["a"]):
        save("massive/1.1/data/hi-IN.jsonl", make_massive_file(*texts))
        for builder in (reused, create_builder()):
            builder.download_and_prepare()
            assert list(builder.as_dataset("train")["text"]) == texts
    save("massive/1.1/data/hi-IN.jsonl", make_massive_file("a", " "))
    with pytest.raises(InputError, match="line 2"):
        reused.download_and_prepare()


def test_failed_download_is_not_cached(serve, tmp_path):
    for path, message in (("absent.zip", "404"), ("mtop.zip", "SHA256")):
        serve("mtop", path, "0" * 64)
        with pytest.raises(InputError, match=f"mtop:hi: .*{message}.*`data_dir`"):
            DataReader("mtop:hi")
        assert not list(tmp_path.glob("cache/corpora/*"))
    serve("mtop", "mtop.zip")
    assert DataReader("mtop:hi").splits == ["train"]


def test_error_page_is_not_cached(serve, save, tmp_path):
    serve("xsid", "xsid/")
    save("site/xsid/de.test.conll", "<html>Sign in to continue</html>")
    with pytest.raises(InputError, match="cannot download"):
        DataReader("xsid:de")
    assert not list(tmp_path.glob("cache/corpora/*"))


def test_checksums_match_local_copies(real_data):
    for name in ("snips", "xsid"):
        checksums = CORPORA[name].checksums
        assert {file: compute_sha256(real_data / name / file) for file in checksums} == checksums


def test_data_dir_accepts_archive_or_directory(serve, tmp_path, read):
    for data_dir in ("site", "site/massive", "site/massive.tar.gz"):
        assert read("massive:hi", data_dir=tmp_path / data_dir) == [("a", "i", [("x", "a")])]
    assert read(f"{tmp_path}/site/massive.tar.gz:hi-IN") == [("a", "i", [("x", "a")])]


@pytest.mark.parametrize("source", ["massive", "massive:xx-XX", "massive:zh"])
def test_ambiguous_locale_error_lists_choices(source):
    with pytest.raises(InputError, match=r"choose from af-ZA, .* zh-TW"):
        DataReader(source)


def test_get_corpus_credit():
    assert "CC BY 4.0" in get_corpus_credit("massive:en-US")
    assert get_corpus_license("massive:en-US") == "CC-BY-4.0"
    assert get_corpus_credit("mine.jsonl") is None


def test_row_counts_name_a_corpus_file_in_full(save, read, tmp_path, caplog):
    path = save("xsid/de.test.conll", "# intent = greet\nhallo\tO\n")
    with caplog.at_level("INFO", "hf_slu"):
        read("xsid:de", "test", data_dir=tmp_path)
    assert f"from {path} (1)" in caplog.text
