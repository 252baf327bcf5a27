"""Predicts the blocks that an item lacks from those that it has.

With zeros in their place, all items without a photo would have that in common and lie together.
A missing block is the mean of the nearest reference items' instead. A mean lies closer to
everything than a real block does, so it is then moved as far as those neighbours scatter.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from likewise_core.arrays import Bools, Features, Floats
from likewise_core.encoders import Block, Encoders, blocks_of
from likewise_core.metric.axes import principal_axes
from likewise_core.metric.blocks import squared_lengths
from likewise_core.metric.smoother import POOL_SAMPLE, neighbour_means

Tensors = dict[str, NDArray[Any]]

FEWEST_REFERENCES = 4
COMMON_SHARE = 0.1
"""A block that fewer items have is too poorly known to be predicted for all the others."""

_PREFIX = "completion/"
_AXES = 96
_MOST_NEIGHBOURS = 10
_REFERENCES_PER_NEIGHBOUR = 10
# Items that are nearly the same get nearly the same scatter, and mere neighbours another.
_SCATTER_FREQUENCY = 3.5
_SCATTER_AXES = 32


def reference_rows(encoders: Encoders, present: Sequence[Bools]) -> Bools:
    """The rows that relate one input to another. `present` has a mask for each encoder."""
    inputs: dict[str, Bools] = {}
    for encoder, mask in zip(encoders, present, strict=True):
        inputs[encoder.reads] = inputs.get(encoder.reads, mask) | mask
    return np.asarray(np.sum(list(inputs.values()), axis=0) > 1)


def has_gaps(encoders: Encoders, present: Sequence[Bools]) -> bool:
    """Whether some rows lack what can be predicted."""
    enough = reference_rows(encoders, present).sum() >= FEWEST_REFERENCES
    return bool(enough) and any(COMMON_SHARE <= mask.mean() < 1 for mask in present)


@dataclass(frozen=True)
class _References:
    """The reference items in one block, along its leading axes."""

    present: Bools
    centre: Floats
    axes: Floats
    codes: Floats
    lengths: Floats
    """Squared, from the centre, and with all that the axes miss."""
    weight: Floats
    """One number: what the block counts for in finding neighbours."""
    scatter: Floats
    """Random frequencies, a column for each of the block's. No rows if it is not predicted."""

    @classmethod
    def of(cls, block: Block, rows: Floats, predicted: bool) -> Self:
        present = np.asarray(rows.any(axis=1))
        centre = rows[present].mean(axis=0)
        centred = (rows - centre) * present[:, None]
        axes = principal_axes(centred[present], _AXES).astype(np.float16)
        shape = (_SCATTER_AXES * predicted, rows.shape[1])
        scatter = np.random.default_rng(shape).standard_normal(shape).astype(np.float16)
        codes, weight = (centred @ axes).astype(np.float16), np.array([block.weight], np.float32)
        return cls(present, centre, axes, codes, squared_lengths(centred), weight, scatter)

    def keys(self, rows: Floats | None = None) -> Floats:
        """Of `rows`, or of the references."""
        codes = self.codes if rows is None else (rows - self.centre) @ self.axes
        keys: Floats = codes * np.sqrt(self.weight)
        return keys


