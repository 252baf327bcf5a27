"""Blocks that are mostly zeros, such as colour histograms, are stored without their zeros."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

_MARKS = ":marks:"
_MOST_FILLED = 0.75


@dataclass(frozen=True)
class PackedBlock:
    values: NDArray[Any]
    """Those that are not zero, row after row."""
    marks: NDArray[np.uint8]
    """For each row, a bit a column: whether it has a value."""
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.marks), self.width

    def __getitem__(self, rows: Sequence[int] | NDArray[np.integer[Any]]) -> NDArray[Any]:
        counts = np.bitwise_count(self.marks).sum(axis=1, dtype=np.intp)
        chosen = counts[rows]
        shifts = np.repeat(counts.cumsum()[rows] - chosen.cumsum(), chosen)
        filled = np.unpackbits(self.marks[rows], axis=1, count=self.width).view(bool)
        block = np.zeros(filled.shape, self.values.dtype)
        block.ravel()[np.flatnonzero(filled)] = self.values[shifts + np.arange(len(shifts))]
        return block


def pack(blocks: Arrays) -> dict[str, NDArray[Any]]:
    """A packed block's values keep its name, and its marks are called NAME:marks:WIDTH."""
    arrays = dict(blocks)
    for name, block in blocks.items():
        filled = block.view(f"u{block.itemsize}") != 0
        if np.count_nonzero(filled) < _MOST_FILLED * block.size:
            arrays[name] = block.take(np.flatnonzero(filled))
            arrays[f"{name}{_MARKS}{block.shape[1]}"] = np.packbits(filled, axis=1)
    return arrays


def unpack(arrays: Arrays) -> dict[str, NDArray[Any] | PackedBlock]:
    """Nothing is read until a block is asked for rows."""
    blocks: dict[str, NDArray[Any] | PackedBlock] = dict(arrays)
    for key in filter(lambda key: _MARKS in key, arrays):
        name, _, width = key.rpartition(_MARKS)
        blocks[name] = PackedBlock(arrays[name], arrays[key], int(width))
        del blocks[key]
    return blocks
