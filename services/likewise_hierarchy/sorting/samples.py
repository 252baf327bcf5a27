"""A bounded sample of a lens's items in memory, and the placer that its questions come from."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.encoders import Encoders
from likewise_core.sorting.labels import NOWHERE, Labels
from likewise_core.sorting.placer import Guesses, Placer, fit_placer
from likewise_core.sorting.pool import Pool, pool_inputs, pool_rows, ranks_within
from likewise_hierarchy.placers import name_features
from likewise_hierarchy.places import PREDICTED, placements_of
from likewise_hierarchy.sorting.judgments import Judgments
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View
from likewise_runtime.context import Context

# A fit answers a waiting person, so it takes fewer examples than the one that files the catalog.
_LABELLED, _LABELLED_PER_LEAF = 3000, 2
_SUSPECTS = 500
_KEPT_S = 120
_GROWTH = 0.05


@dataclass
class Sample:
    ids: list[str]
    pool: Pool
    encoders: Encoders
    item_count: int
    """The draft's, when the sample was drawn."""
    made: float = field(default_factory=time.monotonic)
    named: tuple[list[str], Features | None] | None = None
    fitted: tuple[object, Placer, Guesses] | None = None

    def serves(self, item_count: int) -> bool:
        slack = _GROWTH * self.item_count if len(self.ids) < self.item_count / 2 else 0
        young = time.monotonic() - self.made < _KEPT_S
        return young and abs(item_count - self.item_count) <= slack


@dataclass(frozen=True)
class Fit:
    sample: Sample
    leaves: list[int]
    """The settled leaves, in the placer's order."""
    labels: Labels
    placer: Placer
    guesses: Guesses
    absent: list[int]
    """The sample's rows whose items have left the draft."""


class Prediction(NamedTuple):
    leaf: int | None
    confidence: float
    options: list[int]
    """The likeliest settled leaves."""


class Samples:
    """Call it for one lens from one thread at a time."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._kept: LRUCache[Lens, Sample] = LRUCache(4)
        self._lock = threading.Lock()

    def fit(self, sql: sa.Connection, lens: Lens, view: View, judgments: Judgments) -> Fit | None:
        """With every answer so far. None while no item has features."""
        with self._lock:
            sample = self._kept.get(lens)
        rows = placements_of(sql, view.tree, sample.ids) if sample else {}
        if not sample or not sample.serves(view.tree.item_count) or len(rows) < len(sample.ids) / 2:
            if not (sample := self._draw(sql, lens, view)):
                return None
            with self._lock:
                self._kept[lens] = sample
            rows = placements_of(sql, view.tree, sample.ids)
        leaves = view.outline.settled_leaves()
        labelled = {item: row.leaf for item, row in rows.items() if row.standing != PREDICTED}
        labels = judgments.labels(sample.ids, [labelled.get(i, 0) for i in sample.ids], leaves)
        names = [view.outline.nodes[leaf].name for leaf in leaves]
        key = names, labels.leaves.tobytes(), labels.trust.tobytes(), labels.refusals.tobytes()
        if not sample.fitted or sample.fitted[0] != key:
            if not sample.named or sample.named[0] != names:
                features = name_features(self._context, lens.catalog, sample.encoders, view.outline)
                sample.named = names, features
            sample.fitted = key, *fit_placer(sample.pool, labels, len(leaves), sample.named[1])
        absent = [at for at, item in enumerate(sample.ids) if item not in rows]
        return Fit(sample, leaves, labels, *sample.fitted[1:], absent)

    def predict(self, lens: Lens, fit: Fit, ids: Sequence[str]) -> dict[str, Prediction]:
        """For those of any items that have features."""
        wanted = set(ids)
        found = {i: (fit.guesses, at) for at, i in enumerate(fit.sample.ids) if i in wanted}
        if others := wanted - found.keys():
            rows = self._context.features(lens.catalog, others, encoders=fit.sample.encoders)
            if len(rows):
                outside = fit.placer.guess(rows.blocks(fit.placer.inputs))
                found |= {item: (outside, at) for at, item in enumerate(rows.ids)}
        return {
            item: Prediction(
                None if guesses.leaves[at] == NOWHERE else fit.leaves[guesses.leaves[at]],
                float(guesses.confidence[at]),
                [fit.leaves[number] for number in guesses.options[at]],
            )
            for item, (guesses, at) in found.items()
        }

    def _draw(self, sql: sa.Connection, lens: Lens, view: View) -> Sample | None:
        c = placements.c
        label = sa.case((c.standing == PREDICTED, NOWHERE), else_=c.leaf)
        columns = c.item_id, label, sa.func.coalesce(c.confidence, 1)
        if not (rows := sql.execute(sa.select(*columns).where(c.tree == view.tree.id)).all()):
            return None
        ids, leaves, confidence = zip(*rows, strict=True)
        chosen = [ids[at] for at in _choose(np.array(leaves), np.array(confidence))]
        found = self._context.features(lens.catalog, chosen)
        if not len(found):
            return None
        pool = Pool.of(found.blocks(pool_inputs(found.encoders)), found.encoders)
        return Sample(list(found.ids), pool, found.encoders, view.tree.item_count)


def _choose(leaves: Ints, confidence: Floats) -> Ints:
    """A sample of each leaf and of the unlabelled, and the labels that look most wrong."""
    rng = np.random.default_rng()
    rows = rng.permutation(pool_rows(leaves, rng))
    labelled = rows[leaves[rows] != NOWHERE]
    most = max(_LABELLED, _LABELLED_PER_LEAF * len(np.unique(leaves[labelled])))
    labelled = labelled[np.argsort(ranks_within(leaves[labelled]), kind="stable")[:most]]
    suspects = np.flatnonzero((leaves != NOWHERE) & (confidence < 0.5))
    suspects = suspects[np.argsort(confidence[suspects])[:_SUSPECTS]]
    return np.unique(np.concatenate([rows[leaves[rows] == NOWHERE], labelled, suspects]))
