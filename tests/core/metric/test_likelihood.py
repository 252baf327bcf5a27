import math

import numpy as np
import pytest

from likewise_core.metric import Answers, margins
from likewise_core.metric.axes import principal_axes, with_sketch
from likewise_core.metric.likelihood import answer_losses, fisher_information, log_odds

STEP = 1e-6


def test_margins_are_differences_of_squared_distances():
    vectors = np.array([[0.0, 0], [1, 0], [3, 4]])
    assert margins(vectors, np.array([[0, 1, 2], [1, 2, 0]])).tolist() == [25 - 1, 1 - 20]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[0, 1, 0]],), "three different"),
        (([[0, 1]],), "shape"),
        (([[0, 1, -2]],), "negative row"),
        (([[0, 1, 2]], [True, False]), "as many"),
        (([[0, 1, 2]], None, [math.nan]), "finite"),
    ],
)
def test_malformed_answers_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Answers.of(*arguments)


def test_losses_have_known_values():
    answers = Answers.of([[0, 1, 2]] * 4, ties=[0, 0, 0, 1], weights=[1, 2, 1, 1])
    losses, _ = answer_losses(np.array([0, 50, -50, 50.0]), answers)
    assert losses == pytest.approx(-np.log([0.5, 0.95**2, 0.05, math.sqrt(0.95 * 0.05)]))
    assert fisher_information(np.zeros(1)) == pytest.approx((0.9 / 4) ** 2 * 4)


@pytest.mark.parametrize("option", [0, 1])
def test_slopes_match_finite_differences(option):
    rng = np.random.default_rng(0)
    answers = Answers.of([[0, 1, 2]] * 50, ties=rng.random(50) < 0.3, weights=rng.random(50))
    distances = rng.uniform(0, 5, (2, 50))
    odds, odds_slopes = log_odds(distances)
    losses, slopes = answer_losses(odds, answers)
    distances[option] += STEP
    moved, _ = answer_losses(log_odds(distances)[0], answers)
    assert (moved - losses) / STEP == pytest.approx(slopes * odds_slopes[option], abs=1e-4)


@pytest.mark.parametrize("rows", [12, 300])
def test_principal_axes_match_the_singular_vectors(rows):
    points = np.random.default_rng(0).normal(size=(rows, 60)) * 0.7 ** np.arange(60)
    points = (points - points.mean(axis=0)).astype(np.float32)
    exact = np.linalg.svd(points)[2][:4]
    assert np.abs(exact @ principal_axes(points, 4)) == pytest.approx(np.eye(4), abs=1e-2)


def test_a_sketch_keeps_on_average_the_distance_that_the_axes_miss():
    points = np.random.default_rng(0).normal(size=(500, 200)).astype(np.float32)
    projected = points @ with_sketch(np.eye(200, 5, dtype=np.float32), 60)
    assert projected.shape == (500, 60)
    assert (projected**2).sum() == pytest.approx((points**2).sum(), rel=0.03)
