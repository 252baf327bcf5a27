"""Items of eight kinds, scattered round a centre each."""

import numpy as np

from likewise_core.encoders import supplied_encoder
from likewise_core.sorting.labels import NOWHERE
from likewise_core.sorting.pool import ranks_within, unit

WIDTH = 64
ENCODERS = (supplied_encoder(WIDTH),)


def shelf(seed=0, noise=0.6, each=25):
    """Features, kinds, and the centres as the features of the kinds' names."""
    rng, block = np.random.default_rng(seed), ENCODERS[0].main.name
    centres, kinds = np.eye(8, WIDTH, dtype=np.float32), np.arange(8 * each) % 8
    scatter = rng.standard_normal((len(kinds), WIDTH), np.float32) * np.float32(noise / WIDTH**0.5)
    return {block: unit(centres[kinds] + scatter)}, kinds, {block: centres}


def first_of_each(kinds, count):
    return np.where(ranks_within(kinds) < count, kinds, NOWHERE)
