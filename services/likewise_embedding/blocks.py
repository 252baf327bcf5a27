"""From previews to the feature blocks that need no model."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from likewise_core import descriptors
from likewise_core.arrays import Floats
from likewise_formats import images


def open_preview(preview: bytes) -> Image.Image:
    return images.decode(preview, images.PREVIEW_SIDE)


def histograms(pictures: Sequence[Image.Image]) -> dict[str, Floats]:
    size = (descriptors.SIDE, descriptors.SIDE)
    small = [np.asarray(picture.resize(size, Image.Resampling.BOX)) for picture in pictures]
    return descriptors.describe(np.stack(small))
