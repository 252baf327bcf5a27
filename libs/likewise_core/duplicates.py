"""Groups of near-identical images."""

from collections.abc import Callable, Iterator, Mapping, Set
from functools import cache

import numpy as np

from likewise_core.arrays import Floats, Ints, Pixels, Progress, no_progress
from likewise_core.neighbours import nearest

_NEIGHBOURS = 8
_EXACT_UP_TO = 16_384
_PARTITIONS = 3
_RESIZED = 2.8
# As shares of the contrast: in any one pixel, and in the colour of the whole.
_MOST_GAP, _MOST_TINT = 0.16, 0.03
_MOST_STRETCH = 1.03

Sketch = tuple[Pixels, float]
"""A few pixels of what a photo shows, and its width over its height."""
Sketcher = Callable[[int], Sketch]


def appearance(main: Floats, colours: Floats) -> Floats:
    """The backbone barely tells a red shirt from the same shirt in blue, so colour counts too."""
    return np.hstack([main, 0.5 * colours], dtype=np.float16)


def same_photos(
    vectors: Floats, max_distance: float, sketch: Sketcher | None, progress: Progress = no_progress
) -> dict[tuple[int, int], float]:
    """The near pairs, and those further apart whose pixels agree.

    To a backbone, a smaller or padded copy is as far from its original as a similar product is.
    """
    if sketch is None:
        return near_pairs(vectors, max_distance, progress)
    pairs, sketched = near_pairs(vectors, _RESIZED * max_distance, progress), cache(sketch)
    same = {}
    for done, (pair, distance) in enumerate(pairs.items()):
        progress(done, len(pairs))
        if distance <= max_distance or _agree(*map(sketched, pair)):
            same[pair] = distance
    return same


def _agree(first: Sketch, second: Sketch) -> bool:
    """Variants of a product differ in one small part, in their shade or in their proportions."""
    pixels, shapes = (first[0], second[0]), (first[1], second[1])
    gaps = (pixels[0].astype(np.float32) - pixels[1]) / max(1, *(int(np.ptp(p)) for p in pixels))
    return bool(
        max(shapes) <= _MOST_STRETCH * min(shapes)
        and np.abs(gaps).max() <= _MOST_GAP
        and np.abs(gaps.mean(axis=(0, 1))).max() <= _MOST_TINT
    )


def near_pairs(
    vectors: Floats, max_distance: float, progress: Progress = no_progress
) -> dict[tuple[int, int], float]:
    """Each row's nearest few within `max_distance`, with their distances.

    A large set is cut into cells by random planes, several times over. Rows that are this close
    rarely fall on different sides of a plane, and hardly ever do so every time.
    """
    rng = np.random.default_rng(0)
    rounds = 1 if len(vectors) <= _EXACT_UP_TO else _PARTITIONS
    pairs: dict[tuple[int, int], float] = {}
    done = 0
    for _ in range(rounds if len(vectors) > 1 else 0):
        for rows in _cells(vectors, np.arange(len(vectors)), rng):
            cell = vectors[rows].astype(np.float32)
            others, squared = nearest(cell, cell, min(_NEIGHBOURS, len(rows)))
            for row, place in np.argwhere(squared <= max_distance**2):
                first, second = sorted((int(rows[row]), int(rows[others[row, place]])))
                if first != second:
                    pairs[first, second] = float(np.sqrt(max(squared[row, place], 0)))
            progress(done := done + len(rows), rounds * len(vectors))
    return pairs


def _cells(vectors: Floats, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
    if len(rows) <= _EXACT_UP_TO:
        yield rows
        return
    first, second = vectors[rng.choice(rows, 2, replace=False)].astype(np.float32)
    parts = np.array_split(rows, len(rows) // _EXACT_UP_TO)
    side = np.concatenate([vectors[part].astype(np.float32) @ (first - second) for part in parts])
    for half in np.array_split(rows[np.argsort(side)], 2):
        yield from _cells(vectors, half, rng)


def groups_of(
    pairs: Mapping[tuple[int, int], float],
    dismissals: Mapping[int, Set[str]],
    bystanders: Mapping[int, Set[str]] | None = None,
) -> list[tuple[float, list[int]]]:
    """Joins pairs into groups, closest first.

    A row is never joined with one that shares a dismissal with it, or is a bystander of one of its
    dismissals. Bystanders may be joined with each other.
    """
    group_of: dict[int, list[int]] = {}
    marks: dict[int, set[str]] = {}
    shunned: dict[int, set[str]] = {}
    closest: dict[int, float] = {}
    for pair, distance in sorted(pairs.items(), key=lambda entry: entry[1]):
        for row in pair:
            if row not in group_of:
                group_of[row], marks[row] = [row], set(dismissals.get(row, ()))
                shunned[row] = marks[row].union((bystanders or {}).get(row, ()))
        small, large = sorted((group_of[row] for row in pair), key=len)
        joining, kept = small[0], large[0]
        if small is large or marks[joining] & shunned[kept] or marks[kept] & shunned[joining]:
            continue
        marks[kept] |= marks[joining]
        shunned[kept] |= shunned[joining]
        closest[kept] = min(closest.get(kept, distance), closest.pop(joining, distance))
        large += small
        group_of |= dict.fromkeys(small, large)
    return sorted((distance, sorted(group_of[row])) for row, distance in closest.items())
