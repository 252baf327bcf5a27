"""Fits a placer on a sample of a tree's rows, and files rows by it. It computes in a child."""

from typing import NamedTuple

import numpy as np

from likewise_core.arrays import Bools, Features, Floats, Ints, Progress
from likewise_core.encoders import Encoders
from likewise_core.hierarchy.outline import Outline
from likewise_core.sorting.labels import NOWHERE, Labels
from likewise_core.sorting.placer import Guesses, disturbed_leaves, fit_placer
from likewise_core.sorting.pool import Pool, labelled_sample, pool_inputs
from likewise_hierarchy import examples, placers
from likewise_hierarchy.places import PREDICTED
from likewise_hierarchy.sorting.judgments import Judgments
from likewise_hierarchy.tree_rows import NONE, TreeRows
from likewise_hierarchy.trees import Lens
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.features import FeatureRows

ROWS_AT_ONCE = 50_000
_BATCH = 4096


class _Verdicts(NamedTuple):
    """`Guesses`, with only the likeliest option."""

    leaves: Ints
    confidences: Floats
    options: Ints


class Filer:
    """Rows that must leave their leaf and fit no settled one are left with none."""

    def __init__(
        self, context: Context, run: Run, outline: Outline, *, only_new: bool = False
    ) -> None:
        self._context, self._run, self._outline, self._only_new = context, run, outline, only_new
        self._leaves = np.array(outline.settled_leaves(), np.int64)
        self._encoders: Encoders = ()
        self._exemplified = np.empty(0, np.int64)
        lens = Lens(run.catalog, run.lens)
        with context.read() as sql:
            self._judgments = Judgments.read(sql, lens)
        self.key = placers.new_key(context, lens)
        self.labelled_count = labelled_sample(len(self._leaves))
        self.refused = self._judgments.latest_refused()
        self.disturbed: set[int] | None = None
        """The leaves near which the earlier placer was another. None if there is no telling."""

    def fit(self, rows: TreeRows, earlier_key: str = "") -> Ints:
        """Stores a placer under `key`, and files the rows that it read. Gives those: maybe none."""
        context, catalog = self._context, self._run.catalog
        pooled = examples.chosen(rows, self.labelled_count, first=self.refused)
        features, at = self._located(rows, pooled)
        if not len(at):
            return at
        self._encoders, labels = features.encoders, self._labels(rows, at)
        self._exemplified = np.unique(labels.leaves[labels.leaves != NOWHERE])
        names = placers.leaf_names(self._outline)
        named = placers.name_features(context, catalog, features.encoders, names)
        found, self.disturbed = self._run.compute(
            "Learning the menu", _fit, features, labels, self._leaves, named, self.key, earlier_key
        )
        self._apply(rows, at, labels, found)
        return at

    def file(self, rows: TreeRows, which: Ints, done: int, total: int) -> None:
        """Files other rows than those that were fitted on."""
        for start in range(0, len(which), ROWS_AT_ONCE):
            features, at = self._located(rows, which[start : start + ROWS_AT_ONCE])
            if len(at):
                labels, progress = self._labels(rows, at), (done + start, total)
                found = self._run.compute(
                    "Filing products", _guess, features, labels, self.key, *progress
                )
                self._apply(rows, at, labels, found)

    def _located(self, rows: TreeRows, which: Ints) -> tuple[FeatureRows, Ints]:
        """Those of the rows that have features, in their order."""
        ids = [rows.ids[row] for row in which.tolist()]
        found = self._context.features(self._run.catalog, ids, encoders=self._encoders)
        places = np.array([found.row_of.get(item, -1) for item in ids], np.int64)
        return found.subset(places[places >= 0]), which[places >= 0]

    def _labels(self, rows: TreeRows, at: Ints) -> Labels:
        labelled = np.where(rows.standings[at] == PREDICTED, 0, rows.leaves[at])
        ids = [rows.ids[row] for row in at.tolist()]
        return self._judgments.labels(ids, labelled.tolist(), self._leaves.tolist())

    def _apply(self, rows: TreeRows, at: Ints, labels: Labels, found: _Verdicts) -> None:
        leaves, was = self._leaves, rows.leaves[at]
        is_settled, is_labelled = np.isin(was, leaves), labels.leaves != NOWHERE
        numbers = np.where(is_settled, np.searchsorted(leaves, was), NOWHERE)
        is_doubted = (found.confidences < placers.DOUBTFUL) & (found.options != numbers)
        likelier = np.where(is_doubted, leaves[found.options], NONE)
        rows.other_leaves[at[is_labelled]] = likelier[is_labelled]
        rows.confidences[at[is_labelled]] = found.confidences[is_labelled]

        is_refused = np.zeros(len(at), bool)
        refusers, refused = labels.refusals.T
        is_refused[refusers[numbers[refusers] == refused]] = True
        # The other members of a group that a person settled were part of what that person saw.
        is_own = is_refused | ~np.isnan(rows.confidences[at])
        is_free = ~is_settled | is_own | np.isin(numbers, self._exemplified)
        is_free &= (rows.standings[at] == PREDICTED) & ~np.isin(was, list(self._outline.frozen()))
        if self._only_new:
            is_free &= was == NONE
        fits = found.leaves != NOWHERE
        moving: Bools = is_free & (fits | (is_settled & is_own))
        now = np.where(fits, leaves[found.leaves], NONE)
        left = moving & is_settled & (now != was)
        rows.other_leaves[at[left]] = was[left]
        rows.leaves[at[moving]] = now[moving]
        rows.confidences[at[moving]] = np.where(fits, found.confidences, np.nan)[moving]


def _fit(
    _progress: Progress,
    features: FeatureRows,
    labels: Labels,
    leaves: Ints,
    names: Features | None,
    key: str,
    earlier_key: str,
) -> tuple[_Verdicts, set[int] | None]:
    pool = Pool.of(features.blocks(pool_inputs(features.encoders)), features.encoders)
    placer, found = fit_placer(pool, labels, len(leaves), names)
    del pool
    placers.store(features.blobs, key, placer, leaves)
    disturbed = None
    if earlier_key:
        earlier, earlier_leaves = placers.load(features.blobs, earlier_key)
        if earlier.encoders == placer.encoders:
            before, after = disturbed_leaves(earlier, placer)
            disturbed = {*earlier_leaves[before].tolist(), *leaves[after].tolist()}
    return _Verdicts(found.leaves, found.confidence, found.options[:, 0]), disturbed


def _guess(
    progress: Progress, features: FeatureRows, labels: Labels, key: str, done: int, total: int
) -> _Verdicts:
    placer, order, parts = placers.load(features.blobs, key)[0], features.storage_order(), []
    for start in range(0, len(order), _BATCH):
        progress(done + start, total)
        rows = order[start : start + _BATCH]
        blocks = features.subset(rows).blocks(placer.inputs)
        parts.append(placer.guess(blocks, labels.subset(rows)))
    found, back = Guesses.joined(parts), np.argsort(order)
    return _Verdicts(found.leaves[back], found.confidence[back], found.options[back, 0])
