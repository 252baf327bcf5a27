"""A bounded sample of a lens's items in memory, and the placer that its questions come from.

A small catalog's placer is fitted while the person waits. Any other's is fitted on `Compute`, and
questions come from the fit before until it is there.
"""

import logging
import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import sqlalchemy as sa
from cachetools import LRUCache

from likewise_core.arrays import Features, Progress, no_progress
from likewise_core.encoders import Encoders
from likewise_core.sorting.labels import NOWHERE, Labels
from likewise_core.sorting.placer import Guesses, Placer, fit_placer
from likewise_core.sorting.pool import Pool, labelled_sample, pool_inputs
from likewise_hierarchy import examples
from likewise_hierarchy.placers import DOUBTFUL, Guess, leaf_names, name_features
from likewise_hierarchy.places import PREDICTED
from likewise_hierarchy.sorting.judgments import Judgments
from likewise_hierarchy.tables import LOTS, placements
from likewise_hierarchy.tree_rows import NONE, TreeRows
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View, Views
from likewise_runtime.compute.processes import Task
from likewise_runtime.storage.features import FeatureRows

log = logging.getLogger(__name__)

_FITTED_IN_PLACE = 1500
"""Items and leaves together."""
_SUSPECTS = 500
_KEPT_S = 120
_GROWTH = 0.05

c = placements.c

Runner = Callable[[Task[Any]], Any]


@dataclass(frozen=True)
class Sample:
    ids: list[str]
    pool: Pool
    encoders: Encoders
    item_count: int
    """The draft's, when the sample was drawn."""
    made: float = field(default_factory=time.monotonic)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {item: row for row, item in enumerate(self.ids)}

    def serves(self, item_count: int) -> bool:
        slack = _GROWTH * self.item_count if len(self.ids) < self.item_count / 2 else 0
        young = time.monotonic() - self.made < _KEPT_S
        return young and abs(item_count - self.item_count) <= slack


@dataclass(frozen=True)
class Fit:
    sample: Sample
    leaves: list[int]
    """The settled leaves, in the placer's order."""
    names: list[str]
    labels: Labels
    placer: Placer
    guesses: Guesses
    absent: list[int]
    """The sample's rows whose items have left the draft."""
    state: tuple[object, ...]
    """Of the draft and the judgments that it was made from."""
    judged_until: float

    def is_current(self, view: View, judgments: Judgments) -> bool:
        return self.state == _state(view, judgments) and self.sample.serves(view.tree.item_count)


@dataclass
class _Fits:
    latest: Fit | None = None
    coming: Future[None] | None = None


