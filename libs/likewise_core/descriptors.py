"""Colour and texture histograms, the feature blocks that need no model. Each sums to 1."""

import itertools

import numpy as np

from likewise_core.arrays import Floats, Ints, Pixels

SIDE = 48
"""Descriptors are taken from the image resized to this many pixels each way."""

VERSION = 3
"""Part of the settings that stored features record: raise it when a block changes."""

_STRIPS = 3
_CELLS = 4
_ORIENTATIONS = 8
_COLOUR_GRID = (5, 7, 7)
# Products rarely reach beyond 60 in a or b. An odd number of bins gives the greys their own.
_LAB_OFFSET = np.array([0, 60, 60], np.float32)
_LAB_RANGE = np.array([100, 120, 120], np.float32)
# A stroke stands out from the background by more than a shadow does, in CIELAB units.
_STROKE_CONTRAST = 30
# A product counts as thin once its inside is under this share of all that stands out.
_THIN_BELOW = 0.25
_SRGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]], np.float32
)


def describe(pixels: Pixels) -> dict[str, Floats]:
    """All blocks for a batch of sRGB images of shape [n, SIDE, SIDE, 3]."""
    rgb = pixels.astype(np.float32) / 255
    lab = to_lab(rgb)
    lab_unit = np.divide(lab + _LAB_OFFSET, _LAB_RANGE, dtype=np.float32)
    return {
        "rgb": _strip_histograms(rgb, (4, 4, 4)),
        "hsv": _strip_histograms(to_hsv(rgb), (8, 3, 3)),
        "lab": _strip_histograms(lab_unit, (3, 5, 5)),
        "texture": _gradient_histograms(lab[..., 0]),
        "colour": _product_colours(lab),
    }


def to_lab(rgb: Floats) -> Floats:
    """CIELAB under D65, from sRGB in [0, 1]."""
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = linear @ _SRGB_TO_XYZ.T / _SRGB_TO_XYZ.sum(axis=1)
    x, y, z = np.moveaxis(np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116), -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def to_hsv(rgb: Floats) -> Floats:
    """Hue, saturation and value, all in [0, 1]."""
    r, g, b = np.moveaxis(rgb, -1, 0)
    value = np.maximum(np.maximum(r, g), b)
    chroma = value - np.minimum(np.minimum(r, g), b)
    safe = np.maximum(chroma, 1e-9)
    sixths = np.select(
        [value == r, value == g], [(g - b) / safe, (b - r) / safe + 2], (r - g) / safe + 4
    )
    return np.stack([sixths / 6 % 1, chroma / np.maximum(value, 1e-9), value], axis=-1)


def _bin(unit: Floats, bins: tuple[int, int, int]) -> Ints:
    per_channel = np.clip(
        (unit * np.array(bins, np.float32)).astype(np.int64), 0, np.subtract(bins, 1)
    )
    joint: Ints = per_channel @ np.array([bins[1] * bins[2], bins[2], 1])
    return joint


def _histogram(bins: Ints, size: int, weights: Floats | None = None) -> Floats:
    count = len(bins)
    flat = (bins.reshape(count, -1) + size * np.arange(count)[:, None]).ravel()
    sums = np.bincount(flat, None if weights is None else weights.ravel(), count * size)
    rows = sums.reshape(count, size) + 1e-9  # A blank image has no gradients at all.
    shares: Floats = (rows / rows.sum(axis=1, keepdims=True)).astype(np.float32)
    return shares


def _strip_histograms(unit: Floats, bins: tuple[int, int, int]) -> Floats:
    size = bins[0] * bins[1] * bins[2]
    strip = np.arange(SIDE) * _STRIPS // SIDE
    return _histogram(_bin(unit, bins) + size * strip[:, None], size * _STRIPS)


def _gradient_histograms(lightness: Floats) -> Floats:
    dy, dx = np.gradient(lightness, axis=(1, 2))
    orientation = np.rint(np.arctan2(dy, dx) / np.pi * _ORIENTATIONS).astype(np.int64)
    band = np.arange(SIDE) * _CELLS // SIDE
    cell = band[:, None] * _CELLS + band
    bins = cell * _ORIENTATIONS + orientation % _ORIENTATIONS
    return _histogram(bins, _CELLS**2 * _ORIENTATIONS, np.hypot(dx, dy))


def _product_colours(lab: Floats) -> Floats:
    """The colours of every second inner pixel, as far as it is central and unlike the border."""
    border = np.concatenate([lab[:, 0], lab[:, -1], lab[:, :, 0], lab[:, :, -1]], axis=1)
    distance = np.linalg.norm(lab - np.median(border, axis=1)[:, None, None], axis=-1)
    around = _neighbourhoods(distance)
    offset = np.linspace(-1, 1, SIDE)[1:-1:2] ** 2
    central = np.exp(-(offset[:, None] + offset) / 0.3)
    # A pixel beside the background is a blend of the two, so the least of its 3 x 3 counts.
    inside = around.min(axis=0) / 8
    colours = _colour_histogram(lab[:, 1:-1:2, 1:-1:2], central * np.clip(inside, 0.01, 1))

    # A chain or a wire frame has no inside. There the boldest of each 3 x 3 is the least blended.
    boldest = around.max(axis=0)
    standing_out = (boldest > _STROKE_CONTRAST).sum(axis=(1, 2))
    solid = ((inside > 1).sum(axis=(1, 2)) + 1) / (standing_out + 1)
    if (thin := solid < _THIN_BELOW).any():
        which = around[:, thin].argmax(axis=0)[None, ..., None]
        strokes = np.take_along_axis(_neighbourhoods(lab[thin]), which, axis=0)[0]
        share = 1 - (solid[thin, None] / _THIN_BELOW) ** 2
        colours[thin] += share * (_colour_histogram(strokes, boldest[thin] ** 4) - colours[thin])
    return colours


def _neighbourhoods(images: Floats) -> Floats:
    """The 3 x 3 pixels around every second inner one, along a new first axis."""
    steps = [slice(i, SIDE - 2 + i, 2) for i in range(3)]
    return np.stack([images[:, rows, columns] for rows in steps for columns in steps])


def _colour_histogram(lab: Floats, weights: Floats) -> Floats:
    """Each pixel is shared among the eight grid colours around it, so like shades overlap."""
    lightness, a, b = np.moveaxis(lab, -1, 0)
    # A log scale of chroma tells navy from black, and spends few bins on vivid colours.
    chroma = np.hypot(a, b) + 1e-6
    stretch = np.log1p(chroma / 15) / np.log1p(np.float32(60 / 15)) / chroma
    unit = np.stack([lightness / 100, (1 + a * stretch) / 2, (1 + b * stretch) / 2])
    position = np.clip(unit, 0, 0.9999) * (np.array(_COLOUR_GRID)[:, None, None, None] - 1)
    below = position.astype(np.int64)
    nearness = (1 - (position - below), position - below)
    corners = list(itertools.product((0, 1), repeat=3))
    first = np.ravel_multi_index(tuple(below), _COLOUR_GRID)
    bins = [first + np.ravel_multi_index(corner, _COLOUR_GRID) for corner in corners]
    shares = [weights * nearness[i][0] * nearness[j][1] * nearness[k][2] for i, j, k in corners]
    return _histogram(np.stack(bins, axis=1), int(np.prod(_COLOUR_GRID)), np.stack(shares, axis=1))
