"""Every query's nearest references, with no two of a kind among them."""

import math
from dataclasses import dataclass

import numpy as np

from likewise_core.arrays import Floats, Ints, Progress, no_progress
from likewise_core.cells import Cells

NONE = -1
EXACT_UP_TO = 20_000**2
"""Pairs of a query and a reference."""

_DEEPEST = 1024
_DEEPER = 8
_TILE_CELLS = 4_000_000


@dataclass(frozen=True)
class Choice:
    limit: int
    kinds: Ints
    """Each row numbers the references. No two in a list have the same number in any row."""
    own: Ints
    """Each query's number in the first row, which none in its list has."""
    max_distance: float = math.inf


def related_rows(
    queries: Floats, references: Floats, choice: Choice, progress: Progress = no_progress
) -> tuple[Ints, Floats]:
    """Lists, nearest first and filled up with `NONE`, and their distances.

    A list that its candidates do not fill is made again from more of them, and at last from all.
    """
    lists = np.full((len(queries), choice.limit), NONE, np.int32)
    distances = np.zeros(lists.shape, np.float32)
    if not len(references):
        return lists, distances
    counts = [len(np.unique(numbers)) for numbers in choice.kinds]
    wanted = min(choice.limit, *counts)
    depth = math.ceil((choice.limit + 1) * len(references) / counts[0]) * len(counts) ** 2
    is_small = len(queries) * len(references) <= EXACT_UP_TO
    cells = Cells(references, 1 if is_small else math.isqrt(len(references)))
    left, done = np.arange(len(queries)), 0
    while len(left):
        if depth > _DEEPEST:
            cells, depth = Cells(references, 1), len(references)
        depth, short = min(depth, len(references)), []
        asked = queries[left] if len(left) < len(queries) else queries
        for batch, candidates, squares in cells.nearest(asked, depth):
            rows = left[batch]
            lists[rows] = _pick(candidates, choice, choice.own[rows])
            has_more = (depth < len(references)) & (squares[:, -1] <= choice.max_distance**2)
            short.append(rows[(lists[rows, wanted - 1] == NONE) & has_more])
            progress(done := done + len(rows) - len(short[-1]), len(queries))
        left, depth = np.concatenate(short), _DEEPER * depth
    step = max(1, _TILE_CELLS // (16 * choice.limit * references.shape[1]))
    for start in range(0, len(queries), step):
        some = slice(start, start + step)
        lists[some], distances[some] = _measured(queries[some], references, lists[some], choice)
    return lists, distances


def _pick(candidates: Ints, choice: Choice, own: Ints) -> Ints:
    """Goes through each row from the left, and takes what is of no kind that it has taken."""
    kinds, rows = choice.kinds[:, candidates], np.arange(len(candidates))
    free = kinds[0] != own[:, None]
    picked = np.full((len(candidates), choice.limit), NONE)
    for place in range(choice.limit):
        first = free.argmax(axis=1)
        picked[:, place] = np.where(free[rows, first], candidates[rows, first], NONE)
        for numbers in kinds:
            free &= numbers != numbers[rows, first, None]
    return picked


def _measured(
    queries: Floats, references: Floats, lists: Ints, choice: Choice
) -> tuple[Ints, Floats]:
    """By subtraction, which unlike a matrix product gives exactly 0 for a copy."""
    gaps = references[lists]
    gaps -= queries[:, None]
    distances = np.sqrt(np.einsum("ijk,ijk->ij", gaps, gaps))
    lists = np.where(distances <= choice.max_distance, lists, NONE)
    order = np.lexsort((lists, distances, lists == NONE))
    return np.take_along_axis(lists, order, 1), np.take_along_axis(distances, order, 1)
