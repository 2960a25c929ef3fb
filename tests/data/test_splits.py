import pytest

from hf_slu.data.splits import find_split_in_path


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("en.valid.conll", "validation"),
        ("train/seq.in", "train"),
        ("test/book_train.jsonl", "test"),
        ("my_test_bot/train.jsonl", "train"),
        ("contest.jsonl", None),
    ],
)
def test_find_split_in_path(name, split):
    assert find_split_in_path(name) == split
