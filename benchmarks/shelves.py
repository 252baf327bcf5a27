"""Catalogs whose true kinds are known, for the benchmarks of the menu."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.data import Blocks, catalog_features, catalog_rows, word_features
from likewise_core.encoders import Encoders
from likewise_core.sorting.pool import Pool, pool_inputs

TRUTH = {"marketplace": "kind", "fashion-products": "type"}
ROWS = slice(3000)


@dataclass(frozen=True)
class Shelf:
    encoders: Encoders
    features: Blocks
    kinds: np.ndarray
    names: Blocks | None
    """The features of each kind's name."""

    def pool(self, rows=slice(None)) -> Pool:
        return Pool.of(
            {name: self.features[name][rows] for name in pool_inputs(self.encoders)}, self.encoders
        )

    def photos_alone(self) -> "Shelf":
        return replace(self, encoders=self.encoders[:1], names=None)


def shelf(name: str, data: Path) -> Shelf:
    _, encoders, blocks = catalog_features(name, data)
    names, kinds = np.unique(
        [row[TRUTH[name]] for row in catalog_rows(name, data)[ROWS]], return_inverse=True
    )
    features = {block: blocks[block][ROWS] for block in pool_inputs(encoders)}
    absent = {b: np.zeros((len(names), rows.shape[1]), np.float32) for b, rows in features.items()}
    return Shelf(
        encoders, features, kinds, absent | word_features([(str(n), "") for n in names])[1]
    )
