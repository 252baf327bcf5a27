from collections import Counter

import numpy as np
import pytest

from likewise_core.shapes import COLOURS, generate_shapes


@pytest.fixture(scope="module")
def shapes():
    return {shape.name: shape for shape in generate_shapes(64)}


def test_nine_outlines_in_three_thicknesses_and_five_colours(shapes):
    assert len({shape.pixels.tobytes() for shape in shapes.values()}) == 135
    assert list(Counter(shape.family for shape in shapes.values()).values()) == [45] * 3
    assert list(Counter(shape.outline for shape in shapes.values()).values()) == [15] * 9
    assert list(Counter(shape.thickness for shape in shapes.values()).values()) == [45] * 3
    assert list(Counter(shape.colour for shape in shapes.values()).values()) == [27] * 5


def test_each_is_a_whole_outline_of_its_colour_on_white(shapes):
    for shape in shapes.values():
        assert shape.pixels.shape == (64, 64, 3) and shape.pixels.dtype == np.uint8
        assert (shape.pixels == COLOURS[shape.colour]).all(axis=2).any()
        assert (shape.pixels[[0, -1]] == 255).all() and (shape.pixels[:, [0, -1]] == 255).all()


def test_a_circle_holds_the_ink_of_its_ring(shapes):
    ink = (255 - shapes["circle-medium-black"].pixels[..., 0].astype(float)) / 235
    assert ink.sum() == pytest.approx(2 * np.pi * (0.72 * 32) * (0.14 * 32), rel=0.01)


def test_a_size_too_small_to_draw_is_refused():
    with pytest.raises(ValueError, match="at least 16"):
        generate_shapes(4)
