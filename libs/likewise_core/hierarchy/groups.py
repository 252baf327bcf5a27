"""Rows grouped by a label, without copying the vectors that they point into."""

import numpy as np

from likewise_core.arrays import Floats, Ints
from likewise_core.neighbours import nearest

_BLOCK = 16_384


def group_rows(labels: Ints) -> dict[int, Ints]:
    """The rows that carry each label, labels and rows both ascending."""
    order = np.argsort(labels, kind="stable")
    values, starts = np.unique(labels[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, starts)[1:], strict=True))


def group_centres(
    vectors: Floats, labels: Ints, *, rows: Ints | None = None, weights: Floats | None = None
) -> tuple[Ints, Floats]:
    """The labels of `rows` (or of all rows) in ascending order, and the mean vector of each."""
    from scipy import sparse

    values, group = np.unique(labels, return_inverse=True)
    rows = np.arange(len(vectors)) if rows is None else rows
    weights = np.ones(len(rows)) if weights is None else weights
    shares = (weights / np.bincount(group, weights)[group]).astype(vectors.dtype)
    means = sparse.csr_array((shares, (group, rows)), shape=(len(values), len(vectors)))
    return values, np.asarray(means @ vectors)


def nearest_group(vectors: Floats, rows: Ints, labels: Ints, centres: Floats) -> Ints:
    """For each of `rows`, the label of the nearest centre."""
    blocks = np.array_split(rows, len(rows) // _BLOCK + 1)
    return np.concatenate([labels[nearest(vectors[b], centres, 1)[0][:, 0]] for b in blocks])


def centre_distances(vectors: Floats, labels: Ints, rows: Ints | None = None) -> Floats:
    """How far each of `rows` (or each row) lies from the mean of its group."""
    rows = np.arange(len(vectors)) if rows is None else rows
    values, centres = group_centres(vectors, labels, rows=rows)
    distances = np.empty(len(rows))
    for start in range(0, len(rows), _BLOCK):
        block = slice(start, start + _BLOCK)
        gaps = vectors[rows[block]] - centres[np.searchsorted(values, labels[block])]
        distances[block] = np.linalg.norm(gaps, axis=1)
    return distances
