"""How likely an answer is, given the anchor's squared distances to its two options."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from likewise_core.arrays import Floats
from likewise_core.metric.answers import Answers

SLIP = 0.05
"""The chance of the wrong key on an obvious question. It bounds what one answer can do."""

_SHARPNESS = 5.0
_SOFTENING = 1.5
_ITERATIONS = 60


def log_odds(distances: Floats) -> tuple[Floats, Floats]:
    """The log-odds that the first option is chosen, and their slope in `distances` [2, n].

    People compare distances by ratio: a gap that settles a question between two close options
    means little between two distant ones.
    """
    softened = _SOFTENING + distances
    slopes = _SHARPNESS / softened
    slopes[0] *= -1
    return _SHARPNESS * np.log(softened[1] / softened[0]), slopes


def chance(odds: Floats) -> Floats:
    """The probability that the first option is chosen."""
    result: Floats = SLIP + (1 - 2 * SLIP) * expit(odds)
    return result


def answer_losses(odds: Floats, answers: Answers) -> tuple[Floats, Floats]:
    """Each answer's weighted negative log-likelihood, and its slope in `odds`.

    "Can't tell" counts as half an answer each way, which draws the two distances together.
    """
    near = chance(odds)
    far_share = answers.ties / 2
    losses = -(1 - far_share) * np.log(near) - far_share * np.log1p(-near)
    slopes = (far_share / (1 - near) - (1 - far_share) / near) * _chance_slope(near)
    return answers.weights * losses, answers.weights * slopes


def fisher_information(odds: Floats) -> Floats:
    """The precision that one answer adds to its own log-odds."""
    near = chance(odds)
    return _chance_slope(near) ** 2 / (near * (1 - near))


def most_probable(loss: Callable[[Floats], tuple[float, Floats]], start: Floats) -> Floats:
    """Minimises `loss`, which gives a value and a gradient, under a standard normal prior."""

    def with_prior(parameters: Floats) -> tuple[float, Floats]:
        value, gradient = loss(parameters)
        return value + float(parameters @ parameters) / 2, gradient + parameters

    options = {"maxiter": _ITERATIONS, "ftol": 1e-5}
    best: Floats = minimize(with_prior, start, jac=True, method="L-BFGS-B", options=options).x
    return best


def _chance_slope(near: Floats) -> Floats:
    return (near - SLIP) * (1 - SLIP - near) / (1 - 2 * SLIP)
