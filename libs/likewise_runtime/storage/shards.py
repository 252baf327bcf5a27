"""Bulk arrays: immutable safetensors shards, and reading chosen rows from them."""

import json
import mmap
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from likewise.v1.common_pb2 import RowLocations
from likewise_runtime.storage.blobs import Blobs
from likewise_runtime.storage.packing import PackedBlock, pack, unpack

ABSENT = -1
"""The shard index of a row that lacks an encoder's input."""

_DTYPES = {"F16": np.float16, "F32": np.float32, "U8": np.uint8}


def write_shard(
    blobs: Blobs, prefix: str, blocks: Mapping[str, NDArray[Any]], *, packed: bool = False
) -> str:
    """Stores equally long float16 or float32 blocks under a new key, and returns the key."""
    # The key is short, since several tables repeat it for each row.
    key = f"{prefix}/{secrets.token_hex(8)}.safetensors"
    arrays = {name: np.ascontiguousarray(block) for name, block in blocks.items()}
    blobs.put(key, safetensors.numpy.save(pack(arrays) if packed else arrays))
    return key


def _map_shard(path: Path) -> dict[str, NDArray[Any] | PackedBlock]:
    """The library's reader cannot pick scattered rows, so the file is mapped directly."""
    with path.open("rb", buffering=0) as file:
        raw = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
    start = 8 + int(raw[:8].view("<u8")[0])
    header = json.loads(raw[8:start].tobytes())
    header.pop("__metadata__", None)
    arrays = {
        name: raw[start:][slice(*entry["data_offsets"])]
        .view(_DTYPES[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in header.items()
    }
    return unpack(arrays)


def shard_widths(blobs: Blobs, key: str) -> dict[str, int]:
    return {name: block.shape[1] for name, block in _map_shard(blobs.path(key)).items()}


def stored_rows(blobs: Blobs, key: str, rows: Sequence[int]) -> dict[str, NDArray[Any]]:
    """Of every block, in the precision that the shard has."""
    return {name: block[rows] for name, block in _map_shard(blobs.path(key)).items()}


@dataclass(frozen=True)
class ArraySet:
    """Rows of features or vectors that have not been read yet. Cheap to hand to a child process."""

    blobs: Blobs
    ids: list[str]
    hashes: list[str]
    positions: NDArray[np.int32]
    shards: list[str]
    shard_indexes: NDArray[np.int32]
    rows: NDArray[np.int32]

    @classmethod
    def of(cls, blobs: Blobs, parts: Iterable[RowLocations]) -> "ArraySet":
        ids: list[str] = []
        hashes: list[str] = []
        shards: dict[str, int] = {}
        numbers = [np.empty((3, 0), np.int32)]
        for part in parts:
            ids += part.item_ids
            hashes += part.image_hashes
            # As an index, ABSENT picks the last entry.
            renumbered = [*(shards.setdefault(key, len(shards)) for key in part.shards), ABSENT]
            indexes = [renumbered[index] for index in part.shard_indexes]
            numbers.append(np.array([part.positions[:], indexes, part.rows[:]], np.int32))
        positions, shard_indexes, rows = np.concatenate(numbers, axis=1)
        return cls(blobs, ids, hashes, positions, list(shards), shard_indexes, rows)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def row_of(self) -> dict[str, int]:
        """The row of each item's first image."""
        return {self.ids[row]: row for row in np.flatnonzero(self.positions == 0).tolist()}

    def subset(self, rows: Sequence[int] | NDArray[np.integer[Any]]) -> Self:
        """These rows, in this order."""
        chosen = np.asarray(rows, np.intp)
        return type(self)(
            self.blobs,
            [self.ids[row] for row in chosen.tolist()],
            [self.hashes[row] for row in chosen.tolist()],
            self.positions[chosen],
            self.shards,
            self.shard_indexes[chosen],
            self.rows[chosen],
        )

    def storage_order(self) -> NDArray[np.intp]:
        return np.lexsort((self.rows, self.shard_indexes))

    def batches(self, size: int = 8192) -> Iterator[Self]:
        """All rows in storage order, which is the quick order to read them in."""
        order = self.storage_order()
        for start in range(0, len(order), size):
            yield self.subset(order[start : start + size])

    def read(self, name: str = "vectors") -> NDArray[np.float32]:
        """One block, a row for each of `ids`. With no rows its shape is (0, 0)."""
        return self.blocks([name])[name]

    def blocks(self, names: Iterable[str] | None = None) -> dict[str, NDArray[np.float32]]:
        """The named blocks, or all of them."""
        wanted = None if names is None else list(names)
        if not self.ids:
            return {name: np.empty((0, 0), np.float32) for name in wanted or ()}
        result: dict[str, NDArray[np.float32]] = {}
        order = np.argsort(self.shard_indexes, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(self.shard_indexes[order])) + 1):
            stored = _map_shard(self.blobs.path(self.shards[self.shard_indexes[members[0]]]))
            for name in stored if wanted is None else wanted:
                if name not in result:
                    result[name] = np.empty((len(self), stored[name].shape[1]), np.float32)
                result[name][members] = stored[name][self.rows[members]]
        return result
