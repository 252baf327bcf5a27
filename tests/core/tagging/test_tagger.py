"""The default tagger, on features whose tags are known by construction."""

from collections import Counter

import numpy as np
import pytest
from scipy.special import expit

from likewise_core.encoders import IMAGE_TEXT, RELEASED
from likewise_core.tagging.distance import take
from likewise_core.tagging.evaluation import evaluate
from likewise_core.tagging.kernel import solve_ridge
from likewise_core.tagging.labels import annotate, label_matrix
from likewise_core.tagging.lessons import Lessons, _mode
from likewise_core.tagging.references import choose_references
from likewise_core.tagging.selection import LEAST_DOUBT, Vocabulary
from likewise_core.tagging.storage import dump_tagger, load_tagger
from likewise_core.tagging.tagger import fit_tagger
from likewise_core.tagging.terms import METHODS, ItemTags
from likewise_core.tagging.thresholds import LEVELS, thresholds_for
from likewise_core.tagging.words import WordTagger, phrase


def given(*tags, **decisions):
    return ItemTags(frozenset(tags), **{name: frozenset(v) for name, v in decisions.items()})


def catalog(count, seed=0, noise=0.55):
    """Kinds show in the token, colours in the histograms, and `lucky` nowhere."""
    rng = np.random.default_rng(seed)
    kind, colour = rng.integers(5, size=count), rng.integers(3, size=count)
    histogram = np.exp(np.eye(6)[colour] + rng.normal(size=(count, 6)) * noise * 0.7)
    features = {
        "token": np.eye(8)[kind] * 1.5 + rng.normal(size=(count, 8)) * noise,
        "rgb": histogram / histogram.sum(axis=1, keepdims=True),
    }
    tags = [
        given(
            f"kind:{k}", f"colour:{c}", *["even"] * (k % 2 == 0), *["lucky"] * (rng.random() < 0.3)
        )
        for k, c in zip(kind.tolist(), colour.tolist(), strict=True)
    ]
    return {
        name: block.astype(np.float16).astype(np.float32) for name, block in features.items()
    }, tags


def fit(features, tags, method="default"):
    return fit_tagger(RELEASED, features, {str(row): item for row, item in enumerate(tags)}, method)


def scores_of(tagger, features, ids=()):
    return tagger.score(tagger.embed(features), ids)


@pytest.fixture(scope="module")
def fitted():
    return fit(*catalog(600))


@pytest.fixture(scope="module")
def fresh(fitted):
    features, tags = catalog(3000, seed=1)
    truth = label_matrix([item.given for item in tags], fitted.tags).toarray() > 0
    return scores_of(fitted, features), truth, tags, fitted.embed(features)


def test_leave_one_out_equals_fitting_without_the_item():
    rng = np.random.default_rng(0)
    points, truth = rng.normal(size=(15, 3)), rng.integers(2, size=(15, 2)).astype(np.float32)
    gram = 1 / (1 + ((points[:, None] - points) ** 2).sum(axis=2))
    coefficients, diagonal = solve_ridge(gram.astype(np.float32), truth, 0.1)
    for i in range(15):
        rest = np.delete(np.arange(15), i)
        without = gram[i, rest] @ np.linalg.solve(
            gram[rest][:, rest] + 0.1 * np.eye(14), truth[rest]
        )
        assert truth[i] - coefficients[i] / diagonal[i] == pytest.approx(without, abs=1e-4)


def test_scores_are_calibrated_on_new_items(fresh):
    scores, truth, *_ = fresh
    for low in np.arange(0, 1, 0.2):
        inside = (scores >= low) & (scores < low + 0.2)
        assert truth[inside].mean() == pytest.approx(scores[inside].mean(), abs=0.07)


@pytest.mark.parametrize("target", [0.85, 0.9, 0.96])
def test_automatic_tags_keep_the_named_precision(fitted, fresh, target):
    scores, truth, tags, embedded = fresh
    automatic = scores >= fitted.thresholds(target, embedded)
    assert not automatic[:, fitted.tags.index("lucky")].any()
    assert truth[automatic].mean() >= target - 0.015
    assert automatic.sum() > 0.3 * truth.sum()
    found = evaluate(fitted, embedded, tags, target).automatic
    assert (found.count, found.precision) == (automatic.sum(), truth[automatic].mean())


