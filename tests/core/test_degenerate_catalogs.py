"""No catalog makes a fit raise: not copies of one photo, missing inputs or contradictions.

LIKEWISE_TEST_SEEDS tries more of them.
"""

import os
from dataclasses import replace

import numpy as np
import pytest

from likewise_core.encoders import RELEASED, lexical_encoder, supplied_encoder, words_encoder
from likewise_core.hierarchy import METHODS as LINKAGES
from likewise_core.hierarchy import linkage
from likewise_core.hierarchy.dendrogram import Dendrogram
from likewise_core.hierarchy.taxonomy import Inertia, Shape, collapse
from likewise_core.learning import Contestant, Judgment, Judgments, learn
from likewise_core.metric import BackboneMetric, dump_metric, metric_of
from likewise_core.sorting.labels import NOWHERE, Labels
from likewise_core.sorting.placer import fit_placer
from likewise_core.sorting.pool import Pool
from likewise_core.tagging.distance import take
from likewise_core.tagging.evaluation import evaluate
from likewise_core.tagging.storage import dump_tagger, load_tagger
from likewise_core.tagging.tagger import fit_tagger
from likewise_core.tagging.terms import METHODS, ItemTags, Wording

SEEDS = range(int(os.environ.get("LIKEWISE_TEST_SEEDS", 12)))
PHOTO = replace(RELEASED[0], blocks=tuple(replace(b, width=6) for b in RELEASED[0].blocks))
WORDS = (words_encoder("", "words", 5), lexical_encoder(7))
ENCODER_LISTS = [(PHOTO,), (PHOTO, *WORDS), (PHOTO, *WORDS), (supplied_encoder(1),), WORDS]
TAGS = ["wool", "sale", "colour:red", "colour:blue", "colour:", "category:a", "category:a > b"]


def catalog(rng, fewest):
    """Encoders, features, and for each item the original that it is a copy of."""
    encoders = ENCODER_LISTS[rng.integers(len(ENCODER_LISTS))]
    count = max(fewest, rng.choice([1, 2, 3, 4, 5, 9, 30, 70]))
    distinct = rng.choice([1, 2, 3, count])
    originals, features = rng.integers(distinct, size=count), {}
    lacks = np.where(
        rng.random(count) < rng.choice([0, 0.5, 1]), rng.choice(["photo", "words"]), ""
    )
    if len({encoder.reads for encoder in encoders}) == 1:
        lacks[:] = ""
    for encoder in encoders:
        for block in encoder.blocks:
            rows = rng.normal(size=(distinct, block.width))[originals]
            rows += rng.choice([0, 0, 1e-3]) * rng.normal(size=rows.shape)
            if rng.random() < 0.3:
                rows = np.eye(block.width)[rows.argmax(axis=1)]
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
            rows = rows**2 if block.form == "histogram" else rows
            rows[lacks == encoder.reads] = 0
            features[block.name] = rows.astype(np.float16).astype(np.float32)
    return encoders, features, originals


def some_tags(rng, originals):
    """They follow the photo, or nothing at all."""
    keys = originals if rng.random() < 0.5 else np.arange(len(originals))
    chance = rng.choice([0, 0.05, 0.5, 1], size=len(TAGS)) * rng.choice([0, 1, 1])
    held = rng.random((keys.max() + 1, len(TAGS))) < chance
    return [frozenset(np.array(TAGS)[row].tolist()) for row in held[keys]]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_tagger(seed):
    rng = np.random.default_rng(seed)
    encoders, features, originals = catalog(rng, 4)
    given, accepted, rejected = (some_tags(rng, originals) for _ in range(3))
    rejected = rejected if rng.random() < 0.5 else [frozenset()] * len(given)
    items = {
        str(row): ItemTags(given[row], accepted[row] - rejected[row], rejected[row])
        for row in range(len(given))
    }
    said = [Wording(rng.choice(["", "red wool", "no wool, blue"])) for _ in items]
    tagger = fit_tagger(encoders, features, items, METHODS[seed % len(METHODS)], wordings=said)
    if tagger is None:
        assert sum(bool(tags.carried) for tags in items.values()) < 4
        return
    tagger = load_tagger(dump_tagger(tagger))
    embedded = tagger.embed(features, tagger.reader.cases(said))
    for scores in (tagger.score(embedded, list(items)), tagger.score(embedded)):
        assert ((scores >= 0) & (scores <= 1.0001)).all()
    assert np.isfinite(tagger.curves).all()
    tagged = [row for row, tags in enumerate(items.values()) if tags.carried]
    evaluate(tagger, take(embedded, tagged), [items[str(row)] for row in tagged], 0.9)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_metric(seed):
    rng = np.random.default_rng(seed)
    encoders, features, originals = catalog(rng, 3)
    count, ties, among = len(originals), rng.choice([0, 0.5, 0.95]), rng.choice([3, len(originals)])
    judgments = [
        Judgment(
            number,
            [rng.choice(among, 3, replace=False).tolist()],
            tie=rng.random() < ties,
            annotator=rng.choice(["", "a", None]),
            validation=rng.random() < 0.1,
            unbiased=True,
        )
        for number in range(rng.choice([0, 1, 2, 15, 120]))
    ]
    labels = some_tags(rng, originals)
    judgments += [Judgment(row, labels={row: own}) for row, own in enumerate(labels)]
    untrained = BackboneMetric.of(features, encoders)
    live = Contestant.untrained(untrained, features)
    outcome = learn(features, encoders, Judgments.of(judgments, count), live, with_curve=True)
    for metric in (untrained, outcome.candidate.metric):
        assert np.isfinite(metric_of(dump_metric(metric), encoders).transform(features)).all()
    assert "nan" not in outcome.comparison.decision.reason
    assert np.isfinite(outcome.people.weights).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_placer(seed):
    rng = np.random.default_rng(seed)
    encoders, features, originals = catalog(rng, 1)
    count, leaf_count = len(originals), rng.choice([1, 2, 6])
    leaves = originals % leaf_count if rng.random() < 0.5 else rng.integers(leaf_count, size=count)
    leaves = np.where(rng.random(count) < rng.choice([0, 0.5, 1]), NOWHERE, leaves)
    refusals = rng.integers([count, leaf_count], size=(rng.choice([0, 2 * count]), 2))
    labels = replace(Labels.of(leaves), refusals=refusals)
    names = take(features, rng.integers(count, size=leaf_count)) if rng.random() < 0.5 else None
    placer, guesses = fit_placer(Pool.of(features, encoders), labels, leaf_count, names)
    for found in (guesses, placer.guess(features)):
        assert ((found.confidence >= 0) & (found.confidence <= 1.0001)).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_the_tree(seed):
    rng = np.random.default_rng(seed)
    encoders, features, _ = catalog(rng, 1)
    vectors, taxonomy = BackboneMetric.of(features, encoders).transform(features), None
    for inertia in Inertia:
        dendrogram = Dendrogram.of(linkage(vectors, rng.choice(list(LINKAGES))))
        shape = Shape(rng.integers(1, 7), rng.choice([2, 10, 30]))
        taxonomy = collapse(vectors, dendrogram, shape, taxonomy, inertia=inertia)
        assert not any(map(taxonomy.outline.children, np.unique(taxonomy.leaves).tolist()))
        vectors = rng.permutation(vectors)
