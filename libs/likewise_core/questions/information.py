"""The default picker: the questions whose answers are expected to teach most."""

from collections.abc import Set

import numpy as np
from scipy.special import entr

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.encoders import row_count
from likewise_core.metric.blocks import squared_lengths
from likewise_core.metric.likelihood import chance, fisher_information
from likewise_core.questions.draws import Key, allowed, random_questions
from likewise_core.questions.posterior import PoolView, Posterior

_CANDIDATES = 2500
_LOCAL_SHARE = 0.4
_COARSE_ANSWERS = 700
_LOCAL_ANCHORS = 400
_NEAR_SHARE = 0.1
_SHORTLIST_PER_QUESTION = 8
_REPEAT_PENALTY = 0.9
_REFRESHED_AT_ONCE = 128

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
    if row_count(features) < 3 or count <= 0:
        return np.zeros((0, 3), np.int64)
    view, encoders = PoolView(features, posterior.metric), posterior.metric.encoders
    size = max(_CANDIDATES, 2 * count)
    options = random_questions(
        features, size, rng, exclude=exclude, candidates=candidates, encoders=encoders
    )
    if candidates is None:
        # Coarse before fine: "near" means little until the lens's broad strokes are known.
        share = _LOCAL_SHARE * min(1.0, posterior.answer_count / _COARSE_ANSWERS) ** 2
        local = _local_questions(view.vectors, round(size * share), rng)
        options = allowed(features, encoders, np.concatenate([local, options]), size, rng, exclude)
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
    """Questions with one option near the anchor, since in random ones both are nearly always far.

    With both options near, most would be ties that the metric mistakes for open questions.
    """
    items = len(vectors)
    anchors = rng.permutation(items)[:_LOCAL_ANCHORS]
    reach = max(2, round(_NEAR_SHARE * items))
    scores = squared_lengths(vectors) - 2 * vectors[anchors] @ vectors.T
    near = np.argpartition(scores, reach - 1, axis=1)
    which, place, other = rng.integers([len(anchors), reach, items], size=(count, 3)).T
    return np.column_stack([anchors[which], near[which, place], other])


def _varied_batch(
    questions: Ints, odds: Floats, spread: Floats, relevance: Floats, count: int
) -> Ints:
    """Picks greedily, each time shrinking the uncertainty as the last pick's answer will."""
    count = min(count, len(questions))
    variances = squared_lengths(spread).astype(np.float64)
    explained = np.zeros((count, len(questions)), np.float32)
    relevance, columns = relevance.astype(np.float64), questions.T.copy()
    worth = relevance * expected_information(odds, variances)
    chosen: list[int] = []
    for step in range(count):
        # Worth only falls, so a leader whose worth is up to date beats all the stale ones.
        while True:
            some = min(_REFRESHED_AT_ONCE, len(questions) - step)
            leaders = np.argpartition(-worth, some - 1)[:some]
            worth[leaders] = relevance[leaders] * expected_information(
                odds[leaders], variances[leaders]
            )
            pick = int(worth.argmax())
            if worth[pick] == worth[leaders].max():
                break
        chosen.append(pick)
        worth[pick] = -np.inf
        variance = max(variances[pick], 0.0)
        gain = fisher_information(odds[pick] + np.sqrt(variance) * _NODES) @ _NODE_WEIGHTS
        covariances = spread @ spread[pick] - explained[:step, pick] @ explained[:step]
        explained[step] = covariances * np.sqrt(gain / (1 + gain * variance))
        variances -= explained[step] ** 2
        relevance[(columns == questions[pick, :, None, None]).any(axis=(0, 1))] *= _REPEAT_PENALTY
    return questions[chosen]
