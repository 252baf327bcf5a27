from fractions import Fraction
from math import comb

import numpy as np
import pytest

from likewise_core.questions.bayes_factor import (
    bayes_factor_questions,
    log_bayes_factor,
    neighbouring_answers,
    rank_by_bayes_factor,
    select_by_bayes_factor,
)


def random_questions(rng, items, count):
    return np.array([rng.choice(items, 3, replace=False) for _ in range(count)])


def identities(questions):
    return [(anchor, frozenset(options)) for anchor, *options in questions.tolist()]


def test_factors_worked_out_on_paper():
    factors = np.exp(log_bayes_factor(np.array([0, 2, 10, 10]), np.array([0, 0, 5, 10])))
    assert factors == pytest.approx([1, 3 / 4, 252 * 11 / 1024, 11 / 1024])


def test_the_ranking_is_that_of_exact_fractions():
    counts = [(n, k) for n in range(40) for k in range(n + 1)]
    exact = [Fraction(comb(n, k) * (n + 1), 2**n) for n, k in counts]
    kept = [i for i, factor in enumerate(exact) if factor > Fraction(3, 4)]
    ranked = rank_by_bayes_factor(*np.array(counts).T).tolist()
    assert ranked == sorted(kept, key=lambda i: -exact[i])
    assert counts.index((2, 0)) not in ranked


def test_many_answers_do_not_overflow():
    assert rank_by_bayes_factor(np.array([5000, 5000]), np.array([0, 2500])).tolist() == [1]


@pytest.mark.parametrize("seed", range(3))
def test_neighbouring_answers_match_a_plain_loop(seed):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(30, 2))
    candidates, answered = random_questions(rng, 30, 300), random_questions(rng, 30, 100)
    around = [set(np.argsort(np.linalg.norm(vectors - v, axis=1))[:9]) for v in vectors]
    expected = []
    for x, a, b in candidates:
        n = k = 0
        for anchor, near, far in answered:
            for_a = near in around[a] and far in around[b]
            for_b = near in around[b] and far in around[a]
            if anchor in around[x] and for_a != for_b:
                n, k = n + 1, k + for_a
        expected.append((n, k))
    assert max(expected)[0] > 3
    assert (
        list(zip(*neighbouring_answers(candidates, answered, vectors, 9), strict=True)) == expected
    )


def test_a_batch_is_four_fifths_doubtful_and_one_fifth_random():
    # Ten groups of ten. Answers anchored in group 0 conflict; those in group 5 agree.
    rng = np.random.default_rng(0)
    vectors = (np.arange(100) // 10 * 100 + rng.random(100))[:, None]
    doubtful, settled = (rng.integers(10, size=(n, 3)) + np.array([0, 10, 20]) for n in (30, 970))
    answered = np.array([[0, 10, 20], [1, 21, 11], [50, 60, 70], [51, 61, 71], [52, 62, 72]])
    chosen = select_by_bayes_factor(np.vstack([doubtful, settled + 50]), answered, vectors, 10, rng)
    assert len(set(chosen)) == 10
    assert (chosen[:8] < 30).all() and (chosen[8:] >= 30).all()


def test_rounds_ask_nothing_twice_and_end_when_nothing_is_left():
    rng = np.random.default_rng(0)
    vectors, answered = rng.normal(size=(5, 2)), np.empty((0, 3), int)
    for _ in range(8):
        answered = np.vstack([answered, bayes_factor_questions(vectors, answered, 8, rng)])
    assert len(answered) == len(set(identities(answered))) == 5 * 6
    assert all(len(set(row)) == 3 for row in answered.tolist())


def test_two_items_are_refused():
    with pytest.raises(ValueError, match="three items"):
        bayes_factor_questions(np.eye(2), np.empty((0, 3), int), 1, np.random.default_rng(0))
