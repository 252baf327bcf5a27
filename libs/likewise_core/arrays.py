"""Names for the arrays and callbacks that the mathematics passes around."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Pixels = NDArray[np.uint8]

Features = Mapping[str, NDArray[Any]]
"""Named blocks, each with one row per image."""

Progress = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""


def no_progress(done: int, total: int) -> None:
    """The `Progress` of a caller that is not watching."""