@dataclass(frozen=True)
class Completion:
    """Frozen reference items, by block. Without any it changes nothing."""

    references: Mapping[str, _References]

    @classmethod
    def of(cls, features: Features, encoders: Encoders, wanted: Sequence[str]) -> Self:
        """From a pool's items that have several inputs, to predict the blocks that are `wanted`."""
        present = [encoder.main.present(features) for encoder in encoders]
        rows = np.flatnonzero(reference_rows(encoders, present))
        count = min(len(rows), POOL_SAMPLE)
        rows = rows[np.arange(count) * len(rows) // max(1, count)]
        references = {}
        for block in blocks_of(encoders):
            if count and (block.weight or block.name in wanted):
                has = block.present(features)
                if has[rows].sum() >= FEWEST_REFERENCES:
                    predicted = block.name in wanted and bool(has.mean() >= COMMON_SHARE)
                    own = block.euclidean({block.name: features[block.name][rows]})
                    references[block.name] = _References.of(block, own, predicted)
        return cls(references)

    def reads(self, wanted: Sequence[str]) -> tuple[str, ...]:
        """The blocks that it takes to give those that are `wanted`."""
        return tuple(dict.fromkeys([*wanted, *self.references]))

    def __call__(
        self, features: Features, encoders: Encoders, wanted: Sequence[str]
    ) -> list[Floats]:
        """The `wanted` blocks in Euclidean form. What cannot be predicted stays zero."""
        described = {block.name: block for block in blocks_of(encoders)}
        blocks = {name: described[name].euclidean(features) for name in self.reads(wanted)}
        names = list(self.references)
        present = np.array([blocks[name].any(axis=1) for name in names], bool).T
        if not present.all():
            blocks = {name: block.copy() for name, block in blocks.items()}
            for pattern in np.unique(present[~present.all(axis=1)], axis=0):
                rows = (present == pattern).all(axis=1)
                known = {n: blocks[n][rows] for n, has in zip(names, pattern, strict=True) if has}
                for name, predicted in self._predicted(known).items():
                    blocks[name][rows] = predicted
        return [blocks[name] for name in wanted]

    def _predicted(self, known: Mapping[str, Floats]) -> dict[str, Floats]:
        sources = {name: self.references[name] for name in known if self.references[name].weight}
        if not sources:
            return {}
        queries = np.hstack([source.keys(known[name]) for name, source in sources.items()])
        keys = np.hstack([source.keys() for source in sources.values()])
        usable = np.all([source.present for source in sources.values()], axis=0)
        variance = sum(float(s.weight[0] * s.lengths[s.present].mean()) for s in sources.values())
        phases = _SCATTER_FREQUENCY * _folded(queries) / np.float32(variance**0.5 + 1e-3)
        predicted, means = {}, {}
        for name, target in self.references.items():
            among = usable & target.present
            if name in known or not len(target.scatter) or among.sum() < FEWEST_REFERENCES:
                continue
            if (same := among.tobytes()) not in means:
                count = np.clip(among.sum() // _REFERENCES_PER_NEIGHBOUR, 3, _MOST_NEIGHBOURS)
                means[same] = neighbour_means(queries, keys[among], int(count))[0]
            codes = means[same] @ target.codes[among].astype(np.float32)
            spread = np.maximum(means[same] @ target.lengths[among] - squared_lengths(codes), 0)
            scatter = np.cos(phases @ target.scatter + np.arange(len(target.centre), dtype="f"))
            scatter *= np.sqrt(spread / squared_lengths(scatter))[:, None]
            predicted[name] = target.centre + codes @ target.axes.T + scatter
        return predicted

    def tensors(self) -> Tensors:
        return {
            f"{_PREFIX}{number:02}/{name}/{part.name}": getattr(references, part.name)
            for number, (name, references) in enumerate(self.references.items())
            for part in fields(references)
        }

    @classmethod
    def split_from(cls, tensors: Tensors) -> tuple[Self, Tensors]:
        """What `tensors` wrote, and all other tensors."""
        parts: dict[str, Tensors] = {}
        for key in sorted(key for key in tensors if key.startswith(_PREFIX)):
            _, _, name, part = key.split("/")
            parts.setdefault(name, {})[part] = tensors[key]
        others = {key: value for key, value in tensors.items() if not key.startswith(_PREFIX)}
        return cls({name: _References(**own) for name, own in parts.items()}), others


def _folded(keys: Floats) -> Floats:
    """Uncorrelated columns, added up into a fixed number, which keeps distances on average."""
    padded = np.pad(keys, ((0, 0), (0, -keys.shape[1] % _SCATTER_AXES)))
    folded: Floats = padded.reshape(len(keys), -1, _SCATTER_AXES).sum(axis=1)
    return folded


NO_COMPLETION = Completion({})
