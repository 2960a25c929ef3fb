import numpy as np
import pytest

from hf_slu.reporting.confidence import auroc, compute_coverage_curve, expected_calibration_error
from hf_slu.reporting.resampling import bootstrap_intervals, compare_systems
from hf_slu.scoring import Counts

CORRECT = Counts(utterances=1, exact_matches=1)
WRONG = Counts(utterances=1, wrong_intents=1, wrong_utterances=1)


def test_calibration_error_weighs_bins_by_size():
    # Three rows are 2/3 correct at a score of 1, and one is correct at 0.2.
    error = expected_calibration_error([1, 1, 1, 0.2], [True, True, False, True])
    assert error == pytest.approx(3 / 4 * (1 / 3) + 1 / 4 * 0.8)
    assert expected_calibration_error([], []) is None


@pytest.mark.parametrize("scores", [[0.5], [0.5, 1.5], [0.5, float("nan")]])
def test_calibration_error_rejects_invalid_scores(scores):
    with pytest.raises(ValueError, match="scores"):
        expected_calibration_error(scores, [True, False])


def test_auroc_equals_counting_pairs():
    rng = np.random.default_rng(0)
    positives, negatives = rng.integers(2, 10, 50), rng.integers(0, 8, 70)
    wins = [(np.sign(positive - negative) + 1) / 2 for positive in positives for negative in negatives]
    assert auroc(positives, negatives) == pytest.approx(np.mean(wins))
    assert auroc(positives, []) is None


def test_coverage_curve_matches_brute_force():
    rng = np.random.default_rng(0)
    scores = rng.random(300).round(1)
    correct = rng.random(300) < scores
    curve = compute_coverage_curve(scores, correct, row_count=400)
    assert [point.min_score for point in curve] == sorted(set(scores), reverse=True)
    for min_score, coverage, accuracy in curve:
        accepted = scores >= min_score
        assert (coverage, accuracy) == pytest.approx((accepted.sum() / 400, correct[accepted].mean()))


def test_bootstrap_interval_matches_binomial_interval():
    intervals = bootstrap_intervals([CORRECT] * 8000 + [WRONG] * 2000)
    margin = 1.96 * (0.8 * 0.2 / 10_000) ** 0.5
    assert intervals["exact_match"] == pytest.approx((0.8 - margin, 0.8 + margin), abs=5e-4)
    assert intervals["slot_f1"] is None


def test_compare_systems_matches_exact_sign_test():
    ties = [CORRECT] * 500 + [WRONG] * 490
    test = compare_systems([WRONG] * 9 + [CORRECT, *ties], [CORRECT] * 9 + [WRONG, *ties])["exact_match"]
    assert test["difference"] == pytest.approx(0.008)
    assert test["p_value"] == pytest.approx(2 * (1 + 10) / 2**10, abs=0.005)
    assert test["significant"]
    assert 0 < test["interval"][0] < 0.008 < test["interval"][1] < 0.02


def test_identical_systems_do_not_differ():
    differences = compare_systems([CORRECT, WRONG] * 5, [CORRECT, WRONG] * 5)
    assert differences["irer"] == {"difference": 0, "interval": (0, 0), "p_value": 1, "significant": False}
    assert differences["dcer"] is None


def count_slots(reference_slots, predicted_slots, correct_slots):
    return Counts(
        1, reference_slots=reference_slots, predicted_slots=predicted_slots, correct_slots=correct_slots
    )


CORRECT_SLOT, FALSE_SLOT, MISSED_SLOT = count_slots(1, 1, 1), count_slots(1, 1, 0), count_slots(1, 0, 0)


@pytest.mark.parametrize(
    ("first", "second", "is_significant"),
    [
        ([CORRECT_SLOT] * 40, [FALSE_SLOT] + [CORRECT_SLOT] * 19 + [MISSED_SLOT] * 20, False),
        # 20 correct slots are what a precision of 95% often gives.
        ([CORRECT_SLOT] * 950 + [FALSE_SLOT] * 50, [CORRECT_SLOT] * 20 + [MISSED_SLOT] * 980, False),
        ([CORRECT_SLOT] * 40, [FALSE_SLOT] * 8 + [CORRECT_SLOT] * 12 + [MISSED_SLOT] * 20, True),
    ],
)
def test_precision_significance_depends_on_false_slots(first, second, is_significant):
    differences = compare_systems(first, second)
    low, high = differences["slot_precision"]["interval"]
    assert differences["slot_precision"]["significant"] == (low * high > 0) == is_significant
    assert differences["slot_recall"]["significant"]


def test_equal_precision_with_unequal_recall_is_rarely_significant(monkeypatch):
    monkeypatch.setattr("hf_slu.reporting.resampling.RESAMPLE_COUNT", 500)
    rng, kinds = np.random.default_rng(0), [CORRECT_SLOT, FALSE_SLOT, MISSED_SLOT]

    def sample_system(answer_rate):
        indices = rng.choice(3, 200, p=[0.9 * answer_rate, 0.1 * answer_rate, 1 - answer_rate])
        return [kinds[index] for index in indices]

    tests = [compare_systems(sample_system(1), sample_system(0.1))["slot_precision"] for _ in range(100)]
    assert sum(test["significant"] for test in tests) <= 8
