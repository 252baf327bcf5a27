"""The default picker: the questions whose answers are expected to teach most."""

from collections.abc import Set

import numpy as np
from scipy.special import entr

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.metric.blocks import squared_lengths
from likewise_core.metric.likelihood import chance, fisher_information
from likewise_core.questions.posterior import PoolView, Posterior
from likewise_core.questions.sampling import Key, allowed, random_questions

_CANDIDATES = 2500
_LOCAL_SHARE = 0.3
_LOCAL_ANCHORS = 400
_NEAREST_SHARE = 0.03
_SHORTLIST_PER_QUESTION = 8
_REPEAT_PENALTY = 0.9

_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_NODE_WEIGHTS /= _NODE_WEIGHTS.sum()


def pick_questions(
    features: Features,
    posterior: Posterior,
    count: int,
    rng: np.random.Generator,
    *,
    exclude: Set[Key] = frozenset(),
    candidates: Ints | None = None,
) -> Ints:
    """Up to `count` rows of (anchor, A, B), best first, under the rules of `random_questions`."""
    if len(features["token"]) < 3 or count <= 0:
        return np.zeros((0, 3), np.int64)
    view = PoolView(features, posterior.metric)
    size = max(_CANDIDATES, 2 * count)
    options = random_questions(features, size, rng, exclude=exclude, candidates=candidates)
    if candidates is None:
        local = _local_questions(view.vectors, round(size * _LOCAL_SHARE), rng)
        options = allowed(features, np.concatenate([local, options]), size, rng, exclude)
    if not len(options):
        return options
    odds, spread = view.predicted(options, posterior)
    relevance = _relevance(odds, spread)
    worth = relevance * expected_information(odds, squared_lengths(spread))
    best = np.argsort(-worth)[: _SHORTLIST_PER_QUESTION * count]
    return _varied_batch(options[best], odds[best], spread[best], relevance[best], count)


def expected_information(odds: Floats, variances: Floats) -> Floats:
    """In nats, the mutual information between an answer and log-odds that are Gaussian.

    It is small for an obvious question, and also for a known tie, whose answer is a coin flip.
    """
    first = chance(odds[:, None] + np.sqrt(np.maximum(variances, 0))[:, None] * _NODES)
    return _entropy(first @ _NODE_WEIGHTS) - _entropy(first) @ _NODE_WEIGHTS


def _entropy(probability: Floats) -> Floats:
    result: Floats = entr(probability) + entr(1 - probability)
    return result


def _relevance(odds: Floats, spread: Floats) -> Floats:
    """How much each question's uncertainty is shared by other questions that could go either way.

    Without it the picker dwells on odd items, about which much can be learned to little use.
    """
    variances = squared_lengths(spread) + 1e-9
    doubt = np.exp(-(odds**2) / (2 * (1 + variances))) / np.sqrt(1 + variances)
    weighted = spread * np.sqrt(doubt, dtype=np.float32)[:, None]
    shared: Floats = np.einsum("ij,ij->i", spread @ (weighted.T @ weighted), spread)
    return shared / variances


def _local_questions(vectors: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Options at every scale of distance from the anchor: random ones are nearly all far."""
    items = len(vectors)
    anchors = rng.permutation(items)[:_LOCAL_ANCHORS]
    order = np.argsort(squared_lengths(vectors) - 2 * vectors[anchors] @ vectors.T, axis=1)
    which = rng.integers(len(anchors), size=count)
    lowest = max(1.0, _NEAREST_SHARE * items)
    ranks = np.exp(rng.uniform(np.log(lowest), np.log(items), (count, 2))).astype(np.int64)
    return np.column_stack([anchors[which], order[which[:, None], ranks.clip(1, items - 1)]])


def _varied_batch(
    questions: Ints, odds: Floats, spread: Floats, relevance: Floats, count: int
) -> Ints:
    """Picks greedily, each time shrinking the uncertainty as the last pick's answer will."""
    count = min(count, len(questions))
    variances = squared_lengths(spread).astype(np.float64)
    explained = np.zeros((count, len(questions)), np.float32)
    freshness = np.ones(len(questions))
    chosen: list[int] = []
    for step in range(count):
        worth = freshness * relevance * expected_information(odds, variances)
        worth[chosen] = -np.inf
        pick = int(worth.argmax())
        chosen.append(pick)
        variance = max(variances[pick], 0.0)
        gain = fisher_information(odds[pick] + np.sqrt(variance) * _NODES) @ _NODE_WEIGHTS
        covariances = spread @ spread[pick] - explained[:step, pick] @ explained[:step]
        explained[step] = covariances * np.sqrt(gain / (1 + gain * variance))
        variances -= explained[step] ** 2
        freshness[(questions[:, :, None] == questions[pick]).any(axis=(1, 2))] *= _REPEAT_PENALTY
    return questions[chosen]
