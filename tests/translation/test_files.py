import json

import pytest

from hf_slu import InputError
from hf_slu.data import DataOptions
from hf_slu.translation.files import read_translations

STALE_LABELS = {"intent": "x", "slots": [{"label": "a", "start": 40, "end": 50}]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\ufeffहाँ, चलो\r\n \r\nरुको"),
        ("a.csv", 'id,text,intent\n1,"हाँ, चलो",\n2,,\n3,रुको,\n'),
        ("a.jsonl", "\n".join(json.dumps({"text": text, **STALE_LABELS}) for text in ("हाँ, चलो", "", "रुको"))),
    ],
    ids=["text", "csv", "records"],
)
def test_read_translations_keeps_blank_rows_and_ignores_labels(name, content, tmp_path):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert read_translations(tmp_path / name, 3, DataOptions()) == ["हाँ, चलो", "", "रुको"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a\n", "has 1 rows, but the data has 2"),
        ("a\nb\n\n", "has 3 rows, but the data has 2"),
        ("\n\n", "blank|no rows|empty"),
        ("a\n" + "b" * 10_001, "line 2: .* the limit"),
    ],
    ids=["too few", "too many", "blank", "too long"],
)
def test_read_translations_raises_on_invalid_file(content, message, tmp_path):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(InputError, match=message):
        read_translations(tmp_path / "a.txt", 2, DataOptions())
