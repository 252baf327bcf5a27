"""All of a large catalog's tagged items, held compactly, with their features left on disk."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from likewise_core.arrays import Features, Ints
from likewise_core.tagging.references import draw
from likewise_core.tagging.terms import ItemTags

_PLENTY = 1000
_GIVEN, _ACCEPTED = 2, 1


@dataclass(frozen=True)
class Labels:
    ids: list[str]
    tags: tuple[str, ...]
    states: sparse.csr_array

    @classmethod
    def of(cls, items: Callable[[], Iterable[tuple[str, ItemTags]]]) -> "Labels":
        """Two passes. Items are thinned only where each of their tags has plenty of examples."""
        counts = Counter(tag for _, tags in items() for tag in tags.carried)
        column_of = {tag: column for column, tag in enumerate(counts)}
        ids, starts, columns, states = [], array("q", [0]), array("i"), array("b")
        for item_id, tags in items():
            carried = tags.carried & column_of.keys()
            if carried and draw(item_id) * min(map(counts.__getitem__, carried)) < _PLENTY << 63:
                ids.append(item_id)
                columns.extend(column_of[tag] for tag in carried)
                states.extend(_GIVEN if tag in tags.given else _ACCEPTED for tag in carried)
                starts.append(len(columns))
        matrix = sparse.csr_array((states, columns, starts), shape=(len(ids), len(counts)))
        return cls(ids, tuple(counts), matrix)

    def of_items(self, ids: Sequence[str]) -> "Labels":
        row_of = {item_id: row for row, item_id in enumerate(self.ids)}
        return Labels(list(ids), self.tags, self.states[np.array([row_of[i] for i in ids], int)])

    def matrices(self, tags: Sequence[str]) -> tuple[sparse.csr_array, sparse.csr_array]:
        """[item, tag] ones: what is carried, and what of it was given."""
        column_of = {tag: column for column, tag in enumerate(self.tags)}
        padded = sparse.hstack([self.states, sparse.csr_array((len(self.ids), 1))], format="csr")
        states = padded[:, [column_of.get(tag, len(self.tags)) for tag in tags]]
        return (states > 0).astype(np.float32), (states == _GIVEN).astype(np.float32)


@dataclass(frozen=True)
class Population:
    labels: Labels
    read: Callable[[Ints, Sequence[str]], Features]
    """Gives the named blocks of these rows."""
