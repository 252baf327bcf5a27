"""Tags and categories as evidence about similarity."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import sparse

from likewise_core.arrays import Floats
from likewise_core.metric.answers import Answers

Labels = Sequence[Collection[str]]
"""For each row of a pool, its tags and every prefix of its category paths; may be empty."""


def label_vectors(labels: Labels) -> sparse.csr_array:
    """Unit rows whose dot products say how far two items' labels agree."""
    names = {name: column for column, name in enumerate(sorted(set().union(*labels)))}
    rows = [row for row, own in enumerate(labels) for _ in set(own)]
    columns = [names[name] for own in labels for name in sorted(set(own))]
    values = 1 / np.sqrt(np.bincount(np.array(rows, int), minlength=len(labels))[rows])
    return sparse.csr_array((values, (rows, columns)), shape=(len(labels), len(names)))


def label_answers(labels: Labels) -> Answers:
    vectors = label_vectors(labels)
    tagged = np.flatnonzero([len(own) for own in labels])
    if len(tagged) < 3:
        return Answers.of()
    rows = np.random.default_rng(0).choice(tagged, (4000, 3))
    rows = rows[(rows != np.roll(rows, 1, axis=1)).all(axis=1)]
    gap: Floats = (vectors[rows[:, 0]] * (vectors[rows[:, 1]] - vectors[rows[:, 2]])).sum(axis=1)
    rows[gap < 0] = rows[gap < 0][:, [0, 2, 1]]
    return Answers.of(rows, weights=np.full(len(rows), 0.05))[np.abs(gap) > 1e-6]
