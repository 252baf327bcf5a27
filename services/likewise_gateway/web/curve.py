"""Lays a learning curve out for its template to draw."""

import math
from dataclasses import dataclass

from likewise.v1 import training_pb2 as pb

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 404, 12, 172
_LABEL_GAP = 40


@dataclass(frozen=True)
class Plot:
    dots: list[tuple[float, float]]
    band: list[tuple[float, float]]
    """The outline of the intervals."""
    levels: list[tuple[float, float]]
    """Grid lines, as height and accuracy."""
    counts: list[tuple[float, int]]
    """Labels below, as place and number of answers."""


def plot(curve: pb.LearningCurve) -> Plot | None:
    points = curve.points
    if not points:
        return None
    lowest = min(9, math.floor(10 * min(point.accuracy.low for point in points)))
    highest = max(lowest + 1, math.ceil(10 * max(point.accuracy.high for point in points)))
    most = max(1, points[-1].answer_count)

    def x(count: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * count / most, 1)

    def y(accuracy: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (10 * accuracy - lowest) / (highest - lowest), 1)

    counts: list[tuple[float, int]] = []
    for point in reversed(points):
        if not counts or counts[-1][0] - x(point.answer_count) >= _LABEL_GAP:
            counts.append((x(point.answer_count), point.answer_count))
    tenths = range(highest, lowest - 1, -2 if highest - lowest > 5 else -1)
    return Plot(
        dots=[(x(point.answer_count), y(point.accuracy.value)) for point in points],
        band=[(x(point.answer_count), y(point.accuracy.high)) for point in points]
        + [(x(point.answer_count), y(point.accuracy.low)) for point in reversed(points)],
        levels=[(y(tenth / 10), tenth / 10) for tenth in tenths],
        counts=counts,
    )
