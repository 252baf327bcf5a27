import numpy as np
import pytest

from likewise_core.sorting import placer
from likewise_core.sorting.labels import NOWHERE, Labels
from likewise_core.sorting.placer import Placer, disturbed_leaves, fit_placer
from likewise_core.sorting.pool import UNLABELLED_SAMPLE, Pool, pool_rows, quota, unit
from tests.core.sorting.shelves import ENCODERS, first_of_each, shelf


def test_a_few_examples_place_their_kinds_and_an_unseen_kind_fits_nowhere():
    features, kinds, _ = shelf()
    given = np.where(kinds < 5, first_of_each(kinds, 3), NOWHERE)
    guesses = fit_placer(Pool.of(features, ENCODERS), Labels.of(given), 5)[1]
    assert (guesses.leaves == kinds)[kinds < 5].all()
    assert np.mean(guesses.leaves[kinds >= 5] == NOWHERE) > 0.9
    assert guesses.novelty[kinds >= 5].min() > guesses.novelty[kinds < 5].max()


def test_a_new_kind_is_kept_out_of_the_leaf_that_it_resembles_until_it_has_a_leaf():
    features, kinds, _ = shelf()
    (block,) = features.values()
    block[kinds == 7] = unit(block[kinds == 7] + 0.6 * block[kinds == 6].mean(axis=0))
    pool, is_new = Pool.of(features, ENCODERS), kinds == 7
    given = np.where(is_new, NOWHERE, first_of_each(kinds, 18))
    fitted, guesses = fit_placer(pool, Labels.of(given), 7)
    near = placer._kernel(pool.vectors[is_new], fitted.references)
    assert np.mean(fitted.scores(near)[:, 6] > placer._LEAST_SCORE) > 0.8
    assert (guesses.leaves == np.where(is_new, NOWHERE, kinds)).all()
    assert (Placer.load(fitted.dump()).guess(features).leaves == guesses.leaves).all()

    given[7] = 7
    later, guesses = fit_placer(pool, Labels.of(given), 8)
    assert (guesses.leaves == kinds).all()
    before, after = disturbed_leaves(fitted, later)
    assert before.tolist() == [6] and set(after) <= {6, 7}


def test_unrelated_leaves_do_not_lower_a_confidence():
    features, kinds, _ = shelf()
    pool, labels = Pool.of(features, ENCODERS), Labels.of(first_of_each(kinds, 3))
    some, many = (fit_placer(pool, labels, count)[1].confidence for count in (200, 2000))
    assert many == pytest.approx(some, abs=1e-3)


def test_a_shortlist_of_leaves_gives_the_same_guesses(monkeypatch):
    features, kinds, names = shelf()
    pool, given = Pool.of(features, ENCODERS), np.where(kinds, first_of_each(kinds, 5), NOWHERE)
    given[9] = 4
    whole = fit_placer(pool, Labels.of(given), 8, names)[1]
    monkeypatch.setattr(placer, "_ALL_SCORED", 0)
    monkeypatch.setattr(placer, "_SHORTLIST", 8)
    short = fit_placer(pool, Labels.of(given), 8, names)[1]
    assert (short.leaves == whole.leaves).all() and (short.options[:, 0] == kinds).all()
    assert 0 < np.abs(short.confidence - whole.confidence).max() < 0.1


def test_names_alone_place_items():
    features, kinds, names = shelf()
    nothing = Labels.of(np.full(len(kinds), NOWHERE))
    assert (fit_placer(Pool.of(features, ENCODERS), nothing, 8, names)[1].leaves == kinds).all()


@pytest.mark.parametrize("references", [3000, 40])
def test_a_wrong_label_stays_but_is_doubted(monkeypatch, references):
    monkeypatch.setattr(placer, "_REFERENCES", references)
    features, kinds, _ = shelf()
    given, wrong = kinds.copy(), [3, 77, 150]
    given[wrong] = (kinds[wrong] + 1) % 8
    fitted, guesses = fit_placer(Pool.of(features, ENCODERS), Labels.of(given), 8)
    assert len(fitted.references) == min(references, len(kinds))
    assert (guesses.leaves == given).all()
    assert np.flatnonzero(guesses.confidence < 0.5).tolist() == wrong
    assert (guesses.options[:, 0] == kinds).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_labelled_row_is_guessed_as_a_fit_without_it_would(seed):
    features, kinds, _ = shelf(seed, noise=1.0)
    pool, given = Pool.of(features, ENCODERS), first_of_each(kinds, 6)
    row = np.random.default_rng(seed).choice(np.flatnonzero(given != NOWHERE))
    within = fit_placer(pool, Labels.of(given), 8)[1]
    given[row] = NOWHERE
    without = fit_placer(pool, Labels.of(given), 8)[1]
    assert within.chances[row] == pytest.approx(without.chances[row], rel=0.01)


def test_an_item_is_never_predicted_where_it_was_refused_and_its_like_are_doubted():
    features, kinds, _ = shelf()
    pool, labels = Pool.of(features, ENCODERS), Labels.of(first_of_each(kinds, 1))
    row, other = np.flatnonzero(kinds == 2)[-2:]
    before = fit_placer(pool, labels, 8)[1]
    after = fit_placer(pool, Labels(labels.leaves, labels.trust, np.array([[row, 2]])), 8)[1]
    assert before.leaves[row] == 2 != after.leaves[row]
    assert after.confidence[other] < before.confidence[other]


def test_a_stored_placer_guesses_the_same():
    features, kinds, names = shelf()
    given = first_of_each(kinds, 2)
    fitted, guesses = fit_placer(Pool.of(features, ENCODERS), Labels.of(given), 8, names)
    again = Placer.load(fitted.dump()).guess(features)
    assert (again.leaves == guesses.leaves)[given == NOWHERE].all()
    assert again.confidence[given == NOWHERE] == pytest.approx(
        guesses.confidence[given == NOWHERE], abs=1e-4
    )


@pytest.mark.parametrize("count", [1, 2, 1500])
@pytest.mark.parametrize("leaves", [0, 1, 3])
def test_identical_items_never_break_a_fit(count, leaves):
    features = {name: block[[0] * count] for name, block in shelf()[0].items()}
    given = np.arange(count) % leaves if leaves else np.full(count, NOWHERE)
    guesses = fit_placer(Pool.of(features, ENCODERS), Labels.of(given), leaves)[1]
    assert (guesses.leaves == given).all()
    assert ((guesses.confidence >= 0) & (guesses.confidence <= 1)).all()


def test_a_pool_is_bounded_and_keeps_small_leaves_whole():
    leaves = np.repeat([NOWHERE, 0, 1], [50_000, 50_000, 7])
    sampled = leaves[pool_rows(leaves, np.random.default_rng(0).permutation(len(leaves)))]
    assert np.bincount(sampled + 1).tolist() == [UNLABELLED_SAMPLE, 12_000 - 7, 7]


@pytest.mark.parametrize("seed", range(20))
def test_the_quota_is_the_most_that_a_pool_takes_of_one_leaf(seed):
    rng = np.random.default_rng(seed)
    sizes, total = rng.integers(1, 40, rng.integers(1, 9)), int(rng.integers(1, 200))
    leaves = np.repeat(np.arange(len(sizes)), sizes)
    taken = leaves[pool_rows(leaves, rng.permutation(len(leaves)), total)]
    assert quota(sizes, total) == np.bincount(taken).max()
