"""How well items fit typed words: by their meaning, their exact words and their photos."""

import math
from collections.abc import Mapping

DEPTH = 100
"""Each source's distances are scaled by its best so many, so that any model's can be added up."""

_KEYWORDS = 3.0
_TYPICAL_RANK = 5

Scores = Mapping[str, float]


def closeness(distances: Scores) -> dict[str, float]:
    """1 for the nearest item, and 0 for the one at rank `DEPTH`, or for the last.

    Beyond that it never reaches -1/2, so that an exact word can make up for any meaning.
    """
    squares = sorted(distance**2 for distance in distances.values())[:DEPTH]
    if not squares or squares[0] == squares[-1]:
        return {item: float(d**2 == squares[0]) for item, d in distances.items()}
    scaled = {i: (squares[-1] - d**2) / (squares[-1] - squares[0]) for i, d in distances.items()}
    return {item: value / (1 - 2 * min(value, 0)) for item, value in scaled.items()}


def keyword_shares(scores: Scores, item_count: int) -> dict[str, float]:
    """Scores weighted by rarity, as shares of what words that only one item has would give."""
    rarest = math.log(1 + (item_count - 0.5) / 1.5)
    return {item: score / rarest for item, score in scores.items()}


def misfits(meaning: Scores, keywords: Scores, look: Scores) -> dict[str, float]:
    """For each item, 0 if it is the best by every source, and about 1 if it fits by none.

    `meaning` and `look` are closenesses, and one stands in where an item lacks the other. An item
    without words also gets the keywords of a typical match, or it could never be among the first.
    A model number matches too few items to have a typical match.
    """
    typical = [*sorted(keywords.values(), reverse=True)[_TYPICAL_RANK - 1 :], 0.0][0]
    best = 1 + _KEYWORDS + bool(look)
    found = {}
    for item in {*meaning, *look}:
        meant = meaning[item] if item in meaning else look[item]
        exact = keywords.get(item, 0.0) if item in meaning else typical * meant
        seen = look.get(item, meant) if look else 0.0
        found[item] = max(0.0, 1 - (meant + _KEYWORDS * exact + seen) / best)
    return found
