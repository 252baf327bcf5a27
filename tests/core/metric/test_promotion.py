import math
from dataclasses import replace

import numpy as np
import pytest

from likewise_core.metric import (
    Answers,
    Evidence,
    backbone_metric,
    decide_promotion,
    fit_metric,
    gather_evidence,
    merge_evidence,
    neighbourhood_damage,
)
from tests.core.catalogs import answers_by, make_catalog, random_triplets

CATALOG = make_catalog(300)
FEATURES = CATALOG.features
HELD_OUT = answers_by(CATALOG.colour, 100, seed=1)
BACKBONE = backbone_metric(48)


@pytest.fixture(scope="module")
def by_colour():
    return fit_metric(FEATURES, answers_by(CATALOG.colour, 200))


def decide(candidate, live, *evidence):
    return decide_promotion(*(gather_evidence(m, FEATURES, *evidence) for m in (candidate, live)))


def test_figures_have_known_values():
    answers = Answers.of([[0, 1, 2]] * 3, ties=[0, 0, 1], weights=[3, 1, 4])
    evidence = Evidence(answers, np.array([1.0, -1, 0]), np.array([1.0, 0]), 0.0)
    assert evidence.accuracy == 0.75
    assert evidence.tag_agreement == 0.5
    best = -(3 * math.log(0.75) + math.log(0.25) + 4 * math.log(0.5)) / 8
    assert evidence.log_loss == pytest.approx(best)
    assert replace(evidence, margins=evidence.margins / 5).log_loss == pytest.approx(best)


def test_folds_merge_to_the_whole(by_colour):
    whole, *folds = (
        gather_evidence(by_colour, FEATURES, part)
        for part in (HELD_OUT, HELD_OUT[:30], HELD_OUT[30:])
    )
    assert merge_evidence(folds).log_loss == pytest.approx(whole.log_loss)


def test_only_a_better_metric_is_promoted(by_colour):
    decision = decide(by_colour, BACKBONE, HELD_OUT)
    assert decision.promote
    assert "beats the live metric on 100 held-out answers" in decision.reason
    assert not decide(BACKBONE, by_colour, HELD_OUT).promote
    assert not decide(by_colour, by_colour, HELD_OUT).promote


def test_random_clicks_seldom_promote():
    candidate = fit_metric(FEATURES, Answers.of(random_triplets(300, 500)))
    clicks = (Answers.of(random_triplets(300, 600, seed)) for seed in range(1, 21))
    decisions = [decide(candidate, BACKBONE, held_out) for held_out in clicks]
    assert sum(decision.promote for decision in decisions) <= 1


def test_a_lead_that_a_coin_could_have_is_not_enough():
    answers = Answers.of([[0, 1, 2]] * 1000)
    ours, theirs = (
        Evidence(answers, np.where(np.arange(1000) < right, 1.0, -1), np.zeros(0), 0.0)
        for right in (530, 490)
    )
    assert ours.log_loss < theirs.log_loss
    decision = decide_promotion(ours, theirs)
    assert not decision.promote
    assert "no better than a coin" in decision.reason


def test_tags_decide_until_there_are_answers(by_colour):
    labels, held_out = [{str(c)} for c in CATALOG.colour], np.arange(300) < 60
    decision = decide(by_colour, BACKBONE, HELD_OUT[:5], labels, held_out)
    assert decision.promote
    assert "tags of 60 held-out items" in decision.reason
    assert not decide(BACKBONE, by_colour, Answers.of(), labels, held_out).promote
    assert not decide(by_colour, BACKBONE, answers_by(CATALOG.kind, 50), labels, held_out).promote


def test_too_little_evidence_promotes_nothing(by_colour):
    decision = decide(by_colour, BACKBONE, HELD_OUT[:5])
    assert not decision.promote
    assert "too little" in decision.reason


def test_damage_tells_a_new_lens_from_a_broken_one(by_colour):
    vectors = by_colour.transform(FEATURES)
    assert neighbourhood_damage(FEATURES, FEATURES["token"]) < 0.2
    assert neighbourhood_damage(FEATURES, vectors) < 0.2
    assert neighbourhood_damage(FEATURES, np.random.default_rng(0).permutation(vectors)) > 0.7
    assert neighbourhood_damage(FEATURES, np.eye(4)[CATALOG.colour]) > 0.9
    assert neighbourhood_damage(FEATURES, vectors * np.nan) == 1


def test_damage_vetoes_better_accuracy(by_colour):
    ours, theirs = (gather_evidence(m, FEATURES, HELD_OUT) for m in (by_colour, BACKBONE))
    decision = decide_promotion(replace(ours, damage=0.5), theirs)
    assert not decision.promote
    assert "50% of look-alike pairs" in decision.reason


def test_both_sides_need_the_same_answers():
    ours, theirs = (gather_evidence(BACKBONE, FEATURES, a) for a in (HELD_OUT, HELD_OUT[1:]))
    with pytest.raises(ValueError, match="same answers"):
        decide_promotion(ours, theirs)
