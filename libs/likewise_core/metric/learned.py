"""The default metric, once fitted."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from likewise_core.arrays import Features, Floats
from likewise_core.encoders import (
    RELEASED,
    Encoders,
    dump_encoders,
    load_encoders,
    row_count,
)
from likewise_core.metric.blocks import squared_lengths
from likewise_core.metric.completion import NO_COMPLETION, Completion
from likewise_core.metric.smoother import Smoother
from likewise_core.states import State

METHOD = "default"

_ROWS_AT_ONCE = 4096
_LEAST_SQUARED_LENGTH = 0.09


@dataclass(frozen=True)
class LearnedMetric:
    """Blocks, projected to coordinates, smoothed over reference items, and mixed.

    A vector is the mix of the smoothed coordinates, followed by the first `detail` coordinates as
    they were, which keep distinct items distinct.
    """

    block_weights: dict[str, float]
    """Each block's share of the distance before the learned directions; they sum to 1."""
    centre: Floats
    projection: Floats
    detail: int
    smoother: Smoother
    mixing: Floats
    freedom: Floats
    """The prior standard deviation under which each free direction of `mixing` was fitted."""
    image_size: int = 0
    encoders: Encoders = RELEASED
    completion: Completion = NO_COMPLETION

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.completion.reads(list(self.block_weights))

    @property
    def dimension(self) -> int:
        return int(self.mixing.shape[1]) + self.detail

    def transform(self, features: Features) -> Floats:
        vectors = np.empty((row_count(features), self.dimension), np.float32)
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            smooth, detail = self.coordinates({name: features[name][rows] for name in self.inputs})
            vectors[rows] = np.hstack([smooth @ self.mixing, detail])
        return vectors

    def coordinates(self, features: Features) -> tuple[Floats, Floats]:
        """The smoothed coordinates, which `mixing` reads, and the detail."""
        stacked = np.hstack(self.completion(features, self.encoders, list(self.block_weights)))
        if stacked.shape[1] != len(self.centre):
            raise ValueError(
                f"this metric was fitted to {len(self.centre)} features an item, "
                f"not {stacked.shape[1]}: they come from other encoders"
            )
        plain = (stacked - self.centre) @ self.projection
        smooth = self.smoother(plain)
        # Averaging draws mixed neighbourhoods towards the centre, where they would all meet.
        lengths = np.sqrt(squared_lengths(smooth[:, : self.detail]) + _LEAST_SQUARED_LENGTH)
        return smooth / lengths[:, None], plain[:, : self.detail]

    def state(self) -> State:
        tensors = {
            "block_weights": np.array(list(self.block_weights.values())),
            "centre": self.centre,
            "projection": self.projection,
            "detail": np.array([self.detail]),
            "reference_keys": self.smoother.keys,
            "reference_values": self.smoother.values,
            "smoothing": np.array([self.smoother.reach, self.smoother.strength]),
            "mixing": self.mixing,
            "freedom": self.freedom,
        }
        read = {"inputs": ",".join(self.block_weights), "encoders": dump_encoders(self.encoders)}
        return tensors | self.completion.tensors(), {"method": METHOD, **read}

    @classmethod
    def from_state(cls, state: State) -> Self:
        tensors, metadata = state
        reach, strength = tensors["smoothing"].tolist()
        return cls(
            dict(
                zip(metadata["inputs"].split(","), tensors["block_weights"].tolist(), strict=True)
            ),
            tensors["centre"],
            tensors["projection"],
            int(tensors["detail"][0]),
            Smoother(tensors["reference_keys"], tensors["reference_values"], reach, strength),
            tensors["mixing"],
            tensors["freedom"],
            encoders=load_encoders(metadata.get("encoders")),
            completion=Completion.split_from(tensors)[0],
        )
