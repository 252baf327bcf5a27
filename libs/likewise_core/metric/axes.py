"""Few directions that keep most of a pool's distances."""

import numpy as np
from scipy.linalg import lu, qr

from likewise_core.arrays import Floats

_OVERSAMPLING = 16


def principal_axes(centred: Floats, count: int) -> Floats:
    """Up to `count` orthonormal columns, by falling variance; fewer if the rows span fewer."""
    span = centred.T
    if len(centred) > count + _OVERSAMPLING:
        span = _gaussian(centred.shape[1], count + _OVERSAMPLING)
        for _ in range(2):
            span = centred.T @ (centred @ lu(span, permute_l=True)[0])
    span = qr(span, mode="economic")[0]
    within = (centred @ span).astype(np.float64)
    variances, rotation = np.linalg.eigh(within.T @ within / len(centred))
    axes: Floats = span @ rotation[:, variances > 1e-7][:, ::-1][:, :count].astype(np.float32)
    return axes


def with_sketch(axes: Floats, width: int) -> Floats:
    """`axes`, and then random directions that keep, on average, the distance that they miss.

    Without these, new items that differ only in ways the pool never showed would coincide.
    """
    extra = min(width, len(axes)) - axes.shape[1]
    if extra == 0:
        return axes
    noise = _gaussian(len(axes), extra)
    sketch = qr(noise - axes @ (axes.T @ noise), mode="economic")[0]
    return np.hstack([axes, sketch * ((len(axes) - axes.shape[1]) / extra) ** 0.5])


def _gaussian(rows: int, columns: int) -> Floats:
    return np.random.default_rng(columns).standard_normal((rows, columns), dtype=np.float32)
