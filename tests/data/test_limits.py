"""Oversized and malicious files are rejected quickly, with the file name in the error."""

import gzip
import io
import pickle
import tarfile
import tracemalloc
import zipfile

import pytest

from hf_slu import InputError
from hf_slu.data import limits
from hf_slu.data.formats import documents, xlsx
from hf_slu.data.sources import archives

ALIASES = (
    "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)) + "nlu: []"
)
CASES = {
    "line.txt.gz": (lambda: gzip.compress(b"a" * 2**22) * 256, "line is over the limit of 1,000,000"),
    "text.txt": (lambda: "a" * 10_001, "the limit is 10,000"),
    "tokens.conll": (lambda: "a O\n" * 10_001, "limit of 10,000 tokens"),
    "deep.json": (lambda: "[" * 100_000, "depth"),
    "lists.json": (lambda: "[" * 10_000_001, "limit of 10,000,000 opening brackets"),
    "deep.jsonl": (lambda: '{"text": ' + "[" * 1000 + "]" * 1000 + "}", '"text" must be a string'),
    "deep.yml": (lambda: "nlu: " + "[" * 50 + "]" * 50, "nesting is over the limit"),
    "deeper.yml": (lambda: "nlu: " + "[" * 100_000, "nesting"),
    "aliases.yml": (lambda: ALIASES, "aliases exceed the limit"),
    "cycle.yml": (lambda: "nlu: &a [*a]", r"the alias \*a"),
    "code.yml": (lambda: "nlu: !!python/object/apply:print [x]", "execute code"),
    "rows.pkl": (lambda: pickle.dumps([{"text": "a"}]), "never loaded"),
    "pickle.jsonl": (lambda: pickle.dumps([{"text": "a"}]), "not UTF-8"),
    "brackets.csv": (lambda: "text\n" + "[a" * 30_000 + " " * 30_000 + "(" * 30_000, "the limit is 10,000"),
}


@pytest.mark.parametrize("name", CASES)
def test_oversized_input_is_rejected_with_bounded_memory(name, save, read):
    content, message = CASES[name]
    path = save(name, content())
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=f"{name}.*{message}"):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 32 * 2**20
    finally:
        tracemalloc.stop()


def test_yaml_aliases_within_limit_are_expanded(save, read):
    rasa = "nlu:\n- intent: a\n  examples: &same |\n    - hi\n- intent: b\n  examples: *same\n"
    assert read(save("a.yml", rasa)) == [("hi", "a", []), ("hi", "b", [])]


def write_archive(path, members):
    if path.suffix != ".tar":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return path
    with tarfile.open(path, "w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
            else:
                member.type, member.linkname = tarfile.SYMTYPE, str(content)
                archive.addfile(member)
    return path


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
@pytest.mark.parametrize("member", ["../../escaped.txt", "..\\escaped.txt", "{}/escaped.txt"])
def test_extract_archive_rejects_path_traversal(name, member, tmp_path):
    archive = write_archive(tmp_path / name, {member.format(tmp_path): b"hi"})
    with pytest.raises(InputError, match="points outside the archive"):
        archives.extract_archive(archive, name, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [archive]


def test_extract_archive_skips_links(tmp_path, save, read):
    outside = save("outside/private.txt", "private").parent
    archive = write_archive(
        tmp_path / "a.tar", {"link": outside, "link/a.txt": b"hi", "b.txt": outside / "private.txt"}
    )
    assert read(archive) == [("hi", None, [])]
    assert [path.name for path in outside.iterdir()] == ["private.txt"]


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.xlsx"])
def test_extracted_size_is_limited(name, tmp_path, read, monkeypatch):
    monkeypatch.setattr(archives, "MAX_ARCHIVE_BYTES", 2**20)
    monkeypatch.setattr(xlsx, "MAX_WORKBOOK_BYTES", 2**20)
    with pytest.raises(InputError, match="over the limit of 1 MiB"):
        read(write_archive(tmp_path / name, {"a.txt": b"\n" * 2**20, "b.txt": b"\n"}))


def test_member_count_and_document_size_are_limited(tmp_path, save, read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ARCHIVE_MEMBERS", 1)
    monkeypatch.setattr(documents, "MAX_JSON_LENGTH", 10)
    with pytest.raises(InputError, match="limit of 1 files"):
        read(write_archive(tmp_path / "a.zip", {"a.txt": b"a", "b.txt": b"b"}))
    with pytest.raises(InputError, match="limit of 10 characters"):
        read(save("a.json", '[{"text": "a"}]'))
