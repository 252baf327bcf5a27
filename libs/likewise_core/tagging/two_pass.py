"""2PKNN (Verma and Jawahar 2012, section 3.1), and weighted KNN, the paper's baseline.

Distances are [query, reference]. A reference at infinite distance never votes, which is how an
item is left out of its own neighbourhood.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from likewise_core.arrays import Bools, Floats, Ints

_STRIPES = 16
_SHELF_ITEMS = 4096
_FARTHEST = np.finfo(np.float32).max


class SemanticNeighbours(NamedTuple):
    """Parallel arrays: this reference is among this query's K1 nearest with this label."""

    query: Ints
    label: Ints
    reference: Ints


class SemanticGroups:
    """The items of each label, laid out so that a batch of queries searches all labels at once.

    Labels of about the same size share a shelf: one rectangular array, padded with a mask.
    """

    def __init__(self, labels: sparse.csr_array) -> None:
        self.labels = sparse.csr_array(labels, dtype=np.float32)
        by_label = self.labels.tocsc()
        sizes = np.diff(by_label.indptr)
        waiting = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        self._shelves: list[tuple[Ints, Ints, Bools]] = []
        while len(waiting):
            places = np.arange(-(-sizes[waiting[0]] // _STRIPES) * _STRIPES)
            shelf, waiting = np.split(waiting, [max(1, _SHELF_ITEMS // len(places))])
            padding = places >= sizes[shelf, None]
            members = by_label.indices[by_label.indptr[shelf, None] + places * ~padding]
            self._shelves.append((shelf, members.astype(np.intp), padding))

    def nearest(self, distances: Floats, k1: int) -> SemanticNeighbours:
        """The first pass. It is quickest when `distances` is in column-major order."""
        count = len(distances)
        by_reference = np.ascontiguousarray(distances.T, dtype=np.float32)
        found = [np.empty((3, 0), np.intp)]
        for shelf, members, padding in self._shelves:
            near = by_reference.take(members, axis=0)
            near[padding] = np.inf
            # Dealt into stripes, a label's K1 least minima are K1 different items. So the last of
            # them bounds the K1 nearest, and only the few items within it need sorting.
            bound = np.full((len(shelf), 1, count), _FARTHEST)
            if k1 <= _STRIPES:
                minima = near.reshape(len(shelf), -1, _STRIPES, count).min(axis=1)
                np.minimum(np.sort(minima, axis=1)[:, k1 - 1 : k1], bound, out=bound)
            within = np.flatnonzero(near <= bound)
            place, query = np.divmod(within, count)
            row = place // members.shape[1]
            kept = _least(row * count + query, near.ravel()[within], k1)
            found.append(np.stack([query[kept], shelf[row[kept]], members.ravel()[place[kept]]]))
        return SemanticNeighbours(*np.concatenate(found, axis=1))


def _least(cells: Ints, values: Floats, k: int) -> Ints:
    """The places of the `k` least values of each cell."""
    # Non-negative floats order as their bits do, so one integer sort orders by cell, then value.
    order = np.argsort(cells << 32 | np.maximum(values, 0).view(np.int32) & 0x7FFFFFFF)
    ordered = cells[order]
    kept = np.ones(len(order), bool)
    kept[k:] = ordered[k:] != ordered[:-k]
    return order[kept]


def two_pass_scores(distances: Floats, groups: SemanticGroups, k1: int, decay: float) -> Floats:
    """Eq. 3: for each label, the sum of exp(-decay D) over the neighbourhood's items with it."""
    found = groups.nearest(distances, k1)
    pairs = np.sort(found.query << 32 | found.reference)
    union = pairs[np.diff(pairs, prepend=-1) > 0]
    return _votes(distances, union >> 32, union & 0xFFFFFFFF, groups.labels, decay)


def weighted_knn_scores(
    distances: Floats, labels: sparse.csr_array, k: int, decay: float
) -> Floats:
    """The same vote among the `k` nearest references, whatever their labels."""
    k = min(k, distances.shape[1])
    voters = np.argpartition(distances, k - 1, axis=1)[:, :k].ravel()
    queries = np.repeat(np.arange(len(distances)), k)
    present = np.isfinite(distances[queries, voters])
    return _votes(distances, queries[present], voters[present], labels, decay)


def _votes(
    distances: Floats, queries: Ints, voters: Ints, labels: sparse.csr_array, decay: float
) -> Floats:
    """Votes as shares of the neighbourhood's whole weight, so that no score is above one."""
    near = distances[queries, voters].astype(np.float64)
    # Measuring from the nearest voter changes no share and keeps exp from underflowing.
    least = np.full(len(distances), np.inf)
    np.minimum.at(least, queries, near)
    weights = np.exp(-decay * (near - least[queries]))
    weights /= np.bincount(queries, weights)[queries]
    starts = np.searchsorted(queries, np.arange(len(distances) + 1))
    votes = sparse.csr_array((weights, voters, starts), shape=distances.shape)
    scores: Floats = (votes @ labels).toarray()
    return scores
