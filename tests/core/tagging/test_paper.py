"""The 2012 paper against values worked out on paper, and against slow, obvious loops."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn import metrics

from likewise_core.tagging import scores
from likewise_core.tagging.distance import Block, pairwise, take, terms, uniform_distance
from likewise_core.tagging.large_margin import (
    MarginProblem,
    MarginSettings,
    descend,
    learn_distance,
    project_to_simplex,
)
from likewise_core.tagging.two_pass import SemanticGroups, two_pass_scores, weighted_knn_scores

LINE = (Block("x", "l1", 1.0, 1.0, np.ones(1)),)


def random_problem(seed, items=40, labels=7):
    rng = np.random.default_rng(seed)
    features = {
        "token": rng.normal(size=(items, 5)).astype(np.float32),
        "rgb": rng.dirichlet(np.ones(4), items).astype(np.float32),
        "texture": rng.dirichlet(np.ones(3), items).astype(np.float32),
    }
    truth = rng.random((items, labels)) < np.geomspace(0.6, 0.03, labels)
    truth[~truth.any(axis=1), 0] = True
    distance = tuple(
        replace(block, w=w, v=rng.dirichlet(np.ones(len(block.v))))
        for block, w in zip(uniform_distance(features, 3, rng), (0.5, 1.0, 1.5), strict=True)
    )
    return features, truth, distance


def slow_distance(distance, features, p, q):
    total = 0.0
    for block in distance:
        for v, a, b in zip(block.v, features[block.name][p], features[block.name][q], strict=True):
            term = abs(a - b) if block.measure == "l1" else (a - b) ** 2
            total += (
                block.w * v * block.unit * (term / (a + b) if block.measure == "chi2" else term)
            )
    return total


def slow_neighbours(row, truth, labels, k1, skip):
    union = set()
    for label in labels:
        members = [i for i in range(len(truth)) if truth[i, label] and i != skip]
        union |= set(sorted(members, key=lambda i: row[i])[:k1])
    return union


@pytest.mark.parametrize(
    ("measure", "expected"),
    [("l1", [0.5, 0.5, 0]), ("l2", [0.25, 0.25, 0]), ("chi2", [1 / 6, 0.5, 0])],
)
def test_terms(measure, expected):
    assert terms(measure, np.array([1.0, 0, 0]), np.array([0.5, 0.5, 0])) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_distance_is_equation_4(seed):
    features, _, distance = random_problem(seed, items=9)
    expected = [[slow_distance(distance, features, p, q) for q in range(9)] for p in range(9)]
    np.testing.assert_allclose(pairwise(distance, features, features), expected, atol=1e-4)


def test_two_pass_reaches_a_rare_label_and_counts_an_item_once():
    # Item 0 is the nearest of both "a" and "b"; item 1 is nearer than item 2 but nobody's nearest.
    labels = sparse.csr_array(np.array([[1, 1, 0], [1, 0, 0], [1, 0, 1]]))
    distances = np.array([[1.0, 2.0, 3.0]])
    near, far = math.exp(-1), math.exp(-3)
    found = two_pass_scores(distances, SemanticGroups(labels), k1=1, decay=1)
    assert found[0] == pytest.approx([1, near / (near + far), far / (near + far)])
    knn = weighted_knn_scores(distances, labels, k=2, decay=1)
    assert knn[0] == pytest.approx([1, near / (near + math.exp(-2)), 0])


@pytest.mark.parametrize("seed", range(6))
def test_two_pass_equals_a_loop_over_labels(seed):
    features, truth, distance = random_problem(seed)
    distances = pairwise(distance, features, features)
    np.fill_diagonal(distances, np.inf)
    k1 = 1 + seed % 4
    found = two_pass_scores(distances, SemanticGroups(sparse.csr_array(truth)), k1, decay=2)
    for p, row in enumerate(distances):
        union = slow_neighbours(row, truth, range(truth.shape[1]), k1, skip=p)
        votes = sum(math.exp(-2 * row[i]) * truth[i] for i in union)
        assert found[p] == pytest.approx(votes / sum(math.exp(-2 * row[i]) for i in union))


def test_huge_distances_do_not_underflow():
    groups = SemanticGroups(sparse.csr_array(np.eye(2)))
    found = two_pass_scores(np.array([[5000.0, 5001.0]]), groups, k1=1, decay=1)
    assert found[0] == pytest.approx([1 / (1 + math.exp(-1)), 1 / (1 + math.e)])


def test_loss_of_three_points_on_a_line():
    # Anchor 0 has label a. Targets: 2 (at 1, nearest). Impostor for b: also 2, half of whose
    # labels are shared. Impostor for c: 1 (at 1.5). Pull 1; push 2 x (0.5 x 1 + 1 x 0.5).
    labels = sparse.csr_array(np.array([[1, 0, 0], [0, 0, 1], [1, 1, 0]]))
    problem = MarginProblem({"x": np.array([[0.0], [1.5], [1.0]])}, labels, k1=1, mu=2)
    found = problem.subgradient(LINE, np.array([0]))
    assert found.loss == pytest.approx(3)
    assert found.by_weight == pytest.approx([1 + 2 * (1 - 1.5)])


def slow_loss(distance, features, truth, anchors, k1, mu):
    loss = 0.0
    for p in anchors:
        row = [slow_distance(distance, features, p, i) for i in range(len(truth))]
        for q in slow_neighbours(row, truth, np.flatnonzero(truth[p]), k1, skip=p):
            loss += row[q]
            for r in slow_neighbours(row, truth, np.flatnonzero(~truth[p]), k1, skip=p):
                overlap = (truth[p] & truth[r]).sum() / truth[r].sum()
                loss += mu * (1 - overlap) * max(0, 1 + row[q] - row[r])
    return loss


@pytest.mark.parametrize("seed", range(3))
def test_subgradient_is_the_slope_of_equation_5(seed):
    features, truth, distance = random_problem(seed, items=25)
    anchors = np.arange(4)
    found = MarginProblem(features, sparse.csr_array(truth), 2, 0.7).subgradient(distance, anchors)
    precise = {name: block.astype(float) for name, block in features.items()}
    loss = slow_loss(distance, precise, truth, anchors, 2, 0.7)
    assert found.loss == pytest.approx(loss, rel=1e-4)
    slopes = []
    for i, block in enumerate(distance):
        for nudge in np.eye(len(block.v)) * 1e-7:
            moved = (*distance[:i], replace(block, v=block.v + nudge), *distance[i + 1 :])
            rise = slow_loss(moved, precise, truth, anchors, 2, 0.7) - loss
            slopes.append(rise / 1e-7 / block.w)
    assert found.by_weight == pytest.approx(slopes, rel=1e-3, abs=1e-3)


def test_subgradients_of_shares_of_a_batch_add_up():
    features, truth, distance = random_problem(0)
    problem = MarginProblem(features, sparse.csr_array(truth), 3, 1.0)
    whole = problem.subgradient(distance, np.arange(10))
    shares = [problem.subgradient(distance, np.arange(start, 10, 2)) for start in (0, 1)]
    assert sum(s.by_weight for s in shares) == pytest.approx(whole.by_weight, rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_projection_is_the_nearest_point_of_the_simplex(seed):
    point = np.random.default_rng(seed).normal(size=6) * 2
    nearest = optimize.minimize(
        lambda x: ((x - point) ** 2).sum(),
        np.full(6, 0.5),
        bounds=[(0, None)] * 6,
        constraints={"type": "eq", "fun": lambda x: x.sum() - 3},
        tol=1e-12,
    )
    assert project_to_simplex(point, 3) == pytest.approx(nearest.x, abs=1e-5)


def test_steps_alternate_between_w_and_v():
    _, _, distance = random_problem(0)
    slope = np.random.default_rng(0).normal(size=12)
    on_w, on_v = (descend(distance, slope, step, MarginSettings()) for step in (0, 1))
    for before, a, b in zip(distance, on_w, on_v, strict=True):
        assert a.w != before.w and (a.v == before.v).all()
        assert b.w == before.w and (b.v != before.v).any()


def test_learning_finds_the_block_and_dimension_that_carry_the_labels():
    rng = np.random.default_rng(0)
    classes = rng.integers(4, size=240)
    features = {"token": rng.normal(size=(240, 6)), "rgb": rng.random((240, 6))}
    features["token"][:, 0] = classes * 0.8 + rng.normal(size=240) * 0.1
    labels = sparse.csr_array(np.eye(4)[classes])

    def accuracy(distance, train, held):
        distances = pairwise(distance, take(features, held), take(features, train))
        found = two_pass_scores(distances, SemanticGroups(labels[train]), 4, 1)
        return (found.argmax(axis=1) == classes[held]).mean()

    start = uniform_distance(features, 20, rng)
    token, rgb = learn_distance(start, features, labels, accuracy, MarginSettings(runs=2), rng)
    assert token.w > rgb.w >= 0 and token.w + rgb.w == pytest.approx(2)
    assert token.v.argmax() == 0 and token.v.sum() == pytest.approx(1) and token.v.min() >= 0
    split = np.arange(160), np.arange(160, 240)
    assert accuracy((token, rgb), *split) > accuracy(start, *split) + 0.1


def test_annotation_scores_by_hand():
    truth = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 0, 0]], bool)
    assigned = np.array([[1, 1, 0, 0], [0, 1, 0, 1], [1, 1, 0, 0]], bool)
    found = scores.annotation_scores(truth, assigned)
    # Precisions 1, 1/3, 0 and recalls 2/3, 1, 0; the last label is absent from the truth.
    assert (found.precision, found.recall) == pytest.approx((4 / 9, 5 / 9))
    assert (found.f1, found.n_plus) == (pytest.approx(40 / 81), 2)
    halves = scores.recall_by_frequency(truth, assigned, np.array([50, 2, 1, 9]))
    assert halves == pytest.approx((0.5, 2 / 3))


@pytest.mark.parametrize("seed", range(4))
def test_ranking_scores_equal_scikit_learns(seed):
    _, truth, _ = random_problem(seed)
    values = np.random.default_rng(seed).random(truth.shape).round(1)
    found = scores.ranking_scores(truth, values)
    assert found.coverage == pytest.approx(metrics.coverage_error(truth, values) - 1)
    expected = metrics.label_ranking_average_precision_score(truth, values)
    assert found.average_precision == pytest.approx(expected)
    assert found.auc == pytest.approx(metrics.roc_auc_score(truth, values, average="samples"))
    wrong = [not labels[np.argmax(row)] for labels, row in zip(truth, values, strict=True)]
    assert found.one_error == pytest.approx(np.mean(wrong))
