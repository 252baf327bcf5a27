"""Synthetic feature blocks: items of a few kinds, each in one of a few colours."""

from dataclasses import dataclass

import numpy as np

from likewise_core.metric import Answers, margins
from likewise_core.neighbours import nearest


@dataclass(frozen=True)
class Catalog:
    features: dict[str, np.ndarray]
    kind: np.ndarray
    colour: np.ndarray

    def rows(self, which: slice) -> "Catalog":
        blocks = {name: block[which] for name, block in self.features.items()}
        return Catalog(blocks, self.kind[which], self.colour[which])

    @property
    def labels(self) -> list[set[str]]:
        return [{f"kind:{k}", f"colour:{c}"} for k, c in zip(self.kind, self.colour, strict=True)]


def make_catalog(items: int, width: int = 48, seed: int = 0) -> Catalog:
    """The token and patches show the kind, the colour block the colour, and texture nothing."""
    rng = np.random.default_rng(seed)
    kind, colour = rng.integers(5, size=items), rng.integers(4, size=items)

    def embedding() -> np.ndarray:
        rows = rng.normal(size=(5, width))[kind] + rng.normal(size=(items, width))
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    histogram = rng.gamma(0.3 + 4 * (np.arange(12) // 3 == colour[:, None]))
    blocks = {
        "token": embedding(),
        "patches": embedding(),
        "colour": histogram / histogram.sum(axis=1, keepdims=True),
        "texture": rng.dirichlet(np.ones(16), items),
    }
    return Catalog({name: b.astype(np.float32) for name, b in blocks.items()}, kind, colour)


def random_triplets(items: int, count: int, seed: int = 0) -> np.ndarray:
    rows = np.random.default_rng(seed).integers(items, size=(2 * count + 100, 3))
    return rows[(rows != np.roll(rows, 1, axis=1)).all(axis=1)][:count]


def answers_by(values: np.ndarray, count: int, seed: int = 0) -> Answers:
    """Answers in which the near option has the anchor's value and the far one does not."""
    rows = random_triplets(len(values), 12 * count, seed)
    anchor, near, far = values[rows.T]
    return Answers.of(rows[(anchor == near) & (anchor != far)][:count])


def agreement(vectors: np.ndarray, values: np.ndarray) -> float:
    return float(np.mean(margins(vectors, answers_by(values, 1000, seed=99).triplets) > 0))


def nearest_rows(queries: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return nearest(queries, vectors, 1)[0][:, 0]
