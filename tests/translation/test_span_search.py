from itertools import combinations, product

import numpy as np
import pytest

from hf_slu.translation import span_search
from hf_slu.translation.span_search import Span, score_spans, search_spans


def test_score_spans_sums_word_scores():
    begin, inside = np.random.default_rng(0).normal(size=(2, 5))
    scores = score_spans(begin, inside)
    for first, last in product(range(5), repeat=2):
        expected = begin[first] + inside[first + 1 : last + 1].sum() if first <= last else -np.inf
        assert scores[first, last] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_search_spans_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    span_scores = [score_spans(*rng.normal(-5, 10, size=(2, 4))) for _ in range(3)]
    options = [[None, *(Span(*edges, label) for edges in combinations(range(5), 2))] for label in range(3)]
    totals = {}
    for assignment in product(*options):
        spans = sorted(filter(None, assignment))
        if all(first.end <= second.start for first, second in combinations(spans, 2)):
            total = sum(span_scores[label][start, end - 1] for start, end, label in spans)
            totals[tuple(spans)] = total + assignment.count(None) * span_search._OMISSION_SCORE
    assert tuple(search_spans(range(3), span_scores)[0]) == max(totals, key=totals.get)


def score_single_words(*scores):
    return score_spans(np.array(scores, dtype=float), np.full(len(scores), -50.0))


def test_search_spans_reorders_and_omits_slots():
    span_scores = [score_single_words(-50, 20), score_single_words(20, -50), score_single_words(-50, -50)]
    spans, _ = search_spans([0, 1, 2], span_scores)
    assert spans == [Span(0, 1, 1), Span(1, 2, 0)]


def test_search_spans_score_reflects_ambiguity():
    assert search_spans([0], [score_single_words(30, -30)])[1] == pytest.approx(1, abs=0.01)
    assert search_spans([0], [score_single_words(30, 30)])[1] == pytest.approx(0.5, abs=0.01)
    # Exchanging two slots of one label gives the same result, so it is not an ambiguity.
    assert search_spans([0, 0], [score_single_words(30, 30)] * 2)[1] == pytest.approx(1, abs=0.01)
