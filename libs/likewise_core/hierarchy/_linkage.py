"""Agglomerative clustering: chooses the build that suits the method and the size."""

import numpy as np
from numpy.typing import ArrayLike

from likewise_core.arrays import Floats, Progress, no_progress
from likewise_core.hierarchy._exact import by_matrix
from likewise_core.hierarchy._merges import to_linkage
from likewise_core.hierarchy._sharded import sharded_linkage
from likewise_core.hierarchy._ward import ward

EXACT_LIMITS = {"ward": 50_000, "complete": 20_000, "average": 20_000}
"""The most items for which each method is exact."""

METHODS = tuple(EXACT_LIMITS)

_TIE_LIMIT = 10_000


def linkage(
    vectors: ArrayLike,
    method: str = "ward",
    *,
    progress: Progress = no_progress,
) -> Floats:
    """SciPy's linkage matrix of the rows of `vectors`, under Euclidean distance.

    Exact up to `EXACT_LIMITS[method]` rows, and `sharded_linkage` above. Fewer than two rows give
    a matrix with no merges.
    """
    if method not in METHODS:
        raise ValueError(f"unknown linkage method {method!r}; use one of {', '.join(METHODS)}")
    points = _checked(vectors)
    if len(points) < 2:
        return np.empty((0, 4))
    if len(points) > EXACT_LIMITS[method]:
        return sharded_linkage(points, method, progress=progress)
    if method != "ward":
        return by_matrix(points, method)
    merges, tied = ward(points, np.ones(len(points)), progress)
    if tied and len(points) <= _TIE_LIMIT:
        # Distinct points at equal distances, as on a grid, have several Ward trees. Which of them
        # SciPy gives depends on its rounding, so only its own arithmetic can repeat the choice.
        return by_matrix(points, method)
    return to_linkage(merges)


def _checked(vectors: ArrayLike) -> Floats:
    points = np.asarray(vectors)
    if points.ndim != 2 or (len(points) and not points.shape[1]):
        raise ValueError(f"vectors must be a matrix with a row per item, got shape {points.shape}")
    if points.dtype != np.float32:
        points = points.astype(np.float64, copy=False)
    if points.size and not np.isfinite([points.min(), points.max()]).all():
        row = np.flatnonzero(~np.isfinite(points).all(axis=1))[0]
        raise ValueError(f"vectors must be finite, but row {row} holds NaN or infinity")
    return points
