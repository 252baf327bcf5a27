import colorsys

import numpy as np
import pytest

from likewise_core.descriptors import SIDE, describe, to_hsv, to_lab


def test_lab_of_the_primaries():
    rgb = np.array([[1, 1, 1], [0, 0, 0], [1, 0, 0], [0, 0, 1]], np.float32)
    expected = [[100, 0, 0], [0, 0, 0], [53.24, 80.09, 67.20], [32.30, 79.19, -107.86]]
    assert to_lab(rgb) == pytest.approx(np.array(expected), abs=0.1)


def test_hsv_agrees_with_the_standard_library():
    rgb = np.random.default_rng(0).integers(0, 6, (300, 3)) / 5
    assert to_hsv(rgb) == pytest.approx(np.array([colorsys.rgb_to_hsv(*c) for c in rgb]))


def test_every_block_sums_to_one_whatever_else_is_in_the_batch():
    pixels = np.random.default_rng(0).integers(0, 256, (4, SIDE, SIDE, 3), dtype=np.uint8)
    pixels[0] = 255
    alone = describe(pixels[2:3])
    for name, block in describe(pixels).items():
        assert block.sum(axis=1) == pytest.approx(1, abs=1e-4)
        assert block[2] == pytest.approx(alone[name][0], abs=1e-6)


def test_each_strip_has_its_own_bins():
    pixels = np.zeros((1, SIDE, SIDE, 3), np.uint8)
    pixels[:, : SIDE // 3] = 255
    strips = describe(pixels)["rgb"].reshape(3, -1)
    assert strips.argmax(axis=1).tolist() == [63, 0, 0]
    assert strips.max(axis=1) == pytest.approx(1 / 3)


def product_colour(product, background=(255, 255, 255), margin=12):
    pixels = np.full((1, SIDE, SIDE, 3), background, np.uint8)
    pixels[:, margin:-margin, margin:-margin] = product
    return np.sqrt(describe(pixels)["colour"][0])


def test_the_colour_block_sees_the_product_and_not_its_background_or_size():
    red = product_colour((200, 30, 30))
    assert red @ product_colour((200, 30, 30), (90, 90, 90), margin=6) > 0.98
    assert red @ product_colour((30, 30, 200)) < 0.05


def test_the_colour_block_changes_gradually_with_the_shade():
    shades = np.stack([product_colour((red, 30, 30)) for red in range(60, 250, 5)])
    assert (shades[1:] * shades[:-1]).sum(axis=1).min() > 0.9
    assert shades[0] @ shades[-1] < 0.1


@pytest.mark.parametrize("corner", [8, 9])
def test_the_colour_block_sees_a_frame_one_pixel_thin(corner):
    pixels = np.full((1, SIDE, SIDE, 3), 255, np.uint8)
    pixels[:, corner:40, corner:40] = (200, 30, 30)
    pixels[:, corner + 1 : 39, corner + 1 : 39] = 255
    assert np.sqrt(describe(pixels)["colour"][0]) @ product_colour((200, 30, 30)) > 0.98
