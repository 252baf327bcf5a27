import numpy as np
import pytest
from scipy.stats import binomtest

from likewise_core.people import Estimate, Trend, accuracy, gain, trend


def outcomes(both, only_before, only_after, neither):
    counts = [both, only_before, only_after, neither]
    return np.repeat([1.0, 1, 0, 0], counts), np.repeat([1.0, 0, 1, 0], counts)


@pytest.mark.parametrize(("right", "count"), [(0, 5), (8, 10), (170, 200), (30, 30)])
def test_the_interval_is_wilsons(right, count):
    found = accuracy((np.arange(count) < right) * 1.0)
    expected = binomtest(right, count).proportion_ci(0.9, "wilson")
    assert (found.value, found.low, found.high) == pytest.approx(
        (right / count, *expected), abs=1e-3
    )


def test_answers_of_no_weight_add_no_certainty():
    assert accuracy(np.array([1.0, 0, 1, 1]), np.array([2.0, 2, 0, 0])) == accuracy(
        np.array([1.0, 0])
    )
    assert accuracy(np.empty(0)) == Estimate(0.5, 0, 1)


def test_the_interval_of_a_gain_covers_the_truth_nine_times_in_ten():
    rng = np.random.default_rng(0)
    draws = rng.multinomial(400, [0.75, 0.05, 0.08, 0.12], size=1000)
    gains = [gain(*outcomes(*counts)) for counts in draws]
    assert np.mean([found.low < 0.03 < found.high for found in gains]) == pytest.approx(
        0.9, abs=0.03
    )


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((700, 30, 90, 180), Trend.IMPROVING),
        ((800, 30, 32, 138), Trend.LEVELLED_OFF),
        ((70, 8, 9, 13), Trend.UNCLEAR),
        ((20, 0, 0, 0), Trend.UNCLEAR),
    ],
)
def test_the_trend_needs_evidence_either_way(counts, expected):
    assert trend(*outcomes(*counts)) is expected
