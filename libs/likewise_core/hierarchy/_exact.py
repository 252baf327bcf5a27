"""The exact merges under each linkage method."""

import numpy as np

from likewise_core.arrays import Floats, Progress, no_progress
from likewise_core.hierarchy._merges import Merges, from_linkage, joined
from likewise_core.hierarchy._ward import ward


def by_matrix(vectors: Floats, method: str) -> Floats:
    """SciPy's own linkage, which holds the distance between every two rows."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import pdist

    return np.asarray(hierarchy.linkage(pdist(vectors), method))


def merge_clusters(
    centres: Floats, sizes: Floats, method: str, progress: Progress = no_progress
) -> Merges:
    """Merges clusters to the end. Only Ward weighs their sizes; the others see their centres."""
    if len(centres) < 2:
        return joined([])
    if method == "ward":
        return ward(centres, sizes, progress).merges
    return from_linkage(by_matrix(centres, method))
