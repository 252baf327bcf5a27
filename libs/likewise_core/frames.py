"""The part of a large photo that the backbone's patches are spent on."""

from typing import NamedTuple

import numpy as np

from likewise_core.arrays import Ints, Pixels

SKETCH_SIDE = 64
"""A product is looked for in a grey copy with this many pixels each way."""

# DINOv2's authors evaluate it on the middle 224 pixels of 256.
_MIDDLE = 224 / 256
# Steps between neighbouring pixels, in grey levels. A lit backdrop may fade, but has no grain.
_BACKDROP_STEP = 1
_EDGE_STEP = 6
# A model or a hanger may cross the border.
_LEAST_BACKDROP = 0.75
_MARGIN = 1


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


def frame(width: int, height: int, sketch: Pixels) -> Box:
    """The middle square, widened to the whole product if that stands on a plain backdrop."""
    side = _MIDDLE * min(width, height)
    left, top = (width - side) / 2, (height - side) / 2
    right, bottom = left + side, top + side
    across, down = (np.abs(np.diff(sketch.astype(np.int16), axis=axis)) for axis in (1, 0))
    border = np.concatenate([across[0], across[-1], down[:, 0], down[:, -1]])
    if np.mean(border <= _BACKDROP_STEP) >= _LEAST_BACKDROP:
        edges = np.maximum(across[1:], down[:, 1:]) > _EDGE_STEP
        left, right = _widened(left, right, np.flatnonzero(edges.any(axis=0)), width)
        top, bottom = _widened(top, bottom, np.flatnonzero(edges.any(axis=1)), height)
    return Box(left, top, right, bottom)


def _widened(start: float, end: float, edges: Ints, length: int) -> tuple[float, float]:
    if not len(edges):
        return start, end
    first, last = edges[[0, -1]].tolist()
    step = length / SKETCH_SIDE
    before, after = (first - _MARGIN) * step, (last + 2 + _MARGIN) * step
    return max(0, min(start, before)), min(length, max(end, after))
