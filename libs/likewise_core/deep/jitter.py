"""Small changes to training photos, without which a network learns wrong answers by heart."""

import numpy as np

from likewise_core.arrays import Pixels

_SIDE_PER_PIXEL_OF_SHIFT = 14
_SIDE_PER_HALF_A_PATCH = 5.6
_GREY = 128


def jittered(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Shifts all images, mirrors half, and hides a patch of half. A lens may need the colours."""
    count, side = pixels.shape[:2]
    most = round(side / _SIDE_PER_PIXEL_OF_SHIFT)
    shifts = rng.integers(-most, most + 1, size=(2, count, 1))
    rows, columns = (np.arange(side) + shifts).clip(0, side - 1)
    columns = np.where(rng.random((count, 1)) < 0.5, columns[:, ::-1], columns)
    moved: Pixels = pixels[np.arange(count)[:, None, None], rows[:, :, None], columns[:, None, :]]
    centres = rng.integers(side, size=(2, count, 1))
    down, across = abs(np.arange(side) - centres) <= round(side / _SIDE_PER_HALF_A_PATCH)
    moved[down[:, :, None] & across[:, None, :] & (rng.random((count, 1, 1)) < 0.5)] = _GREY
    return moved
