"""What every metric offers, and version 0."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from likewise_core.arrays import Features, Floats
from likewise_core.encoders import (
    RELEASED,
    Block,
    Encoders,
    blocks_of,
    dump_encoders,
    load_encoders,
)
from likewise_core.metric.completion import NO_COMPLETION, Completion
from likewise_core.states import State

METHOD = "backbone"


class Metric(Protocol):
    """An immutable map from features, or pixels, to Euclidean vectors."""

    @property
    def encoders(self) -> Encoders:
        """Those that it was fitted on, whose features it must be given."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The blocks that `transform` reads."""

    @property
    def dimension(self) -> int:
        """The width of the vectors."""

    @property
    def image_size(self) -> int:
        """The side of the block `pixels`, or 0 if the metric does not read it."""

    def transform(self, features: Features) -> Floats:
        """One float32 vector a row, each independent of the other rows."""

    def state(self) -> State:
        """Everything that `load_metric` needs to rebuild this metric."""


@dataclass(frozen=True)
class BackboneMetric:
    """Blocks side by side, each with the share of the distance that its encoder gives it."""

    encoders: Encoders
    completion: Completion = NO_COMPLETION
    image_size: int = 0

    @classmethod
    def of(cls, features: Features, encoders: Encoders) -> Self:
        """The same vectors for whole items, and predicted blocks for the others, from a pool."""
        return cls(encoders, Completion.of(features, encoders, cls(encoders).inputs))

    @property
    def block_weights(self) -> dict[str, float]:
        total = sum(block.weight for block in self._blocks)
        return {block.name: block.weight / total for block in self._blocks}

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(self.block_weights)

    @property
    def dimension(self) -> int:
        return sum(block.width for block in self._blocks)

    @property
    def _blocks(self) -> list[Block]:
        return [block for block in blocks_of(self.encoders) if block.weight > 0]

    def transform(self, features: Features) -> Floats:
        """The blocks that a row has share all its length, so photos alone keep their distances."""
        blocks = self.completion(features, self.encoders, self.inputs)
        if len(blocks) == 1:
            return blocks[0]
        weights = np.array(list(self.block_weights.values()), np.float32)
        shares = weights[:, None] * np.array([block.any(axis=1) for block in blocks])
        scales = np.sqrt(shares / np.maximum(shares.sum(axis=0), 1e-9))[..., None]
        return np.hstack([scale * block for scale, block in zip(scales, blocks, strict=True)])

    def state(self) -> State:
        metadata = {"method": METHOD, "encoders": dump_encoders(self.encoders)}
        return {"dimension": np.array([self.dimension])} | self.completion.tensors(), metadata

    @classmethod
    def from_state(cls, state: State) -> Self:
        tensors, metadata = state
        if "encoders" not in metadata:
            return cls(_released(int(tensors["dimension"][0])))
        return cls(load_encoders(metadata["encoders"]), Completion.split_from(tensors)[0])


def backbone_metric(dimension: int = RELEASED[0].main.width) -> Metric:
    """Version 0 of a catalog that reads photos alone, with a DINOv2 of that width."""
    return BackboneMetric(_released(dimension))


def _released(width: int) -> Encoders:
    (photo,) = RELEASED
    blocks = (replace(b, width=width) if b.form == "unit" else b for b in photo.blocks)
    return (replace(photo, blocks=tuple(blocks)),)
