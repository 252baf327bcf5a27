"""Agglomerative clustering."""

import numpy as np
from scipy.cluster import hierarchy

from likewise_core.arrays import Floats

METHODS = ("ward", "complete", "average")


def linkage(vectors: Floats, method: str = "ward") -> Floats:
    """SciPy's linkage matrix of the rows of `vectors`."""
    return np.asarray(hierarchy.linkage(vectors, method))
