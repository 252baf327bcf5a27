"""Triplet selection by Bayes factor: Hellinga and Menkovski 2019, section 3.3 and Algorithm 1.

The paper does not define a neighbouring question. Here an answered question neighbours a
candidate when its anchor and both options lie in the neighbourhoods of the candidate's, in
either order of the options.
"""

import numpy as np
from scipy.special import gammaln

from likewise_core.arrays import Floats, Ints
from likewise_core.neighbours import nearest

THRESHOLD = 0.75
TOP_SHARE = 0.8
CANDIDATES_PER_QUESTION = 10

# BF(2, 0) is exactly the threshold, and rounding must not lift it over.
_TOLERANCE = 1e-9
# A tenth of the items: in much smaller neighbourhoods no question would have an answered neighbour.
_NEIGHBOURHOOD_SHARE = 0.1
_CANDIDATES_AT_ONCE = 256


def log_bayes_factor(n: Ints, k: Ints) -> Floats:
    """log BF = log(C(n, k) 0.5^n (n + 1)), for n answers of which k chose option A."""
    log_choose = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return np.asarray(log_choose + n * np.log(0.5) + np.log(n + 1))


def bayes_factor_questions(
    vectors: Floats, answered: Ints, count: int, rng: np.random.Generator
) -> Ints:
    """One round of Algorithm 1: up to `count` new questions, as rows of anchor, A and B.

    `answered` has rows of anchor, near and far. Without any, the whole batch is random.
    """
    if len(vectors) < 3:
        raise ValueError(f"a question needs three items, and there are {len(vectors)}")
    top: Ints = np.empty((0, 3), np.int64)
    if len(answered):
        pooled = _unasked(_pool_questions(vectors, count * CANDIDATES_PER_QUESTION, rng), answered)
        top = pooled[_most_doubtful(pooled, answered, vectors, round(TOP_SHARE * count))]
    random = _three_of(len(vectors), count * CANDIDATES_PER_QUESTION, rng)
    return np.vstack([top, _unasked(random, np.vstack([answered.reshape(-1, 3), top]))])[:count]


def select_by_bayes_factor(
    candidates: Ints, answered: Ints, vectors: Floats, count: int, rng: np.random.Generator
) -> Ints:
    """The same round over given candidates. Returns positions in `candidates`."""
    order = rng.permutation(len(candidates))
    if len(answered) == 0:
        return order[:count]
    top = order[_most_doubtful(candidates[order], answered, vectors, round(TOP_SHARE * count))]
    return np.concatenate([top, rng.permutation(np.setdiff1d(order, top))])[:count]


def neighbouring_answers(
    candidates: Ints, answered: Ints, vectors: Floats, neighbourhood: int
) -> tuple[Ints, Ints]:
    """For each candidate, n and k: its answered neighbours, and those that speak for option A.

    An item's neighbourhood is its `neighbourhood` nearest items, itself included.
    """
    n, k = np.zeros((2, len(candidates)), np.int64)
    for start in range(0, len(candidates), _CANDIDATES_AT_ONCE):
        rows = slice(start, start + _CANDIDATES_AT_ONCE)
        items, places = np.unique(candidates[rows], return_inverse=True)
        inside = np.zeros((len(items), len(vectors)), bool)
        np.put_along_axis(inside, nearest(vectors[items], vectors, neighbourhood)[0], True, axis=1)
        anchor, a, b = inside[places.reshape(-1, 3).T]
        same_anchor = anchor[:, answered[:, 0]]
        for_a = same_anchor & a[:, answered[:, 1]] & b[:, answered[:, 2]]
        for_b = same_anchor & b[:, answered[:, 1]] & a[:, answered[:, 2]]
        # An answer that matches in both orders does not tell A from B.
        n[rows], k[rows] = (for_a ^ for_b).sum(axis=1), (for_a & ~for_b).sum(axis=1)
    return n, k


def rank_by_bayes_factor(n: Ints, k: Ints) -> Ints:
    """The positions whose BF exceeds the threshold, highest BF first."""
    scores = log_bayes_factor(n, k)
    kept = np.flatnonzero(scores > np.log(THRESHOLD) + _TOLERANCE)
    # Rounded, so that equal factors such as BF(0, 0) and BF(1, 0) keep their order.
    return kept[np.argsort(-scores[kept].round(9), kind="stable")]


def _most_doubtful(candidates: Ints, answered: Ints, vectors: Floats, count: int) -> Ints:
    neighbourhood = max(1, round(_NEIGHBOURHOOD_SHARE * len(vectors)))
    n, k = neighbouring_answers(candidates, answered, vectors, neighbourhood)
    return rank_by_bayes_factor(n, k)[:count]


def _pool_questions(vectors: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Q of Algorithm 1: questions within pools, each the near neighbours of a random item."""
    # Wider than a neighbourhood, or both options would match every neighbouring answer.
    size = max(3, round(3 * _NEIGHBOURHOOD_SHARE * len(vectors)))
    seeds = rng.integers(len(vectors), size=64)
    pools = nearest(vectors[seeds], vectors, size)[0]
    return np.asarray(pools[rng.integers(len(pools), size=(count, 1)), _three_of(size, count, rng)])


def _three_of(items: int, count: int, rng: np.random.Generator) -> Ints:
    """`count` rows of three different numbers below `items`."""
    first = rng.integers(items, size=count)
    second = rng.integers(1, items, size=count)
    third = rng.integers(1, items - 1, size=count)
    third += third >= second
    return np.column_stack([first, (first + second) % items, (first + third) % items])


def _unasked(questions: Ints, asked: Ints) -> Ints:
    both = np.vstack([asked, questions]).astype(np.int64)
    both[:, 1:].sort(axis=1)
    first = np.unique(both, axis=0, return_index=True)[1]
    return questions[np.sort(first[first >= len(asked)]) - len(asked)]
