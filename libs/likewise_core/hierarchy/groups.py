"""Rows grouped by a label."""

import numpy as np
from scipy import sparse

from likewise_core.arrays import Floats, Ints


def group_rows(labels: Ints) -> dict[int, Ints]:
    """The rows that carry each label, labels and rows both ascending."""
    order = np.argsort(labels, kind="stable")
    values, starts = np.unique(labels[order], return_index=True)
    return dict(zip(values.tolist(), np.split(order, starts)[1:], strict=True))


def group_centres(vectors: Floats, labels: Ints, weights: Floats | None = None) -> Floats:
    """The weighted mean of each group, for labels that run from 0 without a gap."""
    weights = np.ones(len(labels)) if weights is None else weights
    shares = (weights / np.bincount(labels, weights)[labels]).astype(vectors.dtype)
    return np.asarray(sparse.csr_array((shares, (labels, np.arange(len(labels))))) @ vectors)
