"""The synthetic shapes of Hellinga and Menkovski 2019, section 4.1.

Nine outlines, each in three thicknesses and five colours, make 135 images. The paper names the
three families and does not list the outlines or the colours, so those are ours.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from likewise_core.arrays import Floats, Pixels

# Family, half width and half height, on a canvas that runs from -1 to 1.
OUTLINES = {
    "circle": ("round", 0.72, 0.72),
    "wide-oval": ("round", 0.8, 0.48),
    "tall-oval": ("round", 0.48, 0.8),
    "triangle": ("triangular", 0.76, 0.66),
    "wide-triangle": ("triangular", 0.8, 0.42),
    "tall-triangle": ("triangular", 0.48, 0.8),
    "square": ("rectangular", 0.66, 0.66),
    "wide-rectangle": ("rectangular", 0.8, 0.44),
    "tall-rectangle": ("rectangular", 0.44, 0.8),
}
THICKNESSES = {"thin": 0.07, "medium": 0.14, "thick": 0.24}
COLOURS = {
    "red": (214, 40, 40),
    "yellow": (240, 190, 20),
    "green": (40, 160, 70),
    "blue": (30, 90, 220),
    "black": (20, 20, 20),
}


@dataclass(frozen=True)
class Shape:
    """One image, as uint8 [size, size, 3] on white, and what it shows."""

    family: str
    outline: str
    thickness: str
    colour: str
    pixels: Pixels

    @property
    def name(self) -> str:
        return f"{self.outline}-{self.thickness}-{self.colour}"


def generate_shapes(size: int = 128) -> list[Shape]:
    """All 135 shapes, always in the same order."""
    if size < 16:
        raise ValueError(f"shapes need at least 16 pixels a side, not {size}")
    shapes = []
    for outline, (family, half_width, half_height) in OUTLINES.items():
        distance = _distance_to_polygon(_corners(family) * (half_width, half_height), size)
        for (thickness, width), (colour, rgb) in product(THICKNESSES.items(), COLOURS.items()):
            # Ink fades over one pixel, which smooths the edge at any size.
            ink = np.clip((width / 2 - distance) * size / 2 + 0.5, 0, 1)[..., None]
            pixels = np.rint(255 * (1 - ink) + ink * np.array(rgb)).astype(np.uint8)
            shapes.append(Shape(family, outline, thickness, colour, pixels))
    return shapes


def _corners(family: str) -> Floats:
    if family == "triangular":
        return np.array([(0.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])
    if family == "rectangular":
        return np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])
    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _distance_to_polygon(corners: Floats, size: int) -> Floats:
    centres = (np.arange(size) + 0.5) * 2 / size - 1
    points = np.stack(np.meshgrid(centres, centres), axis=-1)
    distance = np.full((size, size), np.inf)
    for start, edge in zip(corners, np.roll(corners, -1, axis=0) - corners, strict=True):
        along = np.clip((points - start) @ edge / (edge @ edge), 0, 1)[..., None]
        distance = np.minimum(distance, np.linalg.norm(points - start - along * edge, axis=-1))
    return distance
