"""Groups of near-identical images."""

from collections.abc import Iterator, Mapping, Set

import numpy as np

from likewise_core.arrays import Floats, Ints, Progress, no_progress
from likewise_core.neighbours import nearest

_NEIGHBOURS = 8
_EXACT_UP_TO = 16_384
_PARTITIONS = 3


def appearance(main: Floats, colours: Floats) -> Floats:
    """The backbone barely tells a red shirt from the same shirt in blue, so colour counts too."""
    return np.hstack([main, 0.5 * colours], dtype=np.float16)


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
