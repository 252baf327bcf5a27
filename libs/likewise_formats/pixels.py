"""Images as the square arrays that pixel metrics read."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from likewise_formats.images import PREVIEW_SIDE, decode


def square_pixels(previews: Iterable[bytes], side: int) -> NDArray[np.uint8]:
    """Shape [n, side, side, 3]. Each image is whole, with white bars where it is not square."""
    squares = [np.asarray(letterbox(decode(preview, PREVIEW_SIDE), side)) for preview in previews]
    return np.stack(squares) if squares else np.empty((0, side, side, 3), np.uint8)


def letterbox(image: Image.Image, side: int) -> Image.Image:
    scale = side / max(image.size)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return ImageOps.pad(image.resize(size, Image.Resampling.BICUBIC), (side, side), color="white")
