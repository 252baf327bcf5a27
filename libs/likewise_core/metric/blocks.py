"""Feature blocks on a common scale, and the weight that answers give to each."""

import numpy as np

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.metric.answers import Answers
from likewise_core.metric.likelihood import answer_losses, log_odds, most_probable

BLOCKS = ("token", "patches", "colour", "texture")
"""The blocks that the default metric reads. Only the token is required."""

_HISTOGRAMS = ("colour", "texture")
_TOKEN_LOG_WEIGHT = -0.5
_OTHER_LOG_WEIGHT = -2.5
_LOG_WEIGHT_SPREAD = 1.5
_LEAST_VARIANCE = 0.01


def euclidean_block(features: Features, name: str) -> Floats:
    """A block in the form that Euclidean distance suits: Hellinger's, for a histogram."""
    block = np.asarray(features[name], dtype=np.float32)
    return np.sqrt(block) if name in _HISTOGRAMS else block


def block_variance(block: Floats) -> float:
    """Bounded below, so that a block in which all items agree does not have its noise magnified."""
    return max(float(block.var(axis=0).sum()), _LEAST_VARIANCE)


def option_gaps(vectors: Floats, triplets: Ints) -> Floats:
    """[2, n, width]: the anchor less its first option, and less its second."""
    gaps: Floats = vectors[triplets[:, 0]] - vectors[triplets[:, 1:].T]
    return gaps


def squared_lengths(gaps: Floats) -> Floats:
    lengths: Floats = np.einsum("...i,...i->...", gaps, gaps)
    return lengths


def _block_distances(blocks: list[Floats], triplets: Ints) -> Floats:
    """[2, n, blocks]: squared distances to each option, in units of each block's variance."""
    columns = [squared_lengths(option_gaps(b, triplets)) / block_variance(b) for b in blocks]
    return np.stack(columns, axis=-1)


def fit_block_weights(blocks: list[Floats], answers: Answers) -> Floats:
    """The most probable weights, scaled to sum to 1. The prior favours the first block."""
    distances = _block_distances(blocks, answers.triplets)
    prior = np.array([_TOKEN_LOG_WEIGHT] + [_OTHER_LOG_WEIGHT] * (len(blocks) - 1))

    def loss(change: Floats) -> tuple[float, Floats]:
        weights = np.exp(prior + _LOG_WEIGHT_SPREAD * change)
        odds, odds_slopes = log_odds(distances @ weights)
        losses, slopes = answer_losses(odds, answers)
        gradient = np.tensordot(slopes * odds_slopes, distances)
        return float(losses.sum()), gradient * weights * _LOG_WEIGHT_SPREAD

    weights: Floats = np.exp(prior + _LOG_WEIGHT_SPREAD * most_probable(loss, 0 * prior))
    return weights / float(weights.sum())
