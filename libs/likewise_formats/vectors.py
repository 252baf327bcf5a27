"""Vectors that users compute themselves."""

import math
import re
from collections.abc import Sequence

from likewise_formats import limits
from likewise_formats.errors import FormatError, quoted

# Squares of a vector's numbers must neither overflow nor vanish in 32 bits.
_SHORTEST, _LONGEST = 1e-15, 1e15


def read_vector(cell: str) -> list[float]:
    """A JSON list, or numbers between commas, semicolons, bars or spaces."""
    text = cell.strip("[](){} \t\r\n")
    separator = next((mark for mark in ";|," if mark in text), r"\s+")
    pieces = re.split(separator.replace("|", r"\|"), text, maxsplit=limits.VECTOR_LENGTH)
    if len(pieces) > limits.VECTOR_LENGTH:
        raise FormatError(f"its vector is longer than the limit of {limits.VECTOR_LENGTH:,}")
    vector = []
    for piece in pieces if text else ():
        try:
            vector.append(float(piece))
        except ValueError:
            what = quoted(piece) if piece.strip() else "NaN or a gap"
            raise FormatError(f"its vector holds {what}, which is not a number") from None
    if problem := vector_problem(vector):
        raise FormatError(problem)
    return vector


def vector_problem(vector: Sequence[float]) -> str:
    if not vector:
        return ""
    if len(vector) > limits.VECTOR_LENGTH:
        return f"its vector is longer than the limit of {limits.VECTOR_LENGTH:,}"
    length = math.hypot(*vector)
    if not length < _LONGEST:
        return "its vector holds NaN, infinity or a number far too large"
    return "its vector is all zeros" if length < _SHORTEST else ""
