"""The items that a placer is fitted on and that questions are chosen from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.encoders import Encoder, Encoders
from likewise_core.metric.base import BackboneMetric
from likewise_core.sorting.labels import NOWHERE

UNLABELLED_SAMPLE = 3000
_NEIGHBOURS = 15
_BATCH = 1024


def labelled_sample(leaf_count: int, *, quick: bool = False) -> int:
    """How many examples a fit reads. A `quick` one chooses questions, and files nothing."""
    if quick:
        return max(3000, 2 * leaf_count)
    return max(12_000, min(12 * leaf_count, 24_000), 2 * leaf_count)


def pool_rows(leaves: Ints, order: Ints, labelled_count: int = labelled_sample(0)) -> Ints:
    """Which items to read: the first in `order` of each leaf, and of the unlabelled.

    Small leaves are taken whole. Each leaf's rows keep their order.
    """
    labelled = order[leaves[order] != NOWHERE]
    labelled = labelled[np.argsort(ranks_within(leaves[labelled]), kind="stable")[:labelled_count]]
    return np.concatenate([labelled, order[leaves[order] == NOWHERE][:UNLABELLED_SAMPLE]])


def quota(sizes: Ints, total: int) -> int:
    """The most that `pool_rows` takes from one of groups of these sizes, to have `total`."""
    ascending = np.sort(sizes)
    smaller = np.cumsum(ascending) - ascending
    shares = -((smaller - total) // np.arange(len(sizes), 0, -1))
    return int(next(iter(shares[shares <= ascending]), ascending.max(initial=0)))


def ranks_within(groups: Ints) -> Ints:
    """For each entry, how many earlier ones are of its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-6))


def pool_inputs(encoders: Encoders) -> tuple[str, ...]:
    """The blocks that sorting reads."""
    return BackboneMetric(_reweighted(encoders)).inputs


def _reweighted(encoders: Encoders) -> Encoders:
    """A photo's other learnable blocks tell kinds apart too. Its colour does not."""

    def shared(encoder: Encoder) -> Encoder:
        telling = [b for b in encoder.blocks if b.prior is not None and b.role != "colour"]
        # Centred, a histogram is much shorter than a unit vector, so it takes no share.
        weight = encoder.main.weight / max(1, sum(block.form == "unit" for block in telling))
        blocks = (replace(b, weight=weight) if b in telling else b for b in encoder.blocks)
        return replace(encoder, blocks=tuple(blocks))

    return tuple(map(shared, encoders))


@dataclass(frozen=True)
class Space:
    """Blocks side by side, centred so that unrelated items have a cosine near 0.

    It is not the lens's own metric, which learns from placements and would echo them.
    """

    metric: BackboneMetric
    centre: Floats

    def __call__(self, features: Features) -> Floats:
        return unit(self.metric.transform(features) - self.centre)


@dataclass(frozen=True)
class Pool:
    space: Space
    vectors: Floats

    @classmethod
    def of(cls, features: Features, encoders: Encoders) -> Self:
        metric = BackboneMetric.of(features, _reweighted(encoders))
        vectors = metric.transform(features)
        # The mean of a handful of items would cancel what they have in common.
        centre = vectors.sum(axis=0) / np.float32(len(vectors) + 2)
        return cls(Space(metric, centre), unit(vectors - centre))

    def __len__(self) -> int:
        return len(self.vectors)

    @cached_property
    def neighbours(self) -> tuple[Ints, Floats]:
        """Each row's nearest other rows, nearest first, and their cosines."""
        count = min(_NEIGHBOURS, len(self) - 1)
        rows = np.zeros((len(self), count), np.int64)
        cosines = np.zeros((len(self), count), np.float32)
        for start in range(0, len(self) if count else 0, _BATCH):
            part = slice(start, start + _BATCH)
            near = self.vectors[part] @ self.vectors.T
            near[np.arange(len(near)), start + np.arange(len(near))] = -np.inf
            rows[part], cosines[part] = largest(near, count)
        return rows, cosines


def largest(values: Floats, count: int) -> tuple[Ints, Floats]:
    """The columns of each row's `count` largest values, largest first, and those values."""
    columns = np.argpartition(-values, count - 1, axis=1)[:, :count]
    order = np.argsort(-np.take_along_axis(values, columns, axis=1), axis=1, kind="stable")
    columns = np.take_along_axis(columns, order, axis=1)
    return columns, np.take_along_axis(values, columns, axis=1)
