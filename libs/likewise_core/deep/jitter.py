"""Small changes to training photos, without which a network learns wrong answers by heart."""

import numpy as np

from likewise_core.arrays import Pixels

_SIDE_PER_PIXEL_OF_SHIFT = 28


def jittered(pixels: Pixels, rng: np.random.Generator) -> Pixels:
    """Mirrors half of the images and shifts each a little. Colours stay, as a lens may ask."""
    count, side = pixels.shape[:2]
    most = round(side / _SIDE_PER_PIXEL_OF_SHIFT)
    shifts = rng.integers(-most, most + 1, size=(2, count, 1))
    rows, columns = (np.arange(side) + shifts).clip(0, side - 1)
    columns = np.where(rng.random((count, 1)) < 0.5, columns[:, ::-1], columns)
    moved: Pixels = pixels[np.arange(count)[:, None, None], rows[:, :, None], columns[:, None, :]]
    return moved
