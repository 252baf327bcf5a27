"""What is known of items' tags, arranged for learning.

A missing tag is not a "no". Tags are learned in groups, and an item teaches a group only if it
says something about it: one without any `colour:` tag is no example of "not red".
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from likewise_core.arrays import Floats, Ints
from likewise_core.tagging.terms import CATEGORY, ItemTags, facet_of

MAX_TAGS = 2000
_MAX_FACET_GROUPS = 8
_SINGLE_SHARE = 0.95
# Facet names hold no colon, so these cannot clash with one.
_GENERAL, _TAUGHT = ":general", ":taught"


@dataclass(frozen=True)
class Group:
    """Tags that are learned together: `columns` of the label matrix, from these `rows`."""

    columns: Ints
    rows: Ints
    typical: Ints
    """Places in `rows` of a fair sample, on which scores are calibrated."""
    single: bool
    taught: bool = False
    """Only people gave its tags. It matters only while fitting."""


@dataclass(frozen=True)
class Annotations:
    tags: tuple[str, ...]
    matrix: sparse.csr_array
    groups: tuple[Group, ...]
    single_facets: tuple[str, ...]
    totals: Floats | None = None
    """The counts among all tagged items, if these are a sample."""

    @property
    def examples(self) -> Floats:
        """How many items teach each tag."""
        return self.counts if self.totals is None else self.totals

    @cached_property
    def counts(self) -> Floats:
        """How many items have each tag."""
        return np.asarray(self.matrix.sum(axis=0), np.float32)

    def truth(self, group: Group) -> Floats:
        block: Floats = self.matrix[group.rows][:, group.columns].toarray()
        return block

    def teachers(self, group: Group, carried: sparse.csr_array, given: sparse.csr_array) -> Ints:
        """Which of some other items would be among the group's rows."""
        if len(group.rows) == self.matrix.shape[0] and not group.single:
            return np.arange(carried.shape[0])
        if not given[:, group.columns].sum():
            return np.flatnonzero(carried[:, group.columns].sum(axis=1))
        facets = np.array([facet_of(tag) for tag in self.tags])
        own = set(facets[group.columns])
        about = (
            group.columns if len(own) == 1 and "" not in own else np.flatnonzero(facets != CATEGORY)
        )
        return np.flatnonzero((carried if group.single else given)[:, about].sum(axis=1))

    def among(self, rows: Ints) -> "Annotations":
        """The same tags and groups, of these items only. `rows` ascend."""
        groups = []
        for group in self.groups:
            kept = np.isin(group.rows, rows)
            typical = np.cumsum(kept)[group.typical[kept[group.typical]]] - 1
            places = np.searchsorted(rows, group.rows[kept])
            groups.append(Group(group.columns, places, typical, group.single))
        return Annotations(self.tags, self.matrix[rows], tuple(groups), self.single_facets)


def label_matrix(tag_sets: Sequence[frozenset[str]], tags: Sequence[str]) -> sparse.csr_array:
    """[item, tag] ones, leaving out tags that are not listed."""
    column = {tag: place for place, tag in enumerate(tags)}
    rows = [sorted(column[tag] for tag in carried if tag in column) for carried in tag_sets]
    starts = np.cumsum([0, *map(len, rows)])
    columns = np.array([place for row in rows for place in row], np.int64)
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, columns, starts), shape=(len(rows), len(tags)))


def annotate(items: Sequence[ItemTags]) -> Annotations:
    """The commonest `MAX_TAGS` tags, in groups: one for each main facet, and one for the rest."""
    counts = Counter(tag for item in items for tag in item.carried)
    tags = tuple(sorted(sorted(counts, key=lambda tag: (-counts[tag], tag))[:MAX_TAGS]))
    matrix = label_matrix([item.carried for item in items], tags)
    given = label_matrix([item.given - item.rejected for item in items], tags)
    facets = np.array([facet_of(tag) for tag in tags], dtype=object)
    was_given = given.sum(axis=0) > 0
    values = {f: given[:, facets == f].sum(axis=1) for f in sorted(set(facets[was_given]) - {""})}
    made = {f: matrix[:, facets == f].sum(axis=1) for f in set(facets) - {"", *values}}
    single = tuple(
        facet
        for facet, per_item in sorted((values | made).items())
        if (facets == facet).sum() > 1 and np.mean(per_item[per_item > 0] == 1) >= _SINGLE_SHARE
    )
    main = sorted(values, key=lambda f: (f != CATEGORY, -np.count_nonzero(values[f])))
    names = np.where(
        was_given | np.isin(facets, [f for f in single if f in values]), _GENERAL, _TAUGHT
    ).astype(object)
    for facet in main[:_MAX_FACET_GROUPS]:
        names[(facets == facet) & (names == _GENERAL)] = facet

    weights = np.array([item.weight for item in items])
    groups = []
    for name in sorted(set(names)):
        columns = np.flatnonzero(names == name)
        # An accepted value settles a single-valued facet; an accepted word says nothing else.
        told = matrix if name in single else given
        about = np.flatnonzero(facets != CATEGORY) if name == _GENERAL else columns
        rows = np.flatnonzero(told[:, about].sum(axis=1))
        if name == _TAUGHT or _lacks_contrast(matrix[rows][:, columns], weights, rows):
            rows = typical = np.arange(len(items))
        else:
            typical = np.flatnonzero(weights[rows] > 0)
            typical = typical if len(typical) >= min(50, len(rows)) else np.arange(len(rows))
        groups.append(Group(columns, rows, typical, name in single, name == _TAUGHT))
    return Annotations(tags, matrix, tuple(groups), single)


def _lacks_contrast(truth: sparse.csr_array, weights: Floats, rows: Ints) -> bool:
    """A badge such as `sale` is on all the few items that say anything: the silent ones lack it."""
    one_sided = truth.sum(axis=0).max() > 0.9 * len(rows)
    few = weights[rows].sum() < 0.5 * weights.sum()
    return bool(truth.shape[1] == 1 or (one_sided and few))
