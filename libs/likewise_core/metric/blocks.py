"""Feature blocks on a common scale, and the weight that answers give to each."""

import numpy as np

from likewise_core.arrays import Floats, Ints
from likewise_core.encoders import RELEASED, Block, Encoders, blocks_of
from likewise_core.metric.answers import Answers
from likewise_core.metric.likelihood import answer_losses, log_odds, most_probable

_LOG_WEIGHT_SPREAD = 1.5
_LEAST_VARIANCE = 0.01
_IMAGINED_AGREEMENTS = 5
_PICKED_ALLOWANCE = 2


def learned_blocks(encoders: Encoders) -> list[Block]:
    """Those that the default metric reads."""
    return [block for block in blocks_of(encoders) if block.prior is not None]


def pool_blocks(encoders: Encoders) -> list[str]:
    """The names of all that training and the pickers read."""
    return [b.name for b in blocks_of(encoders) if b.prior is not None or b.weight or b.role]


BLOCKS = tuple(pool_blocks(RELEASED))
"""Those of a catalog that reads photos alone, with DINOv2. Only the first is required."""


def block_variance(block: Floats) -> float:
    """Bounded below, so that a block in which all items agree does not have its noise magnified."""
    present = block.any(axis=1)
    rows = block if present.all() or not present.any() else block[present]
    return max(float(rows.var(axis=0).sum()), _LEAST_VARIANCE)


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


def fit_block_weights(blocks: list[Floats], prior: Floats, answers: Answers) -> Floats:
    """The most probable weights, scaled to sum to 1. `prior` has their expected logarithms."""
    distances = _block_distances(blocks, answers.triplets)

    def loss(change: Floats) -> tuple[float, Floats]:
        weights = np.exp(prior + _LOG_WEIGHT_SPREAD * change)
        odds, odds_slopes = log_odds(distances @ weights)
        losses, slopes = answer_losses(odds, answers)
        gradient = np.tensordot(slopes * odds_slopes, distances)
        return float(losses.sum()), gradient * weights * _LOG_WEIGHT_SPREAD

    weights: Floats = np.exp(prior + _LOG_WEIGHT_SPREAD * most_probable(loss, 0 * prior))
    return weights / float(weights.sum())


def kept_shares(
    shares: Floats, read: list[Block], blocks: list[Floats], answers: Answers
) -> Floats:
    """`shares`, with a floor under each block that has a weight in version 0.

    Answers are mostly about far comparisons. There one good block makes the others redundant,
    though they tell near items apart. So a block keeps its part beside the leading one to the
    degree that it agrees with the answers by itself.
    """
    mixed = [number for number, block in enumerate(read) if block.weight]
    if len(mixed) < 2:
        return shares
    # Another block of the same view may have taken a block's place, as patches do the token's.
    views = np.array([block.view or block.name for block in read])
    kin = views[mixed, None] == views
    parts = np.array([read[n].weight * block_variance(blocks[n]) for n in mixed])
    near, far = _block_distances([blocks[n] for n in mixed], answers.triplets)
    weights = answers.weights * ~answers.ties
    luck = np.sqrt(weights @ weights)
    leads = np.maximum(weights @ np.sign(far - near) - luck, 0) + _IMAGINED_AGREEMENTS
    held = kin @ shares
    leader = np.argmax(held / parts)
    # Picked questions are those that the blocks in use get wrong, which understates their lead.
    agreement = np.minimum(_PICKED_ALLOWANCE * leads / leads[leader], 1)
    added = np.zeros_like(shares)
    added[mixed] = np.maximum(parts * agreement * held[leader] / parts[leader] - held, 0)
    group = kin.any(axis=0)
    scale = shares[group].sum() / (shares + added)[group].sum()
    return np.where(group, scale * (shares + added), shares)
