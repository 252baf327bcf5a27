"""Exact nearest neighbours by blocked matrix products."""

import numpy as np

from likewise_core.arrays import Floats, Ints

_REFERENCE_BLOCK = 32_768
_TILE_CELLS = 4_000_000


def nearest(queries: Floats, references: Floats, k: int) -> tuple[Ints, Floats]:
    """The `k` references closest to each query, nearest first, and their squared distances.

    Both results have `min(k, len(references))` columns. Memory beyond them is bounded.
    """
    if queries.ndim != 2 or references.ndim != 2 or queries.shape[1] != references.shape[1]:
        raise ValueError(
            f"queries {queries.shape} and references {references.shape} "
            "must be matrices of the same width"
        )
    if k < 0:
        raise ValueError(f"k must not be negative, got {k}")
    dtype = np.result_type(queries.dtype, references.dtype, np.float32)
    indices = np.empty((len(queries), 0), np.int64)
    distances = np.empty((len(queries), 0), dtype)
    if k == 0:
        return indices, distances
    for start in range(0, len(references), _REFERENCE_BLOCK):
        block = references[start : start + _REFERENCE_BLOCK].astype(dtype, copy=False)
        found, squared = _nearest_in_block(queries, block, min(k, len(block)))
        indices = np.hstack([indices, found + start])
        distances = np.hstack([distances, squared])
        order = np.lexsort((indices, distances))[:, :k]
        indices = np.take_along_axis(indices, order, axis=1)
        distances = np.take_along_axis(distances, order, axis=1)
    return indices, distances


def _nearest_in_block(queries: Floats, references: Floats, k: int) -> tuple[Ints, Floats]:
    # Far from the origin, |q|^2 - 2 q.r + |r|^2 cancels to noise; centring keeps the digits.
    centre = references.mean(axis=0)
    references = references - centre
    norms = np.einsum("ij,ij->i", references, references)
    indices = np.empty((len(queries), k), np.int64)
    distances = np.empty((len(queries), k), references.dtype)
    step = max(1, _TILE_CELLS // max(len(references), k * references.shape[1]))
    for start in range(0, len(queries), step):
        rows = slice(start, start + step)
        block = queries[rows] - centre
        scores = (-2 * block) @ references.T
        scores += norms
        if k == 1:
            indices[rows, 0] = scores.argmin(axis=1)
        else:
            indices[rows] = np.argpartition(scores, k - 1, axis=1)[:, :k]
        gaps = references[indices[rows]]
        gaps -= block[:, None, :]
        distances[rows] = np.einsum("ijk,ijk->ij", gaps, gaps)
    return indices, distances
