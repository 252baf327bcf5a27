"""Metrics on photos and words, where items may lack either."""

from dataclasses import replace

import numpy as np
import pytest

from likewise_core.encoders import photo_encoder, words_encoder
from likewise_core.metric import (
    Answers,
    BackboneMetric,
    dump_metric,
    fit_metric,
    load_metric,
    metric_of,
)
from likewise_core.neighbours import nearest
from likewise_core.questions import random_questions
from tests.core.catalogs import agreement, answers_by, make_catalog

CATALOG = make_catalog(400)
PHOTO, WORDS = photo_encoder("a-model", "1", 48), words_encoder("another", "2", 32)
PHOTO = replace(PHOTO, blocks=tuple(b for b in PHOTO.blocks if b.role))
ENCODERS = (PHOTO, WORDS)
ROWS = np.arange(400)
NO_PHOTO, NO_WORDS = ROWS % 5 == 0, ROWS % 5 == 1
NONE = np.zeros(400, bool)


def features(no_photo=NONE, no_words=NONE):
    """Photos and words both show the kind. Only photos show the colour."""
    rng = np.random.default_rng(1)
    words = rng.normal(size=(5, 32))[CATALOG.kind] + rng.normal(size=(400, 32))
    words = (words / np.linalg.norm(words, axis=1, keepdims=True)).astype(np.float32)
    return {
        PHOTO.main.name: CATALOG.features["token"] * ~no_photo[:, None],
        "colour": CATALOG.features["colour"] * ~no_photo[:, None],
        WORDS.main.name: words * ~no_words[:, None],
    }


def neighbours(vectors):
    return nearest(vectors, vectors, 6)[0][:, 1:]


def untrained(pool):
    return BackboneMetric.of(pool, ENCODERS)


def learned(pool):
    return fit_metric(pool, answers_by(CATALOG.kind, 100), encoders=ENCODERS)


def test_version_0_gives_each_main_block_its_share_of_the_distance():
    whole = features()
    gaps = [((whole[e.main.name][0] - whole[e.main.name][1]) ** 2).sum() for e in ENCODERS]
    vectors = metric_of(None, ENCODERS).transform(whole)
    expected = np.average(gaps, weights=[encoder.main.weight for encoder in ENCODERS])
    assert ((vectors[0] - vectors[1]) ** 2).sum() == pytest.approx(expected, rel=1e-5)
    assert np.array_equal(untrained(features(NO_PHOTO)).transform(whole), vectors)


@pytest.mark.parametrize("worded", [0, 6])
def test_photos_keep_their_vectors_where_words_are_rare(worded):
    pool = features(no_words=worded <= ROWS)
    vectors = untrained(pool).transform(pool)[worded:]
    assert (
        np.allclose(vectors[:, :48], pool[PHOTO.main.name][worded:]) and not vectors[:, 48:].any()
    )
    answers = answers_by(CATALOG.kind, 100)
    alone = fit_metric(pool, answers, encoders=(PHOTO,)).transform(pool)
    assert np.array_equal(learned(pool).transform(pool), alone)


@pytest.mark.parametrize("fit", [untrained, learned])
def test_items_that_lack_a_part_mix_with_the_others_of_their_kind(fit):
    pool = features(NO_PHOTO, NO_WORDS)
    near = neighbours(fit(pool).transform(pool))
    huddled = neighbours(BackboneMetric(ENCODERS).transform(pool))
    for lacking in (NO_PHOTO, NO_WORDS):
        assert (CATALOG.kind[near] == CATALOG.kind[:, None])[lacking].mean() > 0.95
        assert lacking[near][lacking].mean() < 0.45 < 0.8 < lacking[huddled][lacking].mean()
        assert lacking[near][~lacking].mean() > 0.08


@pytest.mark.parametrize("fit", [untrained, learned])
def test_a_file_keeps_encoders_and_references_and_rows_ignore_each_other(fit):
    pool = features(NO_PHOTO, NO_WORDS)
    metric = load_metric(dump_metric(fitted := fit(pool)))
    vectors = metric.transform({name: pool[name] for name in metric.inputs})
    assert metric.encoders == ENCODERS and np.array_equal(vectors, fitted.transform(pool))
    for row in range(3):
        alone = metric.transform({name: block[row : row + 1] for name, block in pool.items()})
        assert np.allclose(alone, vectors[row], atol=1e-4)


def test_a_colour_lens_ignores_words_and_still_answers_a_query_of_words():
    pool = features()
    metric = fit_metric(pool, answers_by(CATALOG.colour, 300), encoders=ENCODERS)
    assert metric.block_weights[WORDS.main.name] < 0.05
    assert agreement(metric.transform(pool), CATALOG.colour) > 0.9
    assert len(np.unique(metric.transform(features(no_photo=~NONE)), axis=0)) == 400


def test_a_few_items_with_only_words_stay_distinct_among_photos_without_any():
    pool = features(no_photo=ROWS < 5, no_words=ROWS >= 5)
    vectors = fit_metric(pool, Answers.of(), encoders=ENCODERS).transform(pool)
    assert np.isfinite(vectors).all() and len(np.unique(vectors, axis=0)) == 400


def test_items_without_photos_are_twins_by_their_words_alone():
    pool = {name: block[[0, 0, 5, 2, 2]] for name, block in features(NO_PHOTO).items()}
    pool[WORDS.main.name][4] = pool[WORDS.main.name][0]
    asked = random_questions(pool, 100, np.random.default_rng(0), encoders=ENCODERS)
    together = {tuple(sorted(pair)) for row in asked for pair in (row[:2], row[1:], row[::2])}
    assert together == {(a, b) for b in range(5) for a in range(b)} - {(0, 1), (3, 4)}


def test_words_keep_their_part_while_they_agree_with_answers_that_photos_settle():
    """The words are the noisier block, so the most probable weights nearly drop them."""
    pool, answers, words = features(), answers_by(CATALOG.kind, 300), WORDS.main.name
    noise = np.random.default_rng(2).normal(size=(400, 32)).astype(np.float32)
    for kept, rows in ((True, pool[words] + 0.2 * noise), (False, noise)):
        pool[words] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        share = fit_metric(pool, answers, encoders=ENCODERS).block_weights[words]
        assert share > 0.2 if kept else share < 0.1, share
