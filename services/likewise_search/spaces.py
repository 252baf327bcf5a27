"""How an index's vectors come from features: by a lens's metric, or as an encoder gives them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from likewise.v1 import catalog_pb2, embedding_pb2
from likewise_core.arrays import Features, Floats
from likewise_core.encoders import IMAGE_TEXT, Encoders
from likewise_domain.image_keys import preview_key
from likewise_formats.errors import FormatError
from likewise_formats.images import prepare
from likewise_formats.pixels import square_pixels
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.storage.blobs import Blobs
from likewise_runtime.storage.features import FeatureRows

if TYPE_CHECKING:
    from likewise_core.metric import Metric

TEXT = "#text"
"""Stands in for a lens's name in the index of the text model's vectors. No lens can have it."""


@dataclass(frozen=True)
class Space:
    blobs: Blobs
    catalog: str
    weights_key: str
    encoders: Encoders

    def features(self, context: Context, ids: Iterable[str] | None = None) -> FeatureRows:
        return context.features(self.catalog, ids, encoders=self.encoders, all_images=True)

    def vectors(self, features: FeatureRows) -> Floats:
        if self.encoders == IMAGE_TEXT:
            return features.main()
        previews = (self.blobs.get(preview_key(self.catalog, h)) for h in features.hashes)
        return self._transform(features.blocks, previews)

    def vector_of_photo(self, context: Context, photo: bytes) -> Floats:
        def blocks(_names: Sequence[str]) -> Features:
            return context.embed(self.catalog, self.encoders, [embedding_pb2.Query(image=photo)])

        try:
            vector: Floats = self._transform(blocks, (prepare(p).preview for p in [photo]))[0]
        except FormatError as error:
            raise InvalidArgument(f"the image cannot be read: {error}") from None
        return vector

    def _transform(
        self, blocks: Callable[[Sequence[str]], Features], previews: Iterable[bytes]
    ) -> Floats:
        metric = _metric(self)
        inputs: dict[str, Any] = {}
        if names := [name for name in metric.inputs if name != "pixels"]:
            inputs |= blocks(names)
        if metric.image_size:
            inputs["pixels"] = square_pixels(previews, metric.image_size)
        vectors = metric.transform(inputs).astype(np.float32, copy=False)
        # Qdrant would store these without complaint, and then rank at random.
        if not np.isfinite(vectors).all():
            raise FailedPrecondition("the live metric gives vectors that are not finite; roll back")
        return vectors


@lru_cache(maxsize=16)
def _metric(space: Space) -> "Metric":
    from likewise_core.metric import backbone_metric, load_metric

    key = space.weights_key
    return load_metric(space.blobs.get(key)) if key else backbone_metric()


def tags_of(items: Iterable[catalog_pb2.Item]) -> Mapping[str, list[str]]:
    """The tags that searches filter by."""
    rejected = catalog_pb2.TAG_STATE_REJECTED
    return {item.id: [tag.tag for tag in item.tags if tag.state != rejected] for item in items}
