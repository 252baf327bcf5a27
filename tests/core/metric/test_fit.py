import numpy as np
import pytest
from scipy.spatial.distance import pdist

from likewise_core.metric import POOL_SAMPLE, Answers, fit_metric, margins
from tests.core.catalogs import agreement, answers_by, make_catalog, nearest_rows, random_triplets

WHOLE = make_catalog(800)
SEEN, UNSEEN = WHOLE.rows(slice(500)), WHOLE.rows(slice(500, None))


def unseen_vectors(answers, labels=None):
    return fit_metric(SEEN.features, answers, labels).transform(UNSEEN.features)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_few_answers_leave_it_near_the_backbone(count):
    vectors = unseen_vectors(answers_by(SEEN.colour, 5)[:count])
    assert np.corrcoef(pdist(vectors), pdist(UNSEEN.features["token"]))[0, 1] > 0.8
    assert agreement(vectors, UNSEEN.kind) > 0.95


def test_answers_steer_it_on_unseen_items():
    assert agreement(UNSEEN.features["token"], UNSEEN.colour) < 0.6
    by_colour = fit_metric(SEEN.features, answers_by(SEEN.colour, 200))
    by_kind = fit_metric(SEEN.features, answers_by(SEEN.kind, 200))
    assert agreement(by_colour.transform(UNSEEN.features), UNSEEN.colour) > 0.97
    assert agreement(by_kind.transform(UNSEEN.features), UNSEEN.kind) > 0.97
    assert by_colour.block_weights["colour"] > 0.8
    assert by_kind.block_weights["colour"] < 0.1
    assert sum(by_colour.block_weights.values()) == pytest.approx(1)


def test_it_learns_what_block_weights_cannot_express():
    vectors = unseen_vectors(answers_by(SEEN.kind % 2, 400))
    assert agreement(UNSEEN.features["token"], UNSEEN.kind % 2) < 0.8
    assert agreement(vectors, UNSEEN.kind % 2) > 0.95


def test_ties_draw_the_two_distances_together():
    triplets = answers_by(SEEN.kind, 300).triplets

    def mean_margin(answers):
        vectors = fit_metric(SEEN.features, answers).transform(SEEN.features)
        return margins(vectors, triplets).mean() / vectors.var(axis=0).sum()

    ties = Answers.of(triplets, ties=np.ones(len(triplets)))
    assert mean_margin(ties) < mean_margin(Answers.of()) / 2


def test_a_weight_counts_as_that_many_answers():
    answers = answers_by(SEEN.colour, 20)
    doubled = unseen_vectors(Answers.of(answers.triplets, weights=np.full(20, 2)))
    repeated = unseen_vectors(Answers.concatenate([answers, answers]))
    assert pdist(doubled) == pytest.approx(pdist(repeated), rel=0.02)
    silenced = unseen_vectors(Answers.of(answers.triplets, weights=np.zeros(20)))
    assert silenced == pytest.approx(unseen_vectors(Answers.of()))


def test_tags_teach_without_answers():
    labels = [{f"colour:{c}"} if row % 2 else set() for row, c in enumerate(SEEN.colour)]
    assert agreement(unseen_vectors(Answers.of(), labels), UNSEEN.colour) > 0.97


@pytest.mark.parametrize("tagged", [500, 200])
def test_answers_overrule_tags(tagged):
    labels = [{f"kind:{k}"} if row < tagged else set() for row, k in enumerate(SEEN.kind)]
    vectors = unseen_vectors(answers_by(SEEN.colour, 300), labels)
    assert agreement(vectors, UNSEEN.colour) > 0.95


def test_answers_choose_among_facets():
    vectors = unseen_vectors(answers_by(SEEN.colour, 60), SEEN.labels)
    assert agreement(vectors, UNSEEN.colour) > 0.97
    assert agreement(vectors, UNSEEN.kind) < 0.7


@pytest.mark.parametrize("labels", [[set()] * 500, [{"all"}] * 500, [{str(i)} for i in range(500)]])
def test_tags_that_say_nothing_change_nothing(labels):
    assert unseen_vectors(Answers.of(), labels) == pytest.approx(unseen_vectors(Answers.of()))


@pytest.mark.parametrize("items", [3, 500])
def test_new_items_stay_distinct_and_find_their_near_duplicates(items):
    catalog = make_catalog(900, width=200)
    pool, new = catalog.rows(slice(items)), catalog.rows(slice(500, None)).features
    answers = Answers.of([[0, 1, 2]]) if items == 3 else answers_by(pool.colour, 300)
    metric = fit_metric(pool.features, answers)
    rng = np.random.default_rng(1)
    copies = {name: block * rng.uniform(0.9, 1.1, block.shape) for name, block in new.items()}
    vectors = metric.transform(new)
    assert vectors.shape == (400, metric.dimension)
    assert metric.dimension <= 256
    assert (nearest_rows(metric.transform(copies), vectors) == np.arange(400)).all()


def test_rows_are_transformed_independently_and_fits_repeat():
    answers = answers_by(SEEN.kind, 100)
    metric = fit_metric(SEEN.features, answers)
    together = metric.transform(UNSEEN.features)
    assert together.dtype == np.float32
    assert metric.transform(UNSEEN.rows(slice(7, 8)).features)[0] == pytest.approx(
        together[7], abs=1e-4
    )
    assert metric.transform(UNSEEN.rows(slice(0)).features).shape == (0, metric.dimension)
    assert np.array_equal(unseen_vectors(answers), together)


def test_frozen_references_are_bounded():
    catalog = make_catalog(POOL_SAMPLE + 200, width=8)
    metric = fit_metric(catalog.features, answers_by(catalog.kind, 10))
    assert len(metric.smoother.keys) == POOL_SAMPLE


@pytest.mark.parametrize("items", [1, 2, 3, 400])
def test_identical_images_give_finite_vectors(items):
    same = {name: np.repeat(block[:1], items, axis=0) for name, block in SEEN.features.items()}
    answers = Answers.of(random_triplets(items, 5))
    vectors = fit_metric(same, answers).transform(UNSEEN.features)
    assert np.isfinite(vectors).all()
    assert pdist(vectors).min() > 0


def test_bad_input_names_its_cause():
    token = SEEN.features["token"]
    with pytest.raises(ValueError, match="row 500 of 500"):
        fit_metric(SEEN.features, Answers.of([[0, 1, 500]]))
    with pytest.raises(ValueError, match="no items"):
        fit_metric({"token": token[:0]}, Answers.of())
    with pytest.raises(ValueError, match="finite"):
        fit_metric({"token": token * np.nan}, Answers.of())
    with pytest.raises(ValueError, match="sets of labels"):
        fit_metric(SEEN.features, Answers.of(), [{"a"}])
    with pytest.raises(ValueError, match="other encoders"):
        fit_metric({"token": token}, Answers.of()).transform({"token": token[:, :5]})
