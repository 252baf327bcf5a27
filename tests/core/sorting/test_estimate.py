import numpy as np
import pytest
from scipy.special import expit, logit

from likewise_core.sorting.estimate import (
    FEWEST_CHECKS,
    check_is_due,
    effort_to_reach,
    estimate_share,
)


def test_too_few_checks_give_no_estimate():
    sure = np.full(FEWEST_CHECKS, 0.9)
    assert estimate_share(sure[1:], sure[1:] > 0, sure) is None
    assert estimate_share(sure, sure > 0, sure) is not None


@pytest.mark.parametrize("claimed", [0.05, 0.5, 0.999])
@pytest.mark.parametrize("share", [0.1, 0.6, 0.95])
def test_the_checks_decide_whatever_the_placer_claims(claimed, share):
    confidence = np.full(200, claimed)
    found = estimate_share(confidence, np.arange(200) < 200 * share, confidence)
    assert found.low <= share <= found.high
    assert found.estimate == pytest.approx(share, abs=0.03)


def test_items_in_no_leaf_are_not_in_the_right_place():
    sure = np.full(100, 0.99)
    assert estimate_share(sure, sure > 0, np.r_[sure, 0 * sure]).high <= 0.5


def test_the_interval_holds_the_present_share_though_the_checks_are_older():
    rng, held = np.random.default_rng(0), []
    for _ in range(100):
        offset = rng.normal()
        then, now = rng.beta(2, 1, 40), rng.beta(6, 1, 1000)
        earlier, present = (0.95 * expit(offset + logit(each)) for each in (then, now))
        found = estimate_share(then, rng.random(40) < earlier, now)
        held.append(found.low <= present.mean() <= found.high)
    assert np.mean(held) >= 0.82


def test_checks_wait_for_placed_items_and_keep_to_their_share():
    placed, unplaced = np.array([0.9, 0.2, 0]), np.array([0.9, 0, 0])
    assert check_is_due(placed, 100, 8)
    assert not check_is_due(placed, 100, 10) and not check_is_due(unplaced, 100, 0)


def test_a_higher_target_needs_more_effort():
    efforts = [effort_to_reach(target, 0.8, 10_000, 500) for target in (0.7, 0.85, 0.9, 0.99)]
    assert efforts[0] == 0 and efforts == sorted(set(efforts))
    assert effort_to_reach(0.9, 0.8, 10, 500) == pytest.approx(3)