def test_easy_tags_make_room_for_a_hard_one_up_to_twice_the_error():
    hard = [LEVELS, np.full(len(LEVELS), 200)]

    def threshold_of_hard(easy_count):
        easy = [np.full(len(LEVELS), 0.99), np.full(len(LEVELS), easy_count)]
        never = [np.full(len(LEVELS), 0.7), np.full(len(LEVELS), 50)]
        found = thresholds_for(np.array([hard, easy, never]), 0.8999)
        assert found[1:].tolist() == [0.5, np.inf]
        return found[0]

    assert threshold_of_hard(0) == 0.9 > threshold_of_hard(200) > threshold_of_hard(5000) == 0.8


def test_each_facet_learns_where_to_look(fitted):
    ratio = {}
    for tag in ("kind:0", "colour:0"):
        content, scene = (
            fitted.experts[0].scorer.fits[fitted.group_of(fitted.tags.index(tag))].weights
        )
        ratio[tag] = content / scene
    assert ratio["kind:0"] > 3 > 1 / 3 > ratio["colour:0"]


def test_an_item_without_a_facet_is_no_example_against_its_values():
    features, tags = catalog(400, noise=0.2)
    for row in range(80, 400):
        tags[row] = given(*(tag for tag in tags[row].given if not tag.startswith("colour")))
    tagger = fit(features, tags)
    colours = [tagger.tags.index(f"colour:{c}") for c in range(3)]
    assert scores_of(tagger, features, tagger.reference_ids)[80:, colours].max(axis=1).mean() > 0.9


def test_a_badge_on_a_few_items_does_not_spread_to_all():
    features, tags = catalog(300, noise=0.2)
    badges = [given(*["sale"] * ("kind:0" in item.given)) for item in tags]
    scores = scores_of(fit(features, badges), features)[:, 0]
    assert (scores > 0.5).tolist() == [bool(item.given) for item in badges]


def test_a_tag_with_two_examples_is_found():
    features, tags = catalog(303, noise=0.2)
    features["token"][-3:, 7] += 2
    tags[300:302] = [given(*item.given, "rare") for item in tags[300:302]]
    tagger = fit(take(features, slice(302)), tags[:302])
    scores, rare = scores_of(tagger, features), tagger.tags.index("rare")
    assert scores[-1, rare] > 10 * scores[:300, rare].max()
    assert tagger.vocabulary.worth_a_look(scores)[:, rare].nonzero()[0].tolist() == [300, 301, 302]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_doubts_a_wrong_tag_and_survives_storage(method):
    features, tags = catalog(150, noise=0.15)
    [kind] = [tag for tag in tags[0].given if tag.startswith("kind")]
    wrong = f"kind:{(int(kind[-1]) + 1) % 5}"
    tags[0] = given(*tags[0].given - {kind}, wrong)
    tagger = fit(features, tags, method)
    scores = scores_of(tagger, features, tagger.reference_ids)
    doubt = (
        tagger.vocabulary.doubt(scores)
        * label_matrix([t.given for t in tags], tagger.tags).toarray()
    )
    column = tagger.tags.index(wrong)
    assert doubt.argmax() == column and doubt.max() >= LEAST_DOUBT
    assert tagger.tags[tagger.vocabulary.alternative(scores[0], column)] == kind

    loaded = load_tagger(dump_tagger(tagger))
    np.testing.assert_allclose(scores_of(loaded, features, loaded.reference_ids), scores, atol=1e-4)
    assert loaded.curves.tolist() == tagger.curves.tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("count", [4, 70])
def test_identical_photos_give_finite_scores_and_nothing_automatic(method, count):
    features, tags = catalog(count)
    same = take(features, np.zeros(count, int))
    tagger = fit(same, [given(f"size:{row % 2}") for row in range(count)], method)
    for rows, ids in ((features, ()), (same, tagger.reference_ids)):
        scores = scores_of(tagger, rows, ids)
        assert ((scores >= 0) & (scores <= 1)).all()
        assert not (scores >= tagger.thresholds(0.9, tagger.embed(rows))).any()
    assert fit(take(features, slice(3)), tags[:3], method) is None


