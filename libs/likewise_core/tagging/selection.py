"""Which tags to put forward for an item, and which of its given tags to doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likewise_core.arrays import Bools, Floats, Ints
from likewise_core.tagging.labels import label_matrix
from likewise_core.tagging.terms import CATEGORY, ItemTags, facet_of

WORTH_A_LOOK = 0.1
LEAST_DOUBT = 0.25
_LONG_SHOT = 0.02
_LONG_SHOTS = 3
_MOST_SUGGESTIONS = 20
_BREAK_EVEN = 0.03
_MISTAKE_RATE = 0.1
_FEWEST_TO_DOUBT = 4


@dataclass(frozen=True)
class Vocabulary:
    """The columns of a matrix of scores."""

    tags: tuple[str, ...]
    single_facets: tuple[str, ...]
    shares: Floats
    """The share of items that have each tag."""
    examples: Floats
    """How many items taught each tag."""

    @classmethod
    def joined(cls, parts: Sequence["Vocabulary"]) -> "Vocabulary":
        """All the parts' tags; one that comes twice is taken from the earlier part."""
        found: dict[str, tuple[float, float]] = {}
        for part in reversed(parts):
            found.update(zip(part.tags, zip(part.shares, part.examples, strict=True), strict=True))
        tags = tuple(sorted(found))
        single = tuple(sorted({facet for part in parts for facet in part.single_facets}))
        shares, examples = np.array([found[tag] for tag in tags], np.float32).reshape(-1, 2).T
        return cls(tags, single, shares, examples)

    @cached_property
    def column_of(self) -> dict[str, int]:
        return {tag: column for column, tag in enumerate(self.tags)}

    @cached_property
    def rivals(self) -> dict[str, Ints]:
        """The columns of each single-valued facet."""
        facets = np.array([facet_of(tag) for tag in self.tags])
        return {facet: np.flatnonzero(facets == facet) for facet in self.single_facets}

    @cached_property
    def _categories(self) -> Bools:
        return np.array([facet_of(tag) == CATEGORY for tag in self.tags], bool)

    def merit(self, scores: Floats, items: Sequence[ItemTags] | None = None) -> Floats:
        """Orders each item's suggestions; minus infinity marks what may not be suggested.

        A rare tag says more about an item than a common one, when it is right and when it is
        wrong: so it comes earlier if it is plausible, and later if it is a mere guess.

        Ruled out are tags that the item has or was refused, all values of a single-valued facet
        that it has a value for, and all but the best value of the others. Categories come last.
        """
        merit = np.where(scores > 0, (scores - _BREAK_EVEN) / np.sqrt(self.shares), -np.inf)
        merit[:, self._categories] -= 1000
        if items is not None:
            closed = label_matrix([item.carried | item.rejected for item in items], self.tags)
            merit[closed.nonzero()] = -np.inf
        answered = [{facet_of(tag) for tag in item.carried} for item in items or ()]
        rows = np.arange(len(scores))
        for facet, columns in self.rivals.items():
            # A value that is more likely right than wrong is not given up for a rarer one.
            likely = scores[:, columns] >= 0.5
            best = columns[(merit[:, columns] + 100 * likely).argmax(axis=1)]
            kept = merit[rows, best]
            kept[[row for row, facets in enumerate(answered) if facet in facets]] = -np.inf
            merit[:, columns] = -np.inf
            merit[rows, best] = kept
        return merit

    def best(self, scores: Floats, count: int, items: Sequence[ItemTags] | None = None) -> Bools:
        """Each item's `count` best suggestions, whatever their scores."""
        return _highest(self.merit(scores, items), count)

    def worth_a_look(self, scores: Floats, items: Sequence[ItemTags] | None = None) -> Bools:
        """The likely suggestions, and a few long shots so that rare tags reach a reviewer."""
        merit = self.merit(scores, items)
        allowed = merit > -np.inf
        likely = _highest(
            np.where(allowed & (scores >= WORTH_A_LOOK), scores, -np.inf), _MOST_SUGGESTIONS
        )
        return likely | _highest(np.where(scores >= _LONG_SHOT, merit, -np.inf), _LONG_SHOTS)

    def doubt(self, scores: Floats) -> Floats:
        """The chance that a given tag is a mistake, if mistakes pick tags by how common they are.

        So a low score alone is no ground for doubt when the tag is rare or cannot be seen.
        """
        mistaken = _MISTAKE_RATE * self.shares * (1 - scores)
        doubt = mistaken / (mistaken + (1 - _MISTAKE_RATE) * scores)
        return np.where(self.examples >= _FEWEST_TO_DOUBT, doubt, 0)

    def alternative(self, scores: Floats, column: int) -> int | None:
        """The likeliest other value of a single-valued facet, given one item's scores."""
        rivals = self.rivals.get(facet_of(self.tags[column]), np.empty(0, int))
        rivals = rivals[rivals != column]
        return int(rivals[scores[rivals].argmax()]) if len(rivals) else None


def _highest(values: Floats, count: int) -> Bools:
    chosen = np.ones(values.shape, bool)
    if count < values.shape[1]:
        np.put_along_axis(chosen, np.argpartition(-values, count, axis=1)[:, count:], False, axis=1)
    return chosen & (values > -np.inf)
