"""A standard taxonomy: a publisher's list of categories, as a tree."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from likewise_core.arrays import Floats, Ints

Path = tuple[str, ...]

NONE = -1


class Standard:
    """Categories are known by their place in `paths`. A list may leave out any ancestor."""

    def __init__(self, ids: Sequence[str], paths: Sequence[Path]) -> None:
        self.ids, self.paths = ids, paths
        self.places = {category_id: place for place, category_id in enumerate(ids)}
        self._at_level: dict[int, Ints] = {}

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def names(self) -> list[str]:
        """Every name on any path, once."""
        return list(dict.fromkeys(name for path in self.paths for name in path))

    @cached_property
    def own_names(self) -> Ints:
        """For each category, the place of its own in `names`."""
        return np.array([self._name_places[path[-1]] for path in self.paths])

    @cached_property
    def name_context(self) -> sparse.csr_array:
        """[categories, names]: equal shares for the names above each, or else its own."""
        above = [[self._name_places[name] for name in path[:-1] or path] for path in self.paths]
        return _rows(above, len(self.names), mean=True)

    @cached_property
    def parents(self) -> Ints:
        """The nearest listed ancestor of each, or NONE."""
        return np.array([chain[-2] if len(chain) > 1 else NONE for chain in self.chains])

    @cached_property
    def chains(self) -> list[list[int]]:
        """For each, its listed ancestors from the top, and then itself."""
        places = {path: place for place, path in enumerate(self.paths)}
        return [
            [places[path[:n]] for n in range(1, len(path)) if path[:n] in places] + [place]
            for place, path in enumerate(self.paths)
        ]

    @cached_property
    def lineage(self) -> sparse.csr_array:
        """[categories, categories]: 1 where the column is the row or lies above it."""
        return _rows(self.chains, len(self))

    @cached_property
    def levels(self) -> list[Ints]:
        depths = np.array([len(chain) for chain in self.chains])
        return [np.flatnonzero(depths == depth) for depth in range(1, depths.max() + 1)]

    @cached_property
    def children(self) -> dict[int, Ints]:
        """Of every category, and of NONE for the top."""
        found: dict[int, list[int]] = {place: [] for place in range(NONE, len(self))}
        for place, parent in enumerate(self.parents.tolist()):
            found[parent].append(place)
        return {place: np.array(its, np.int64) for place, its in found.items()}

    def at_level(self, level: int) -> Ints:
        """For each, its ancestor at that level, or itself if it lies no deeper."""
        if level not in self._at_level:
            self._at_level[level] = np.array([chain[:level][-1] for chain in self.chains])
        return self._at_level[level]

    def inherited(self, scores: Floats) -> Floats:
        """Every category's best score among itself and those above it."""
        best = scores.copy()
        for level in self.levels[1:]:
            best[level] = np.maximum(best[level], best[self.parents[level]])
        return best

    def is_under(self, category: int, other: int) -> bool:
        """A category is under itself."""
        return other in self.chains[category]

    @cached_property
    def _name_places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.names)}


def _rows(columns: Sequence[Sequence[int]], width: int, mean: bool = False) -> sparse.csr_array:
    counts = np.array([len(row) for row in columns])
    values = np.repeat(1 / counts if mean else np.ones(len(counts)), counts).astype(np.float32)
    starts = np.concatenate([[0], counts.cumsum()])
    return sparse.csr_array((values, np.concatenate(columns), starts), (len(columns), width))
