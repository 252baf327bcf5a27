"""What each encoder reads of an item or a query, and the blocks that it makes of that."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from likewise.v1 import catalog_pb2
from likewise_core import lexical
from likewise_core.encoders import Encoder
from likewise_core.passages import passage
from likewise_domain.titles import is_titled_after_file
from likewise_embedding.inference import Embedded, Inference

# The store looks at each item of a batch twice, the second time under a lock.
_passage = lru_cache(maxsize=1024)(passage)


class Input(NamedTuple):
    hash: str
    """Equal for inputs that give equal features."""
    value: Any
    """A preview, a passage, a title with its description, or a vector."""


@dataclass(frozen=True)
class Content:
    photos: Sequence[Input] = ()
    title: str = ""
    description: str = ""
    vector: Sequence[float] = ()

    @classmethod
    def of(cls, item: catalog_pb2.Item) -> "Content":
        """Its previews are left to be read when they turn out to be needed."""
        photos = [Input(image_hash, None) for image_hash in item.image_hashes]
        title = "" if is_titled_after_file(item) else item.title
        return cls(photos, title, item.description, item.vector)

    @property
    def has_words(self) -> bool:
        return bool(self.title.strip() or self.description.strip())

    def inputs(self, encoder: Encoder) -> Sequence[Input]:
        """One for each row that the encoder gives."""
        match encoder.kind:
            case "photo":
                return self.photos
            case "image_text":
                return self.photos[:1]
            case "words" if text := _passage(self.title, self.description):
                return [Input(_digest(text.encode()), text)]
            case "lexical" if self.has_words:
                words = (self.title, self.description)
                return [Input(_digest("\0".join(words).encode()), words)]
            case "supplied" if len(self.vector) == encoder.main.width:
                vector = np.array(self.vector, np.float64)
                return [Input(_digest(vector.tobytes()), vector)]
        return ()


def encode(inference: Inference, encoder: Encoder, values: Sequence[Any]) -> Embedded:
    """The blocks of some `Input.value`s."""
    if encoder.reads == "photo":
        return inference.embed_photos(encoder, values)
    if encoder.kind == "words":
        rows = inference.embed_texts(encoder, values)
    elif encoder.kind == "lexical":
        rows = lexical.terms(values)
    else:
        rows = (values / np.linalg.norm(values, axis=1, keepdims=True)).astype(np.float32)
    filled = rows.any(axis=1)
    empty = dict.fromkeys(np.flatnonzero(~filled).tolist(), "it has no terms")
    return Embedded({encoder.main.name: rows[filled]}, empty)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
