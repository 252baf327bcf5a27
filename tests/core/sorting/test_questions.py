import numpy as np
import pytest

from benchmarks.sorter import Sorter
from likewise_core.sorting.labels import CERTAIN, NOWHERE, Labels
from likewise_core.sorting.placer import fit_placer
from likewise_core.sorting.pool import Pool
from likewise_core.sorting.questions import TILES, Pair, Placement, Sheet, choose_questions
from tests.core.sorting.shelves import ENCODERS, first_of_each, shelf


def ask(features, labels, count, **options):
    pool = Pool.of(features, ENCODERS)
    guesses = fit_placer(pool, labels, labels.leaves.max() + 1)[1]
    return choose_questions(pool, labels, guesses, count, **options)


def rows_of(questions):
    rows = [[q.row] if isinstance(q, Placement) else getattr(q, "rows", ()) for q in questions]
    return [row for some in rows for row in some]


def test_the_first_questions_cover_the_kinds():
    features, kinds, _ = shelf()
    questions = ask(features, Labels.of(np.full(len(kinds), NOWHERE)), 10, placements_only=True)
    assert len(set(kinds[rows_of(questions)])) >= 7
    assert {question.options for question in questions} == {()}


@pytest.mark.parametrize("seed", range(3))
def test_questions_share_no_item_and_leave_out_busy_ones(seed):
    features, kinds, _ = shelf(seed, noise=1.5)
    labels, busy = Labels.of(first_of_each(kinds, 3)), range(100, 130)
    questions = ask(features, labels, 500, busy_rows=busy)
    rows, sheets = rows_of(questions), [q for q in questions if isinstance(q, Sheet)]
    assert len(rows) == len(set(rows))
    assert set(rows) >= set(np.flatnonzero(labels.leaves == NOWHERE)) - set(busy)
    assert not set(rows) & set(busy)
    assert sheets and all(len(sheet.rows) <= TILES for sheet in sheets)


def test_a_contradicted_label_is_asked_again_once():
    features, kinds, _ = shelf()
    labels = Labels.of(kinds.copy())
    labels.leaves[5] = 0
    (question,) = ask(features, labels, 10)
    assert question.row == 5 and question.options[0] == kinds[5] and 0 in question.options
    labels.trust[5] = CERTAIN
    assert ask(features, labels, 10) == []


def test_two_leaves_of_one_kind_are_compared_once():
    features, kinds, _ = shelf()
    kinds[np.flatnonzero(kinds == 3)[::2]] = 8
    assert ask(features, Labels.of(kinds), 1) == [Pair((3, 8))]
    later = ask(features, Labels.of(kinds), 10, compared={(3, 8)})
    assert not any(isinstance(question, Pair) for question in later)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_tiny_catalog_is_asked_about_item_by_item(count):
    features = {name: block[:count] for name, block in shelf()[0].items()}
    questions = ask(features, Labels.of(np.full(count, NOWHERE)), 10)
    assert sorted(rows_of(questions)) == list(range(count))


def test_chosen_questions_place_more_than_random_ones():
    features, kinds, _ = shelf(noise=1.2, each=40)
    rows = np.flatnonzero((kinds < 3) | (np.arange(len(kinds)) < 64))
    pool = Pool.of({name: block[rows] for name, block in features.items()}, ENCODERS)

    def placed(strategy):
        sorters = (Sorter(pool, kinds[rows], None, strategy, seed) for seed in range(3))
        return np.mean([sorter.sort_until(130).placed for sorter in sorters])

    assert placed("default") > max(0.9, placed("random"))
