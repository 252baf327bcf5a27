"""People's answers as arrays over the rows of a pool of items."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from likewise_core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Answers:
    """Row `i` says that `triplets[i]` is (anchor, near, far), or that it was "can't tell"."""

    triplets: Ints
    ties: Bools
    weights: Floats
    """How many ordinary answers each one is worth: less for an unreliable annotator."""

    def __post_init__(self) -> None:
        if self.triplets.ndim != 2 or self.triplets.shape[1] != 3:
            raise ValueError(f"triplets must have the shape [n, 3], not {self.triplets.shape}")
        if not self.ties.shape == self.weights.shape == (len(self),):
            raise ValueError(f"{len(self)} triplets need as many tie flags and weights")
        if (self.triplets < 0).any():
            raise ValueError("a triplet holds a negative row number")
        if (self.triplets == np.roll(self.triplets, 1, axis=1)).any():
            raise ValueError("a triplet must hold three different items")
        if not (np.isfinite(self.weights) & (self.weights >= 0)).all():
            raise ValueError("weights must be finite and not negative")

    @classmethod
    def of(
        cls,
        triplets: ArrayLike = (),
        ties: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Self:
        """Answers from plain sequences: by default none is a tie and each weighs 1."""
        rows = np.asarray(triplets, dtype=np.int64)
        if rows.size == 0:
            rows = rows.reshape(0, 3)
        return cls(
            rows,
            np.zeros(len(rows), bool) if ties is None else np.asarray(ties, bool),
            np.ones(len(rows)) if weights is None else np.asarray(weights, np.float64),
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Answers"]) -> Self:
        if not parts:
            return cls.of()
        return cls(
            np.concatenate([part.triplets for part in parts]),
            np.concatenate([part.ties for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.triplets)

    def __getitem__(self, which: Bools | Ints | slice) -> Self:
        return type(self)(self.triplets[which], self.ties[which], self.weights[which])

    def check_rows(self, items: int) -> None:
        """Raises unless every triplet lies within a pool of `items` rows."""
        if len(self) and self.triplets.max() >= items:
            raise ValueError(f"an answer names row {self.triplets.max()} of {items} items")


def margins(vectors: Floats, triplets: Ints) -> Floats:
    """d(anchor, far)² - d(anchor, near)²: positive where the vectors agree with the answer."""
    anchor, near, far = (vectors[rows] for rows in triplets.T)
    result: Floats = np.einsum("ij,ij->i", near - far, 2 * anchor - near - far)
    return result
