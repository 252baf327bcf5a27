"""Catalogs whose true kinds are known, for the benchmarks of the menu."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.data import Blocks, catalog_features, catalog_rows, word_features
from likewise_core.encoders import Encoders
from likewise_core.sorting.pool import Pool, pool_inputs

TRUTH = {"marketplace": "kind", "fashion-products": "type"}
ABOVE = {"marketplace": ["department"], "fashion-products": ["department", "family"]}
ROWS = slice(3000)


@dataclass(frozen=True)
class Shelf:
    encoders: Encoders
    features: Blocks
    kinds: np.ndarray
    names: Blocks | None
    """The features of each kind's name."""
    levels: np.ndarray | None = None
    """Each item's true categories, from the top down."""

    def pool(self, rows=slice(None)) -> Pool:
        return Pool.of(
            {name: self.features[name][rows] for name in pool_inputs(self.encoders)}, self.encoders
        )

    def photos_alone(self) -> "Shelf":
        own = {block.name: self.features[block.name] for block in self.encoders[0].blocks}
        return replace(self, encoders=self.encoders[:1], features=own, names=None)


def shelf(name: str, data: Path) -> Shelf:
    _, encoders, blocks = catalog_features(name, data)
    columns = [*ABOVE[name], TRUTH[name]]
    levels = np.array([[row[c] for c in columns] for row in catalog_rows(name, data)[ROWS]])
    names, kinds = np.unique(levels[:, -1], return_inverse=True)
    features = {block: rows[ROWS] for block, rows in blocks.items()}
    absent = {b: np.zeros((len(names), rows.shape[1]), np.float32) for b, rows in features.items()}
    named = absent | word_features([(str(name), "") for name in names])[1]
    return Shelf(encoders, features, kinds, named, levels)
