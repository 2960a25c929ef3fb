import numpy as np
import pytest

from hf_slu.core.errors import InputError
from hf_slu.translation.pair_check import find_best_offsets, find_shifted_pairs

SOURCES = np.random.default_rng(0).normal(size=(200, 16))


def check_pairs(order):
    targets = SOURCES[order] + np.random.default_rng(1).normal(3, 0.5, size=SOURCES.shape)
    return find_shifted_pairs(find_best_offsets(SOURCES, targets), range(1, 201))


def test_aligned_pairs_give_no_warning(caplog):
    assert check_pairs(np.arange(200)) == []
    assert not caplog.text


def test_shifted_range_is_located(caplog):
    assert check_pairs([*range(50), *range(51, 91), 50, *range(91, 200)])[:40] == list(range(50, 90))
    assert "shifted between rows 51 and 9" in caplog.text


def test_shuffled_pairs_raise():
    with pytest.raises(InputError, match="in a different order"):
        check_pairs(np.random.default_rng(2).permutation(200))


def test_mostly_shuffled_pairs_give_warning(caplog):
    assert check_pairs([*range(35), *np.random.default_rng(2).permutation(np.arange(35, 200))]) == []
    assert "in a different order" in caplog.text
