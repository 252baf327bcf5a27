"""Items of a kind that no leaf holds, though they resemble some leaf more than nothing.

A poor score alone does not tell them from a leaf's odd members. Their company does: a leaf's own
unlabelled items lie among its labelled ones, while those of a new kind lie among each other.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise_core.arrays import Bools, Floats, Ints

POOR_SCORE = 0.6

_LEAST_LABELLED = 0.2
"""Of a leaf with a smaller share labelled, whole groups of members have no example yet."""
_CHANCE = 0.02
_LEAST_COMPANY = 4
_MOST = 500


@dataclass(frozen=True)
class Strangers:
    vectors: Floats
    well_known: Bools
    """For each leaf, whether it has enough examples to keep anything out."""

    @classmethod
    def among(
        cls, unlabelled: Floats, leaves: Ints, is_poor: Bools, nearest: Floats, sizes: Ints
    ) -> Self:
        """With each row's likeliest leaf and cosine to its nearest example; `sizes` count those."""
        labelled = sizes / np.maximum(sizes + np.bincount(leaves, minlength=len(sizes)), 1)
        well_known = labelled >= _LEAST_LABELLED
        rows = np.flatnonzero(is_poor & well_known[leaves])
        company = (unlabelled[rows] @ unlabelled.T > nearest[rows, None]).sum(axis=1) - 1
        # The chance that so many of a member's nearest would all lack a label.
        is_odd = (1 - labelled[leaves[rows]]) ** company.clip(0) < _CHANCE
        found = rows[is_odd & (company >= _LEAST_COMPANY)][:_MOST]
        return cls(unlabelled[found].astype(np.float16).astype(np.float32), well_known)

    def include(self, vectors: Floats, leaves: Ints, is_poor: Bools, nearest: Floats) -> Bools:
        """Which of any items are nearer to one of these than to an example."""
        found = is_poor & self.well_known[leaves]
        found[found] = (vectors[found] @ self.vectors.T).max(axis=1, initial=-1) > nearest[found]
        return found
