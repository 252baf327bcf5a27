"""Nearest neighbours for very many queries at once: an inverted file, read by matrix products.

The references are divided into cells by k-means. A query's own cell gives it `k` candidates and so
a radius. It then reads each cell whose centre is farther than its own by less than some share of
that radius. The share is set from an exact search for a sample, so it suits any data.
"""

from collections.abc import Iterator

import numpy as np

from likewise_core.arrays import Floats, Ints

_TILE_CELLS = 4_000_000
_QUERIES_AT_ONCE = 8192
_SAMPLE = 256
_RECALL = 0.995
_POINTS_PER_CENTRE = 32
_ROUNDS = 4


class Cells:
    """With one cell the search is exact."""

    def __init__(self, references: Floats, count: int) -> None:
        # Far from the origin, |q|^2 - 2 q.r + |r|^2 cancels to noise; centring keeps the digits.
        self._mean = references.mean(axis=0)
        centres = _centres(references, count)
        cells = self._homes(references, centres - self._mean)
        used, self._cell_of, sizes = np.unique(cells, return_inverse=True, return_counts=True)
        self._centres = centres[used] - self._mean
        self._starts = np.concatenate([[0], sizes.cumsum()])
        self._rows = np.argsort(cells, kind="stable")
        self._points = references[self._rows]
        self._points -= self._mean
        self._norms = _squares(self._points)

    def nearest(self, queries: Floats, k: int) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Batches of queries' rows, their `k` references nearest first, and squared distances."""
        homes = self._homes(queries, self._centres)
        reach = self._reach(queries, homes, k) if len(self._centres) > 1 else 0.0
        order = np.argsort(homes, kind="stable")
        step = max(1, min(_QUERIES_AT_ONCE, _TILE_CELLS // k))
        for start in range(0, len(order), step):
            rows = order[start : start + step]
            places, squares = self._search(queries[rows] - self._mean, homes[rows], k, reach)
            yield rows, self._rows[places], squares

    def _homes(self, vectors: Floats, centres: Floats) -> Ints:
        step, norms = max(1, _TILE_CELLS // max(centres.shape)), _squares(centres)
        parts = (vectors[at : at + step] - self._mean for at in range(0, len(vectors), step))
        return np.concatenate([_scores(part, centres, norms).argmin(axis=1) for part in parts])

    def _reach(self, queries: Floats, homes: Ints, k: int) -> float:
        sample = np.random.default_rng(0).permutation(len(queries))[:_SAMPLE]
        asked = queries[sample] - self._mean
        truth = self._cell_of[self._rows[_top(asked, self._points, self._norms, k)[0]]]
        _, scores, detours = self._at_home(asked, homes[sample], k)
        radii = np.maximum(scores.max(axis=1) + _squares(asked), np.finfo(np.float32).eps)
        needed = np.take_along_axis(detours, truth, axis=1) / radii[:, None]
        return float(np.quantile(np.where(np.isinf(needed), 0, needed), _RECALL))

    def _at_home(self, queries: Floats, homes: Ints, k: int) -> tuple[Ints, Floats, Floats]:
        """The best in the home cell, and how much farther each centre is: infinitely, once read."""
        places, scores = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), "f4")
        detours = _scores(queries, self._centres, _squares(self._centres))
        detours -= detours.min(axis=1, keepdims=True)
        for home in np.unique(homes).tolist():
            rows = np.flatnonzero(homes == home)
            # A small cell borrows from those around it.
            around = np.argsort(_squares(self._centres - self._centres[home]), kind="stable")
            cells = around[: np.searchsorted(np.diff(self._starts)[around].cumsum(), 4 * k) + 1]
            members = np.concatenate([np.arange(*self._starts[c : c + 2]) for c in cells])
            read = members if len(cells) > 1 else slice(members[0], members[-1] + 1)
            found, scores[rows] = _top(queries[rows], self._points[read], self._norms[read], k)
            places[rows] = members[found]
            detours[np.ix_(rows, cells)] = np.inf
        return places, scores, detours

    def _search(self, queries: Floats, homes: Ints, k: int, reach: float) -> tuple[Ints, Floats]:
        places, scores, detours = self._at_home(queries, homes, k)
        norms, bounds = _squares(queries), scores.max(axis=1)
        reads = (detours <= reach * (bounds + norms)[:, None]).T
        found = [(np.arange(len(queries)).repeat(k), places.ravel(), scores.ravel())]
        for cell in np.flatnonzero(reads.any(axis=1)).tolist():
            readers, (start, end) = np.flatnonzero(reads[cell]), self._starts[cell : cell + 2]
            step = max(1, _TILE_CELLS // (end - start))
            for rows in np.split(readers, range(step, len(readers), step)):
                tile = _scores(queries[rows], self._points[start:end], self._norms[start:end])
                row, column = np.divmod(np.flatnonzero(tile < bounds[rows, None]), end - start)
                found.append((rows[row], start + column, tile[row, column]))
        owners, places, scores = map(np.concatenate, zip(*found, strict=True))
        squares = np.maximum(scores + norms[owners], 0)
        # Floats that are not negative sort as their bits do.
        order = np.argsort(owners << 32 | squares.view(np.int32))
        best = order[
            np.searchsorted(owners[order], np.arange(len(queries)))[:, None] + np.arange(k)
        ]
        return places[best], squares[best]


def _centres(references: Floats, count: int) -> Floats:
    sample = np.random.default_rng(0).permutation(len(references))[: _POINTS_PER_CENTRE * count]
    points = references[sample] - (mean := references[sample].mean(axis=0))
    centres = points[:count].copy()
    for _ in range(_ROUNDS):
        cells = _top(points, centres, _squares(centres), 1)[0][:, 0]
        for cell in np.unique(cells).tolist():
            centres[cell] = points[cells == cell].mean(axis=0)
    return np.asarray(centres + mean)


def _top(queries: Floats, points: Floats, norms: Floats, k: int) -> tuple[Ints, Floats]:
    """The `k` lowest scores of each query, in no order, and their places."""
    places, scores = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
    step = max(32, _TILE_CELLS // len(points))
    for start in range(0, len(queries), step):
        rows = slice(start, start + step)
        tile = _scores(queries[rows], points, norms)
        places[rows] = tile.argpartition(k - 1)[:, :k] if k > 1 else tile.argmin(axis=1)[:, None]
        scores[rows] = np.take_along_axis(tile, places[rows], axis=1)
    return places, scores


def _scores(queries: Floats, points: Floats, norms: Floats) -> Floats:
    """Squared distances, less each query's own square."""
    scores = queries @ points.T
    scores *= -2
    scores += norms
    return scores


def _squares(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", vectors, vectors))
