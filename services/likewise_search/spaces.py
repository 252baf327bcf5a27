"""How an index's vectors come from features: by a lens's metric, or as an encoder gives them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from likewise.v1.embedding_pb2 import Query
from likewise_core.arrays import Features, Floats
from likewise_core.encoders import Encoders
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
"""Stands in for a lens's name in the index of the image-text model. No lens can have it."""
WORDS = "#words"
"""The same for the index of titles and descriptions, whose points also have keywords."""

_PIXELS = "pixels"
_FAR_FROM_ANY_MEANING = 3
_INPUT_NAMES = {"photo": "photos", "words": "words", "vector": "supplied vectors"}


def is_lens(name: str) -> bool:
    return name not in (TEXT, WORDS)


def word_encoders(encoders: Encoders) -> Encoders:
    """The first gives meanings: the sentence model, if there is one."""
    return tuple(encoder for encoder in encoders if encoder.reads == "words")


@dataclass(frozen=True)
class Space:
    blobs: Blobs
    catalog: str
    lens: str
    weights_key: str
    encoders: Encoders
    halves: bool
    """Whether vectors are rounded to 16 bits, as features are."""

    @property
    def metric(self) -> "Metric":
        return _metric(self)

    @property
    def needs_photos(self) -> bool:
        return {encoder.reads for encoder in self.encoders} == {"photo"}

    def features(self, context: Context, ids: Iterable[str] | None = None) -> FeatureRows:
        all_images = self.lens != WORDS
        return context.features(self.catalog, ids, encoders=self.encoders, all_images=all_images)

    def vectors(self, rows: FeatureRows) -> Floats:
        if not is_lens(self.lens):
            vectors = rows.main()
            # While the sentence model is not at hand an item has only keywords.
            vectors[~vectors.any(axis=1), 0] = _FAR_FROM_ANY_MEANING
            return self._rounded(vectors)
        blocks = rows.blocks(name for name in self.metric.inputs if name != _PIXELS)
        previews = (self.blobs.get(preview_key(self.catalog, h)) for h in rows.hashes if h)
        return self.transform(blocks | self._pixels(previews, [bool(h) for h in rows.hashes]))

    def features_of(self, context: Context, query: Query) -> Features:
        """One row, for a lens's metric."""
        self._require_readable(query)
        previews = (prepare(photo).preview for photo in [query.image] if photo)
        try:
            pixels = self._pixels(previews, [bool(query.image)])
        except FormatError as error:
            raise InvalidArgument(f"the image cannot be read: {error}") from None
        if self.metric.inputs == (_PIXELS,):
            return pixels
        return context.embed(self.catalog, self.encoders, [query]) | pixels

    def transform(self, features: Features) -> Floats:
        vectors = self._rounded(self.metric.transform(features))
        # Qdrant would store these without complaint, and then rank at random.
        if not np.isfinite(vectors).all():
            raise FailedPrecondition("the live metric gives vectors that are not finite; roll back")
        return vectors

    def _rounded(self, vectors: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (vectors.astype(np.float16) if self.halves else vectors).astype(np.float32)

    def _pixels(self, previews: Iterable[bytes], has_photo: list[bool]) -> dict[str, Any]:
        if not (side := self.metric.image_size):
            return {}
        pixels = np.zeros((len(has_photo), side, side, 3), np.uint8)
        pixels[has_photo] = square_pixels(previews, side)
        return {_PIXELS: pixels}

    def _require_readable(self, query: Query) -> None:
        given = {"photo": query.image, "words": query.title.strip(), "vector": query.vector}
        read = dict.fromkeys(encoder.reads for encoder in self.encoders)
        if not any(given.values()):
            raise InvalidArgument("the image cannot be read: the file is empty")
        if unread := [_INPUT_NAMES[part] for part in given if given[part] and part not in read]:
            raise InvalidArgument(
                f"the live metric of the lens {self.lens!r} reads "
                f"{' and '.join(_INPUT_NAMES[part] for part in read)}, and no {unread[0]}; "
                "`likewise encoders set` changes what a catalog reads"
            )


@lru_cache(maxsize=16)
def _metric(space: Space) -> "Metric":
    from likewise_core.metric import metric_of

    key = space.weights_key
    return metric_of(space.blobs.get(key) if key else None, space.encoders)
