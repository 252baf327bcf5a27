"""A tree's placer: fitting it in a build, filing rows by it, and keeping it for new items."""

import uuid
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import safetensors.numpy

from likewise.v1.embedding_pb2 import Query
from likewise_core.arrays import Bools, Features, Floats, Ints, Progress
from likewise_core.encoders import Encoders
from likewise_core.hierarchy.outline import Outline
from likewise_core.sorting.labels import NOWHERE, Labels
from likewise_hierarchy.places import PREDICTED
from likewise_hierarchy.sorting.judgments import Judgments
from likewise_hierarchy.tree_rows import NONE, TreeRows
from likewise_hierarchy.trees import Lens
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.features import FeatureRows

if TYPE_CHECKING:
    from likewise_core.sorting.placer import Placer

_DOUBTFUL = 0.5
_BATCH = 8192


class _Verdicts(NamedTuple):
    """`Guesses`, with only the likeliest option."""

    leaves: Ints
    confidences: Floats
    options: Ints


def folder_of(context: Context, lens: Lens) -> str:
    return f"{context.blob_prefix(lens.catalog)}/placers.{lens.lens}"


def new_key(context: Context, lens: Lens) -> str:
    return f"{folder_of(context, lens)}/{uuid.uuid4().hex}.safetensors"


def name_features(
    context: Context, catalog: str, encoders: Encoders, outline: Outline
) -> Features | None:
    """Those of the settled leaves' names, if the catalog reads words."""
    leaves = outline.settled_leaves()
    if not leaves or not any(encoder.reads == "words" for encoder in encoders):
        return None
    # A leaf that a build has just made has no name yet, and stands for its parent.
    paths = (filter(None, reversed(outline.names(leaf))) for leaf in leaves)
    return context.embed(catalog, encoders, (Query(title=next(path)) for path in paths))


def file_rows(
    context: Context, run: Run, outline: Outline, rows: TreeRows, key: str, only_new: bool
) -> bool:
    """Fits a placer, stores it under `key`, and moves the predicted rows to where it says.

    Rows that must leave their leaf and fit no settled one are left with none. Says whether any
    row had features to fit on.
    """
    leaves = np.array(outline.settled_leaves())
    features = context.features(run.catalog)
    row_of = {item: row for row, item in enumerate(rows.ids)}
    features = features.subset([n for n, item in enumerate(features.ids) if item in row_of])
    at = np.array([row_of[item] for item in features.ids], np.int64)
    if not len(at):
        return False
    was = rows.leaves[at]
    is_settled = np.isin(was, leaves)
    numbers = np.where(is_settled, np.searchsorted(leaves, was), NOWHERE)
    is_labelled = (rows.standings[at] != PREDICTED) & is_settled
    with context.read() as sql:
        judgments = Judgments.read(sql, Lens(run.catalog, run.lens))
    labels = judgments.labels(features.ids, np.where(is_labelled, was, 0).tolist(), leaves.tolist())
    names = name_features(context, run.catalog, features.encoders, outline)
    found = run.compute("Filing products", _fit, features, labels, leaves, names, key)

    is_doubted = is_labelled & (found.confidences < _DOUBTFUL) & (found.options != numbers)
    likelier = np.where(is_doubted, leaves[found.options], NONE)
    rows.other_leaves[at[is_labelled]] = likelier[is_labelled]
    rows.confidences[at[is_labelled]] = found.confidences[is_labelled]

    is_refused = np.zeros(len(at), bool)
    refusers, refused = labels.refusals.T
    is_refused[refusers[numbers[refusers] == refused]] = True
    # The other members of a group that a person settled were part of what that person saw.
    is_own = is_refused | ~np.isnan(rows.confidences[at])
    is_free = ~is_settled | is_own | np.isin(numbers, labels.leaves[is_labelled])
    is_free &= (rows.standings[at] == PREDICTED) & ~np.isin(was, list(outline.frozen()))
    if only_new:
        is_free &= was == NONE
    fits = found.leaves != NOWHERE
    moving: Bools = is_free & (fits | (is_settled & is_own))
    now = np.where(fits, leaves[found.leaves], NONE)
    left = moving & is_settled & (now != was)
    rows.other_leaves[at[left]] = was[left]
    rows.leaves[at[moving]] = now[moving]
    rows.confidences[at[moving]] = np.where(fits, found.confidences, np.nan)[moving]
    return True


def guess(
    context: Context, catalog: str, key: str, ids: Sequence[str]
) -> dict[str, tuple[int, float]]:
    """The leaf and the confidence of those items that fit one. None do without a `key`."""
    if not key:
        return {}
    placer, leaves = _load(context.blobs.path(key))
    features = context.features(catalog, ids, encoders=placer.space.metric.encoders)
    if not len(features):
        return {}
    found = placer.guess(features.blocks(placer.inputs))
    return {
        item: (int(leaves[leaf]), float(confidence))
        for item, leaf, confidence in zip(features.ids, found.leaves, found.confidence, strict=True)
        if leaf != NOWHERE
    }


def _fit(
    progress: Progress,
    features: FeatureRows,
    labels: Labels,
    leaves: Ints,
    names: Features | None,
    key: str,
) -> _Verdicts:
    from likewise_core.sorting.placer import Guesses, fit_placer
    from likewise_core.sorting.pool import Pool, pool_inputs, pool_rows

    def labels_of(rows: Ints) -> Labels:
        kept = labels.refusals[np.isin(labels.refusals[:, 0], rows)]
        renumbered = np.column_stack([np.searchsorted(rows, kept[:, 0]), kept[:, 1]])
        return Labels(labels.leaves[rows], labels.trust[rows], renumbered)

    inputs = pool_inputs(features.encoders)
    pooled = pool_rows(labels.leaves, np.random.default_rng(0))
    pool = Pool.of(features.subset(pooled).blocks(inputs), features.encoders)
    placer, first = fit_placer(pool, labels_of(pooled), len(leaves), names)
    arrays = {"leaves": leaves, "placer": np.frombuffer(placer.dump(), np.uint8)}
    features.blobs.put(key, safetensors.numpy.save(arrays))
    rest, parts = np.setdiff1d(np.arange(len(features)), pooled), [first]
    for start in range(0, len(rest), _BATCH):
        progress(start, len(rest))
        rows = rest[start : start + _BATCH]
        parts.append(placer.guess(features.subset(rows).blocks(inputs), labels_of(rows)))
    found, order = Guesses.joined(parts), np.argsort(np.concatenate([pooled, rest]))
    return _Verdicts(found.leaves[order], found.confidence[order], found.options[order, 0])


@lru_cache(4)
def _load(path: Path) -> tuple["Placer", Ints]:
    from likewise_core.sorting.placer import Placer

    arrays = safetensors.numpy.load_file(path)
    return Placer.load(arrays["placer"].tobytes()), arrays["leaves"]
