"""Several encoders' stored features, joined row by row."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from likewise.v1.embedding_pb2 import LocateFeaturesResponse
from likewise_core.arrays import Bools
from likewise_core.encoders import Encoder, Encoders
from likewise_runtime.rpc.encoders import encoders_of
from likewise_runtime.storage.blobs import Blobs
from likewise_runtime.storage.shards import ABSENT, ArraySet


@dataclass(frozen=True)
class FeatureRows(ArraySet):
    """A row for each item, and on request for each further photo, which repeats the item's words.

    `hashes` are the photos', and empty for an item without one.
    """

    encoders: Encoders
    parts: tuple[ArraySet, ...]
    """For each encoder, where the same rows lie."""

    @classmethod
    def located(cls, blobs: Blobs, replies: Iterable[LocateFeaturesResponse]) -> "FeatureRows":
        replies = list(replies)
        encoders = encoders_of(replies[0].encoders) if replies else ()
        filled = [[reply.locations, *reply.joined] for reply in replies if reply.locations.item_ids]
        parts = [
            ArraySet.of(blobs, (each[n] for each in filled)) for n in range(len(encoders) or 1)
        ]
        return cls.joining(encoders, [replace(part, ids=parts[0].ids) for part in parts])

    @classmethod
    def joining(cls, encoders: Encoders, parts: Sequence[ArraySet]) -> Self:
        first = parts[0]
        photos = first.hashes if encoders and encoders[0].reads == "photo" else [""] * len(first)
        places = (first.shards, first.shard_indexes, first.rows)
        return cls(first.blobs, first.ids, photos, first.positions, *places, encoders, tuple(parts))

    @cached_property
    def contents(self) -> list[str]:
        """For each row, a hash that changes when any input does: for a photo alone, its own."""
        inputs = zip(*(part.hashes for part in self.parts), strict=True)
        return [_content([*dict.fromkeys(filter(None, hashes))]) for hashes in inputs]

    def has(self, encoder: Encoder) -> Bools:
        """Which rows have the blocks of this kind of encoder, without reading them."""
        part = self.parts[[each.kind for each in self.encoders].index(encoder.kind)]
        return np.asarray(part.shard_indexes != ABSENT)

    def subset(self, rows: Sequence[int] | NDArray[np.integer[Any]]) -> Self:
        return self.joining(self.encoders, [part.subset(rows) for part in self.parts])

    def storage_order(self) -> NDArray[np.intp]:
        keys = [key for part in reversed(self.parts) for key in (part.rows, part.shard_indexes)]
        return np.lexsort(keys)

    def main(self) -> NDArray[np.float32]:
        """The first encoder's main block."""
        return self.read(self.encoders[0].main.name)

    def blocks(self, names: Iterable[str] | None = None) -> dict[str, NDArray[np.float32]]:
        """The named blocks, or all of them, with zeros where a row lacks one."""
        wanted = None if names is None else list(names)
        if not self.ids:
            return {name: np.empty((0, 0), np.float32) for name in wanted or ()}
        found = {}
        for encoder, part in zip(self.encoders, self.parts, strict=True):
            blocks = [block for block in encoder.blocks if wanted is None or block.name in wanted]
            if not blocks:
                continue
            present = np.flatnonzero(part.shard_indexes != ABSENT)
            whole = len(present) == len(self)
            stored = (part if whole else part.subset(present)).blocks(b.stored_name for b in blocks)
            for block in blocks:
                rows = found[block.name] = stored[block.stored_name]
                if not whole:
                    found[block.name] = np.zeros((len(self), block.width), np.float32)
                    found[block.name][present] = rows.reshape(-1, block.width)
        return found if wanted is None else {name: found[name] for name in wanted}


def _content(hashes: list[str]) -> str:
    return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()
