from dataclasses import replace

import numpy as np

from likewise_core.encoders import RELEASED
from likewise_core.learning import Contestant, Judgment, Judgments, learn
from likewise_core.metric import backbone_metric
from tests.core.catalogs import answers_by, make_catalog, random_triplets

CATALOG = make_catalog(40)


def outcome_of(said):
    live = Contestant.untrained(backbone_metric(48), CATALOG.features)
    return learn(CATALOG.features, RELEASED, Judgments.of(said, 40), live)


def vectors_of(said):
    candidate = outcome_of(said).candidate
    fits = [candidate.metric, *candidate.fold_metrics]
    return [fit.transform(CATALOG.features).tolist() for fit in fits]


def reversed_(judgment):
    return replace(
        judgment,
        triplets=[(anchor, far, near) for anchor, near, far in judgment.triplets],
        labels={row: {"other"} for row in judgment.labels},
    )


def test_validation_answers_and_a_folds_own_judgments_leave_no_trace_in_a_fit():
    triplets = answers_by(CATALOG.colour, 90).triplets.tolist()
    answers = [
        Judgment(number, [rows], annotator="", validation=number % 10 == 0)
        for number, rows in enumerate(triplets[:60])
    ]
    edits = [Judgment(n, triplets[60 + 10 * n : 70 + 10 * n], weight=0.25) for n in range(3)]
    tags = [Judgment(row, labels={row: own}) for row, own in enumerate(CATALOG.labels)]
    said = [*answers, *edits, *tags]
    original = vectors_of(said)
    assert vectors_of([reversed_(j) if j.validation else j for j in said]) == original
    for kind in (answers[:12], edits, tags):
        changed = vectors_of([reversed_(j) if j in kind and j.origin % 3 == 0 else j for j in said])
        assert [a == b for a, b in zip(changed, original, strict=True)] == [0, 1, 0, 0]


def test_an_edit_is_not_judged_by_a_fit_that_has_seen_part_of_it():
    """Arbitrary groups can be memorised, and say nothing about each other."""
    groups = np.random.default_rng(0).permutation(40)[:36].reshape(3, 2, 6)
    edits = [
        [(inside[a], inside[b], outside[c]) for a, b, c in random_triplets(6, 60, seed)]
        for seed, (inside, outside) in enumerate(groups)
    ]
    whole = outcome_of([Judgment(number, edit) for number, edit in enumerate(edits)])
    spread = outcome_of([Judgment(n, [rows]) for edit in edits for n, rows in enumerate(edit)])
    assert whole.comparison.candidate.accuracy < 0.65 < 0.8 < spread.comparison.candidate.accuracy


def test_an_item_keeps_the_labels_that_other_folds_give_it_and_is_then_no_test():
    said = [Judgment(0, labels={1: {"red"}}), Judgment(4, labels={1: {"hat"}, 2: {"hat"}})]
    judgments = Judgments.of(said, 3)
    assert judgments.labels() == [set(), {"red", "hat"}, {"hat"}]
    assert judgments.labels(without_fold=1) == [set(), {"red"}, set()]
    assert judgments.labelled_only_in(1).tolist() == [False, False, True]
