import numpy as np
import pytest

from likewise_core.frames import SKETCH_SIDE, frame


def backdrop(fade):
    shades = np.linspace(250, 250 - fade, SKETCH_SIDE).astype(np.uint8)
    return np.repeat(shades[:, None], SKETCH_SIDE, axis=1)


@pytest.mark.parametrize("fade", [0, 50])
def test_a_product_on_a_backdrop_is_never_cut(fade):
    rng = np.random.default_rng(fade)
    for width, height in rng.integers(200, 449, (200, 2)).tolist():
        (left, right), (top, bottom) = np.sort(rng.choice(range(1, 64), (2, 2), replace=False))
        sketch = backdrop(fade)
        sketch[top:bottom, left:right] -= 20
        box = frame(width, height, sketch)
        assert 0 <= box.left <= left * width / 64 < right * width / 64 <= box.right <= width
        assert 0 <= box.top <= top * height / 64 < bottom * height / 64 <= box.bottom <= height


def test_a_busy_or_empty_photo_shows_its_middle_square():
    grain = np.random.default_rng(0).integers(100, 120, (SKETCH_SIDE, SKETCH_SIDE), np.uint8)
    assert frame(256, 400, grain) == frame(256, 400, backdrop(0)) == (16, 88, 240, 312)
