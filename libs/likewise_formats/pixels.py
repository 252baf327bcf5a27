"""Images as the square arrays that pixel metrics read."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from likewise_formats.images import PREVIEW_SIDE, decode

_SKETCH_SIDE = 16
_WHITE = 225


def square_pixels(previews: Iterable[bytes], side: int) -> NDArray[np.uint8]:
    """Shape [n, side, side, 3]. Each image is whole, with white bars where it is not square."""
    squares = [np.asarray(letterbox(decode(preview, PREVIEW_SIDE), side)) for preview in previews]
    return np.stack(squares) if squares else np.empty((0, side, side, 3), np.uint8)


def sketch(preview: bytes) -> tuple[NDArray[np.uint8], float]:
    """A few pixels of a photo without its white margins, and that part's width over its height."""
    image = decode(preview, PREVIEW_SIDE).convert("RGB")
    content = image.convert("L").point(lambda shade: 255 * (shade < _WHITE)).getbbox()
    left, top, right, bottom = content or (0, 0, *image.size)
    small = image.resize((_SKETCH_SIDE,) * 2, Image.Resampling.BILINEAR, content)
    return np.asarray(small), (right - left) / (bottom - top)


def letterbox(image: Image.Image, side: int) -> Image.Image:
    scale = side / max(image.size)
    size = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    return ImageOps.pad(image.resize(size, Image.Resampling.BICUBIC), (side, side), color="white")
