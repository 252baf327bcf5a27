"""The free directions: linear functions of the items that answers add to a metric."""

from dataclasses import dataclass

import numpy as np

from likewise_core.arrays import Floats
from likewise_core.metric.answers import Answers
from likewise_core.metric.blocks import squared_lengths
from likewise_core.metric.likelihood import (
    answer_losses,
    fisher_information,
    log_odds,
    most_probable,
)

FREE_DIRECTIONS = 12
"""How many leading dimensions of a vector the answers may reshape."""

FREEDOM = 0.28
"""The prior standard deviation of a direction's coefficients, until answers speak for another."""

_FREEDOM_CONFIDENCE = 2.0
_FREEDOM_UPDATES = 3


@dataclass(frozen=True)
class Reshaping:
    """The answers' gaps, each [2, answers, ...], from the anchor to its two options."""

    answers: Answers
    start: Floats
    """Along the free directions, before any change."""
    basis: Floats
    """Along the basis, from which the change is built."""
    fixed: Floats
    """The squared distance in all other dimensions."""

    def solve(self) -> tuple[Floats, Floats]:
        """The most probable coefficients [basis, directions], and each direction's freedom."""
        freedom: Floats = np.full(self.start.shape[2], FREEDOM)
        change = self._fit(np.zeros((self.basis.shape[2], len(freedom))), freedom)
        for _ in range(_FREEDOM_UPDATES):
            freedom = self._supported_freedom(change, freedom)
            change = self._fit(change, freedom)
        return change, freedom

    def _fit(self, change: Floats, freedom: Floats) -> Floats:
        def loss(standard: Floats) -> tuple[float, Floats]:
            odds, pulls = self._odds(standard.reshape(change.shape) * freedom)
            losses, slopes = answer_losses(odds, self.answers)
            pulls *= slopes.astype(np.float32)[:, None]
            return float(losses.sum()), ((self.basis.mT @ pulls).sum(axis=0) * freedom).ravel()

        return most_probable(loss, (change / freedom).ravel()).reshape(change.shape) * freedom

    def _supported_freedom(self, change: Floats, freedom: Floats) -> Floats:
        """MacKay's evidence update, on the Hessian's diagonal.

        A direction that answers keep pushing is freed further, and one fed on noise is tightened.
        """
        odds, pulls = self._odds(change)
        pulls *= np.sqrt(self.answers.weights * fisher_information(odds))[:, None]
        curvature = ((self.basis**2).mT @ pulls**2).sum(axis=0)
        curvature += 2 * self.basis.prod(axis=0).T @ pulls.prod(axis=0)
        determined = (curvature / (curvature + freedom**-2)).sum(axis=0)
        squares = (change**2).sum(axis=0) + _FREEDOM_CONFIDENCE * FREEDOM**2
        supported: Floats = np.sqrt(squares / (determined + _FREEDOM_CONFIDENCE))
        return supported

    def _odds(self, change: Floats) -> tuple[Floats, Floats]:
        """Each answer's log-odds, and their slope in the gaps along the free directions."""
        gaps = self.start + self.basis @ change.astype(np.float32)
        odds, slopes = log_odds(self.fixed + squared_lengths(gaps))
        return odds, 2 * slopes[..., None] * gaps
