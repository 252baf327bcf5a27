"""2PKNN (Verma and Jawahar 2012, section 3.1), and weighted KNN, the paper's baseline."""

import numpy as np
from scipy import sparse

from likewise_core.arrays import Bools, Floats, Ints


class SemanticGroups:
    """The items of each label, laid out so that a batch of queries searches all labels at once.

    Labels of about the same size share one rectangular array, padded with a mask.
    """

    def __init__(self, labels: sparse.csr_array) -> None:
        self.labels = sparse.csr_array(labels, dtype=np.float32)
        by_label = self.labels.tocsc()
        sizes = np.diff(by_label.indptr)
        shelf = np.ceil(4 * np.log2(np.maximum(sizes, 1)))
        self._shelves: list[tuple[Ints, Ints, Bools]] = []
        for level in np.unique(shelf[sizes > 0]):
            columns = np.flatnonzero((shelf == level) & (sizes > 0))
            places = np.arange(sizes[columns].max())
            padding = places >= sizes[columns, None]
            members = by_label.indices[by_label.indptr[columns, None] + places * ~padding]
            self._shelves.append((columns, members.astype(np.intp), padding))

    def nearest(self, distances: Floats, k1: int) -> Ints:
        """The first pass: [query, label, k1] references, -1 where a label has fewer.

        A reference at infinite distance is never chosen, which is how an item is left out.
        """
        found = np.full((len(distances), self.labels.shape[1], k1), -1, np.intp)
        for columns, members, padding in self._shelves:
            near = distances.take(members, axis=1)
            near[:, padding] = np.inf
            labels = np.arange(len(columns))
            cells = near.reshape(-1, members.shape[1])
            every = np.arange(len(cells))
            # K1 is small, and that many vectorised minima beat a partition of each cell.
            for rank in range(min(k1, members.shape[1])):
                place = cells.argmin(axis=1)
                exists = np.isfinite(cells[every, place]).reshape(len(distances), -1)
                cells[every, place] = np.inf
                chosen = members[labels, place.reshape(len(distances), -1)]
                found[:, columns, rank] = np.where(exists, chosen, -1)
        return found

    def neighbourhood(self, distances: Floats, k1: int) -> Bools:
        """T_J: which references are among the `k1` nearest of any label, each counted once."""
        found = self.nearest(distances, k1).reshape(len(distances), -1)
        # The spare last column takes the -1s.
        chosen = np.zeros((len(distances), distances.shape[1] + 1), bool)
        np.put_along_axis(chosen, found, True, axis=1)
        return chosen[:, :-1]


def two_pass_scores(distances: Floats, groups: SemanticGroups, k1: int, decay: float) -> Floats:
    """Eq. 3: for each label, the sum of exp(-decay D) over the neighbourhood's items with it."""
    return _votes(distances, groups.neighbourhood(distances, k1), groups.labels, decay)


def weighted_knn_scores(
    distances: Floats, labels: sparse.csr_array, k: int, decay: float
) -> Floats:
    """The same vote among the `k` nearest references, whatever their labels."""
    k = min(k, distances.shape[1])
    chosen = np.zeros(distances.shape, bool)
    np.put_along_axis(chosen, np.argpartition(distances, k - 1, axis=1)[:, :k], True, axis=1)
    return _votes(distances, chosen & np.isfinite(distances), labels, decay)


def _votes(distances: Floats, chosen: Bools, labels: sparse.csr_array, decay: float) -> Floats:
    """Votes as shares of the neighbourhood's whole weight, so that no score is above one."""
    rows, columns = np.divmod(np.flatnonzero(chosen), chosen.shape[1])
    near = distances[rows, columns].astype(np.float64)
    # Measuring from the nearest voter changes no share and keeps exp from underflowing.
    least = np.full(len(distances), np.inf)
    np.minimum.at(least, rows, near)
    weights = np.exp(-decay * (near - least[rows]))
    weights /= np.bincount(rows, weights)[rows]
    starts = np.searchsorted(rows, np.arange(len(distances) + 1))
    votes = sparse.csr_array((weights, columns, starts), shape=distances.shape)
    scores: Floats = (votes @ labels).toarray()
    return scores