def test_a_decision_moves_look_alikes_most_and_only_its_own_tag(fitted):
    features, _ = catalog(200, seed=2)
    embedded, column = fitted.embed(features), fitted.tags.index("lucky")
    before = fitted.score(embedded)
    for decision, sign in (("accepted", 1), ("rejected", -1)):
        lessons = Lessons(fitted, take(embedded, slice(1)), {"0": given(**{decision: ["lucky"]})})
        change = sign * (lessons.score(embedded) - before)
        near = fitted.similarity(take(embedded, slice(1)), embedded, fitted.group_of(column))[0]
        order = np.argsort(-near)
        assert change[order[:10], column].mean() > 2 * change[order[-50:], column].mean() >= 0
        assert not np.delete(change, column, axis=1).any()
        own = lessons.score(take(embedded, slice(1)), ["0"])
        assert own == pytest.approx(fitted.score(take(embedded, slice(1)), ["0"]), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_lessons_reach_the_posterior_mode(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(60, 2))
    covariance = 6 / (1 + ((points[:, None] - points) ** 2).sum(axis=2))
    prior, verdicts = rng.normal(size=60) * 4, rng.random(60) < seed / 3
    pull = _mode(covariance, prior, verdicts.astype(float))
    assert pull == pytest.approx(verdicts - expit(prior + covariance @ pull), abs=0.01)


def test_selection_rules():
    tags = ("category:a", "colour:blue", "colour:red", "common", "rare")
    shares = np.array([0.5, 0.5, 0.01, 0.5, 0.01])
    vocabulary = Vocabulary(tags, ("colour",), shares, shares * 200)
    scores = np.array([[0.99, 0.6, 0.4, 0.5, 0.3]])

    def best(count, item):
        return {tags[c] for c in np.flatnonzero(vocabulary.best(scores, count, [item]))}

    assert (vocabulary.doubt(np.full(5, 1e-5)) > 0.9).tolist() == [True, True, False, True, False]
    assert best(1, given()) == {"rare"}
    assert best(3, given()) == {"rare", "colour:blue", "common"}
    assert best(9, given()) == set(tags) - {"colour:red"}
    assert best(9, given("colour:green", "rare")) == {"category:a", "common"}
    assert best(2, given(rejected=["colour:blue", "rare"])) == {"colour:red", "common"}


def test_single_valued_facets_are_recognised():
    items = [
        given(f"colour:{i % 3}", f"size:{i % 2}", f"size:{2 + i % 2}", "a:b") for i in range(40)
    ]
    items[0] = given("colour:0", "colour:1")
    assert annotate(items).single_facets == ("colour",)


def test_references_are_bounded_stable_and_cover_rare_tags():
    def items(count):
        for i in range(count):
            rare = [f"rare{i // 3}"] * (i < 30)
            yield f"item{i}", given(*rare, "common") if i % 5 or rare else given()

    chosen = choose_references(items(20_000), limit=500)
    counts = Counter(tag for item in chosen.values() for tag in item.given)
    assert 480 <= len(chosen) <= 500 and all(counts[f"rare{i}"] == 3 for i in range(10))
    assert sum(item.weight for item in chosen.values()) == pytest.approx(20_000)
    assert len(chosen.keys() & choose_references(items(21_000), limit=500).keys()) > 440
    assert len(choose_references(items(40))) == 40


def test_words_compete_within_their_facet_and_with_nothing_at_all():
    tagger = WordTagger(("colour:red", "colour:blue", "floral"), np.eye(4, dtype=np.float32), 20.0)
    images = np.array([[0.3, 0.1, 0.3, 0.1], [0.1, 0.1, 0.1, 0.4]], np.float32)
    scores = tagger.score(tagger.embed({IMAGE_TEXT[0].main.name: images}))
    assert scores[0] == pytest.approx(
        [1 / (1 + 2 * np.e**-4), 1 / (np.e**4 + 2), expit(4)], rel=1e-4
    )
    assert scores[1].max() < 0.01
    assert (phrase("colour: olive"), phrase("floral")) == ("olive colour", "floral")
