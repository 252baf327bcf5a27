"""Tags and categories as evidence about similarity."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from likewise_core.arrays import Floats, Ints
from likewise_core.metric.answers import Answers
from likewise_core.metric.likelihood import answer_losses, most_probable

Labels = Sequence[Collection[str]]
"""For each row of a pool, its tags and every prefix of its category paths; may be empty."""

_MOST_TRIPLETS = 4000
_TRIPLETS_PER_ITEM = 4
_LOG_RELEVANCE = 0.5
_FACET_SPREAD = 1.5
_LABEL_SPREAD = 0.5
_HALVING_ANSWERS = 100


def label_matrix(labels: Labels) -> tuple[list[str], sparse.csr_array]:
    """The labels' names, and a 0/1 matrix of items by those names."""
    names = sorted({name for own in labels for name in own})
    column = {name: index for index, name in enumerate(names)}
    rows = [sorted({column[name] for name in own}) for own in labels]
    columns = np.array([index for row in rows for index in row], np.int64)
    starts = np.cumsum([0, *map(len, rows)])
    shape = (len(labels), len(names))
    return names, sparse.csr_array((np.ones(len(columns)), columns, starts), shape=shape)


def label_answers(labels: Labels, answers: Answers) -> Answers:
    """The answers that the labels imply, weighted by how well labels predict the real ones.

    So in a colour lens the colour tags multiply what people said, and the other tags fall silent.
    """
    names, matrix = label_matrix(labels)
    tagged = np.diff(matrix.indptr) > 0
    if tagged.sum() < 3:
        return Answers.of()
    checkable = tagged[answers.triplets].all(axis=1)
    relevance = _relevance(names, matrix, answers[checkable])
    triplets = _draw_triplets(matrix, relevance, np.flatnonzero(tagged))
    odds = _shared_lead(matrix, triplets) @ relevance
    triplets[odds < 0] = triplets[odds < 0][:, [0, 2, 1]]
    # Answers about untagged items cannot test the labels, so they displace them instead.
    trust = 1 / (1 + (answers.weights[~checkable].sum() / _HALVING_ANSWERS) ** 2)
    weights = trust * np.tanh(odds / 2) ** 2
    return Answers.of(triplets, weights=weights)[weights > 0.01]


def _shared_lead(matrix: sparse.csr_array, triplets: Ints) -> sparse.csr_array:
    """By triplet and label: 1 if the anchor shares it with the first option only, -1 the second."""
    anchor, first, second = (matrix[rows] for rows in triplets.T)
    return anchor * (first - second)


def _relevance(names: list[str], matrix: sparse.csr_array, answers: Answers) -> Floats:
    """What sharing each label adds to an option's log-odds. A facet's labels move together."""
    prefixes = [name.partition(":")[0] if ":" in name else "" for name in names]
    facet = np.unique(prefixes, return_inverse=True)[1]
    lead = _shared_lead(matrix, answers.triplets)

    def relevance(change: Floats) -> Floats:
        own, common = change[: len(names)], change[len(names) :]
        logs: Floats = _LOG_RELEVANCE + _LABEL_SPREAD * own + _FACET_SPREAD * common[facet]
        return np.exp(logs)

    def loss(change: Floats) -> tuple[float, Floats]:
        values = relevance(change)
        losses, slopes = answer_losses(lead @ values, answers)
        gradient = lead.T @ slopes * values
        by_facet = _FACET_SPREAD * np.bincount(facet, gradient)
        return float(losses.sum()), np.concatenate([_LABEL_SPREAD * gradient, by_facet])

    return relevance(most_probable(loss, np.zeros(len(names) + facet.max() + 1)))


def _draw_triplets(matrix: sparse.csr_array, relevance: Floats, tagged: Ints) -> Ints:
    """The first option shares a relevant label with the anchor; half the time the second does."""
    rng = np.random.default_rng(0)
    count = min(_MOST_TRIPLETS, _TRIPLETS_PER_ITEM * len(tagged))
    holders = matrix.tocsc()
    sizes = np.diff(holders.indptr)
    running = np.concatenate([[0], np.cumsum((relevance * (sizes > 1) + 1e-6)[matrix.indices])])
    anchors = rng.choice(tagged, count)

    def sharers() -> Ints:
        first, last = matrix.indptr[anchors], matrix.indptr[anchors + 1]
        entry = np.searchsorted(running, rng.uniform(running[first], running[last])) - 1
        label = matrix.indices[np.clip(entry, first, last - 1)]
        rows: Ints = holders.indices[holders.indptr[label] + rng.integers(sizes[label])]
        return rows

    others = np.where(rng.random(count) < 0.5, sharers(), rng.choice(tagged, count))
    triplets = np.stack([anchors, sharers(), others], axis=1)
    distinct: Ints = triplets[(triplets != np.roll(triplets, 1, axis=1)).all(axis=1)]
    return distinct