class Samples:
    """Call it for one lens from one thread at a time."""

    def __init__(self, views: Views) -> None:
        self._views, self._context = views, views.context
        self._kept: LRUCache[Lens, _Fits] = LRUCache(4)
        self._lock = threading.Lock()

    def fit(
        self,
        sql: sa.Connection,
        lens: Lens,
        view: View,
        judgments: Judgments,
        will_do: Callable[[Fit], bool],
    ) -> Fit | None:
        """With every answer so far, or else one that `will_do`. None while no item has features."""
        with self._lock:
            fits = self._kept.setdefault(lens, _Fits())
        if view.tree.item_count + len(view.settled) <= _FITTED_IN_PLACE:
            fits.latest = self._refitted(sql, lens, view, judgments, fits.latest, _in_place)
            return fits.latest
        # A fit that is under way may have begun before the latest answers.
        for _ in range(2):
            if (latest := fits.latest) and latest.is_current(view, judgments):
                break
            if not fits.coming or fits.coming.done():
                fits.coming = Future()
                threading.Thread(target=self._refit, args=(lens, fits), daemon=True).start()
            if latest and will_do(latest):
                break
            fits.coming.result()
        return fits.latest

    def predict(self, lens: Lens, fit: Fit, ids: Sequence[str]) -> dict[str, Guess]:
        """For those of any items that have features."""
        found = {i: (fit.guesses, fit.sample.row_of[i]) for i in ids if i in fit.sample.row_of}
        if others := set(ids) - found.keys():
            rows = self._context.features(lens.catalog, others, encoders=fit.sample.encoders)
            if len(rows):
                outside = fit.placer.guess(rows.blocks(fit.placer.inputs))
                found |= {item: (outside, at) for at, item in enumerate(rows.ids)}
        return {
            item: Guess(
                None if guesses.leaves[at] == NOWHERE else fit.leaves[guesses.leaves[at]],
                float(guesses.confidence[at]),
                [fit.leaves[number] for number in guesses.options[at]],
            )
            for item, (guesses, at) in found.items()
        }

    def _refit(self, lens: Lens, fits: _Fits) -> None:
        coming, compute = fits.coming, self._context.compute
        assert coming
        aside = partial(compute.run, progress=no_progress, check=lambda: None)
        try:
            with self._views.reading(lens) as (sql, view):
                judgments = Judgments.read(sql, lens)
                fits.latest = self._refitted(sql, lens, view, judgments, fits.latest, aside)
        except Exception as error:
            log.warning("the questions' placer of %s was not fitted: %s", lens.catalog, error)
            # The next person waits for a fit, and so gets the error if it stays.
            fits.latest = None
            coming.set_exception(error)
        else:
            coming.set_result(None)

    def _refitted(
        self,
        sql: sa.Connection,
        lens: Lens,
        view: View,
        judgments: Judgments,
        earlier: Fit | None,
        run: Runner,
    ) -> Fit | None:
        sample = earlier.sample if earlier and earlier.sample.serves(view.tree.item_count) else None
        rows = TreeRows.of_few(sql, view.tree, sample.ids if sample else [])
        if not sample or np.mean(rows.leaves == NONE) > 0.5:
            if not (sample := self._draw(sql, lens, view, judgments, run)):
                return None
            rows = TreeRows.of_few(sql, view.tree, sample.ids)
        leaves, names = view.outline.settled_leaves(), leaf_names(view.outline)
        labelled = np.where(rows.standings == PREDICTED, 0, rows.leaves)
        labels = judgments.labels(sample.ids, labelled.tolist(), leaves)
        if earlier and earlier.sample is sample and earlier.names == names:
            same = map(np.array_equal, vars(labels).values(), vars(earlier.labels).values())
            known = (earlier.placer, earlier.guesses) if all(same) else None
        else:
            known = None
        if known is None:
            named = name_features(self._context, lens.catalog, sample.encoders, names)
            known = run(Task(_fit, (sample.pool, labels, len(leaves), named), {}))
        placer, guesses = known
        if sum(view.labelled_sizes.values()) > 2 * np.count_nonzero(labelled):
            guesses = _seconded(guesses, rows, leaves)
        absent = np.flatnonzero(rows.leaves == NONE).tolist()
        until = judgments.rows[-1].created if judgments.rows else 0
        state = _state(view, judgments)
        return Fit(sample, leaves, names, labels, placer, guesses, absent, state, until)

    def _draw(
        self, sql: sa.Connection, lens: Lens, view: View, judgments: Judgments, run: Runner
    ) -> Sample | None:
        """Of each leaf and of the unlabelled, with the labels that look most wrong."""
        count, shift = labelled_sample(len(view.settled), quick=True), random.randrange(LOTS)
        rows = TreeRows.where(sql, view.tree, examples.candidates(view, count, shift))
        ids = {rows.ids[row] for row in examples.chosen(rows, count, shift).tolist()}
        doubted = (c.standing != PREDICTED) & (c.confidence < DOUBTFUL)
        suspects = sa.select(c.item_id).filter_by(tree=view.tree.id).where(doubted)
        ids.update(sql.scalars(suspects.order_by(c.confidence).limit(_SUSPECTS)))
        found = self._context.features(lens.catalog, ids | judgments.latest_refused())
        if not len(found):
            return None
        pool = run(Task(_pool, (found,), {}))
        return Sample(list(found.ids), pool, found.encoders, view.tree.item_count)


def _state(view: View, judgments: Judgments) -> tuple[object, ...]:
    return view.tree.id, view.tree.version, view.tree.settlement, len(judgments.rows)


def _seconded(guesses: Guesses, rows: TreeRows, leaves: Sequence[int]) -> Guesses:
    """Lifts the doubts that the draft's placer, which has read more examples, does not share."""
    is_same = np.array([*leaves, NONE])[guesses.leaves] == rows.leaves
    surer = np.fmax(guesses.confidence, rows.confidences)
    return replace(guesses, confidence=np.where(is_same, surer, guesses.confidence))


def _in_place(task: Task[Any]) -> Any:
    return task(no_progress)


def _pool(_progress: Progress, found: FeatureRows) -> Pool:
    pool = Pool.of(found.blocks(pool_inputs(found.encoders)), found.encoders)
    _ = pool.neighbours  # They are kept with it, so nobody waits for them later.
    return pool


def _fit(
    _progress: Progress, pool: Pool, labels: Labels, leaf_count: int, names: Features | None
) -> tuple[Placer, Guesses]:
    return fit_placer(pool, labels, leaf_count, names)
