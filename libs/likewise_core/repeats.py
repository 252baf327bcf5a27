"""Which items are the same product, judged by photos and words together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from likewise_core.arrays import Bools, Floats, Progress, no_progress
from likewise_core.duplicates import Sketcher, same_photos
from likewise_core.keywords import is_code, words_of

WORDS_ALONE = 2.0
"""The distance of a pair whose photos are not near. It sorts after every pair whose photos are."""

_LEAST_SHARED = 1 / 3
_SAME_MEANING = 0.4
_LEAST_TITLE_WORDS = 3
_PRODUCT_LINE = 6
_RETOUCHED = 1.4
_OTHER_COLOUR = 0.9

Pairs = dict[tuple[int, int], float]


@dataclass(frozen=True)
class Listings:
    """A row for each item. Where a catalog has no colours or no words, those have no columns."""

    looks: Floats
    has_look: Bools
    colours: Floats
    meanings: Floats
    titles: Sequence[str]
    """Empty for an item whose words are not read."""
    descriptions: Sequence[int]
    """Checksums; 0 for none."""
    sketch: Sketcher | None = None
    """None unless the looks are those of photos."""


def repeated_pairs(items: Listings, max_distance: float, progress: Progress = no_progress) -> Pairs:
    """Those with a near photo unless their words are plainly different, and those named alike."""
    seen = np.flatnonzero(items.has_look)
    looks = items.looks if len(seen) == len(items.looks) else items.looks[seen]
    usual_gap = _usual_gap(items.meanings)
    pairs = dict(_same_titles(items, max_distance))
    sketch = items.sketch
    of_seen = (lambda row: sketch(int(seen[row]))) if sketch else None
    for rows, distance in same_photos(looks, max_distance, of_seen, progress).items():
        first, second = seen[list(rows)].tolist()
        if not _plainly_different(items, first, second, usual_gap):
            pairs[first, second] = distance
    return pairs


def _plainly_different(items: Listings, first: int, second: int, usual_gap: float) -> bool:
    """As under a placeholder photo. A translation shares no words, but has the same meaning."""
    some, others = (set(_keywords(items.titles[row])) for row in (first, second))
    shorter = min(len(some), len(others))
    if shorter < 2 or len(some & others) > _LEAST_SHARED * shorter:
        return False
    return _gap(items.meanings, first, second) ** 2 >= _SAME_MEANING * usual_gap**2


def _same_titles(items: Listings, max_distance: float) -> Iterator[tuple[tuple[int, int], float]]:
    """Shops give one title to many products, so it takes more than that."""
    by_title = defaultdict(list)
    for row, title in enumerate(items.titles):
        if keywords := _keywords(title):
            by_title[" ".join(sorted(keywords))].append(row)
    for title, rows in by_title.items():
        if not 1 < len(rows) <= _PRODUCT_LINE:
            continue
        has_code = any(map(is_code, title.split()))
        names_one = len(title.split()) >= _LEAST_TITLE_WORDS and items.has_look[rows].sum() <= 1
        for pair in combinations(rows, 2):
            one, other = (items.descriptions[row] for row in pair)
            proofs = has_code + (one == other != 0)
            if not items.has_look[list(pair)].all():
                if proofs or names_one:
                    yield pair, WORDS_ALONE
            elif (distance := _gap(items.looks, *pair)) <= _RETOUCHED * max_distance:
                yield pair, distance
            elif proofs > (_gap(items.colours, *pair) > _OTHER_COLOUR):
                yield pair, WORDS_ALONE


def _keywords(title: str) -> list[str]:
    return [word[0] for word in words_of(title)]


def _gap(vectors: Floats, first: int, second: int) -> float:
    return float(np.linalg.norm(vectors[first].astype(np.float32) - vectors[second]))


def _usual_gap(meanings: Floats) -> float:
    """Between unrelated items, which depends on the model."""
    rows = np.flatnonzero(meanings.any(axis=1))
    some = meanings[np.random.default_rng(0).permutation(rows)[:1000]].astype(np.float32)
    return float(np.median(np.linalg.norm(some[1:] - some[:-1], axis=1))) if len(some) > 1 else 0
