from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import bernoulli

from likewise_core.metric import Answers, backbone_metric, dump_metric, fit_metric, margins
from likewise_core.metric.directions import FREE_DIRECTIONS
from likewise_core.questions import (
    dump_posterior,
    fit_posterior,
    load_posterior,
    pick_questions,
    question_key,
    random_questions,
)
from likewise_core.questions.information import expected_information
from likewise_core.questions.posterior import PoolView
from tests.core.catalogs import answers_by, make_catalog, random_triplets

CATALOG = make_catalog(120)
FEATURES = CATALOG.features


def by_information(features, count, rng, answers=None, **rules):
    posterior = fit_posterior(features, answers or Answers.of())
    return pick_questions(features, posterior, count, rng, **rules)


both_pickers = pytest.mark.parametrize("pick", [by_information, random_questions])


def keys(questions):
    return {question_key(*row) for row in questions.tolist()}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@both_pickers
def test_a_batch_is_varied_and_its_sides_say_nothing(pick, rng):
    questions = pick(FEATURES, 200, rng)
    assert len(keys(questions)) == 200
    assert all(len(set(row)) == 3 for row in questions.tolist())
    assert len(np.unique(questions[:20])) >= 40
    assert 0.38 < np.mean(margins(FEATURES["token"], questions) > 0) < 0.62
    assert 0.38 < np.mean(questions[:, 1] < questions[:, 2]) < 0.62


@both_pickers
@pytest.mark.parametrize(("items", "possible"), [(1, 0), (2, 0), (3, 3), (5, 30)])
def test_a_small_catalog_is_asked_out_without_repeats(pick, items, possible, rng):
    features, asked = CATALOG.rows(slice(items)).features, []
    while len(batch := pick(features, 7, rng, exclude=set(asked))):
        asked += keys(batch)
    assert len(asked) == len(set(asked)) == possible


@both_pickers
def test_near_identical_images_are_kept_apart_but_colour_variants_are_not(pick, rng):
    features = {name: block[[0, 0, 0, 1, 2]].copy() for name, block in FEATURES.items()}
    features["token"][1] += 0.001
    features["colour"][2] = np.roll(features["colour"][2], 6)
    shown = [set(row) for row in pick(features, 100, rng).tolist()]
    assert not any({0, 1} <= row for row in shown)
    assert any({0, 2} <= row for row in shown)


@both_pickers
def test_questions_come_from_the_candidates(pick, rng):
    candidates = random_triplets(120, 50)
    questions = pick(FEATURES, 100, rng, exclude=keys(candidates[:10]), candidates=candidates)
    assert keys(questions) == keys(candidates[10:])


def test_expected_information_matches_sampling(rng):
    odds, variances = np.array([0, 0, 1.5, 9]), np.array([0, 2, 1, 1.0])
    chances = 0.05 + 0.9 * expit(odds + np.sqrt(variances) * rng.normal(size=(20_000, 1)))
    entropies = -chances * np.log(chances) - (1 - chances) * np.log(1 - chances)
    sampled = bernoulli(chances.mean(axis=0)).entropy() - entropies.mean(axis=0)
    assert expected_information(odds, variances) == pytest.approx(sampled, abs=0.004)


def test_the_gradient_predicts_a_small_change_of_the_metric(rng):
    metric = fit_metric(FEATURES, answers_by(CATALOG.kind, 50))
    questions, directions = random_triplets(120, 30), np.eye(FREE_DIRECTIONS, dtype=np.float32)
    odds, gradients = PoolView(FEATURES, metric).linearised(questions, directions)
    change = rng.normal(scale=0.005, size=gradients.shape[1])
    step, mixing = metric.freedom * change.reshape(FREE_DIRECTIONS, -1).T, metric.mixing.copy()
    mixing[metric.detail : metric.detail + len(step), :FREE_DIRECTIONS] += step
    moved, _ = PoolView(FEATURES, replace(metric, mixing=mixing)).linearised(questions, directions)
    assert moved - odds == pytest.approx(gradients @ change, abs=5e-4)
    assert np.abs(moved - odds).max() > 5e-3


def test_answers_remove_the_uncertainty_of_their_own_questions():
    asked = Answers.of(random_triplets(120, 5), ties=np.ones(5), weights=np.full(5, 50))
    metric = fit_metric(FEATURES, asked)
    before, after = (
        (PoolView(FEATURES, metric).predicted(asked.triplets, posterior)[1] ** 2).sum(axis=1)
        for posterior in (fit_posterior(FEATURES, a, metric) for a in (Answers.of(), asked))
    )
    assert (after < before / 2).all()


def test_chosen_questions_teach_more_than_random_ones(rng):
    kinds = np.array([FEATURES["token"][CATALOG.kind == k].mean(axis=0) for k in range(5)])
    hidden = FEATURES["token"] @ kinds.T @ rng.normal(size=(5, 2))

    def answered(questions):
        right = margins(hidden, questions)[:, None] > 0
        return Answers.of(np.where(right, questions, questions[:, [0, 2, 1]]))

    def accuracy(answers):
        vectors = fit_metric(FEATURES, answers).transform(FEATURES)
        return np.mean(margins(vectors, answered(random_triplets(120, 3000)).triplets) > 0)

    chosen = Answers.of()
    for _ in range(6):
        batch = by_information(FEATURES, 80, rng, chosen, exclude=keys(chosen.triplets))
        chosen = Answers.concatenate([chosen, answered(batch)])
    by_chance = [accuracy(answered(random_questions(FEATURES, 480, rng))) for _ in range(3)]
    assert accuracy(chosen) > max(by_chance)


def test_a_stored_posterior_picks_the_same_on_another_pool():
    posterior = fit_posterior(FEATURES, answers_by(CATALOG.colour, 40), backbone_metric(48))
    other = make_catalog(60, seed=1).features
    first, second = (
        pick_questions(other, p, 10, np.random.default_rng(0))
        for p in (posterior, load_posterior(dump_posterior(posterior)))
    )
    assert np.array_equal(first, second)
    with pytest.raises(ValueError, match="not a posterior"):
        load_posterior(dump_metric(posterior.metric))
