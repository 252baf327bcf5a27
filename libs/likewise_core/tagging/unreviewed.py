"""Tags that only people gave: an item that nobody reviewed is unknown, and no example against them.

Yet a model that never met the rest of the catalog would spread a few tags over all of it. So an
unreviewed item stays as contrast, unless it looks like the items that were given a tag.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from likewise_core.arrays import Bools, Features, Floats, Ints, no_progress
from likewise_core.encoders import Encoders
from likewise_core.tagging.blends import Blend
from likewise_core.tagging.distance import take
from likewise_core.tagging.experts import batches, fit_experts, has_input
from likewise_core.tagging.labels import Annotations, Group

# How far a tag's examples must score above its share of the reviewed items.
_LEAST_LIFT = 0.15
_ALIKE = 0.65


def without_unknowns(
    encoders: Encoders, features: Features, annotations: Annotations, rejected: Bools
) -> Annotations:
    """Parts the tags that can be told from other reviewed items, such as `hat`, from the rest.

    Those lose their unreviewed look-alikes. An item with only one of the rest, such as `sale`,
    counts as unreviewed for them.
    """
    groups: list[Group] = []
    for group in annotations.groups:
        parts = _parts(encoders, features, annotations, group, rejected) if group.taught else ()
        groups += parts or [group]
    return replace(annotations, groups=tuple(groups))


def uncontested(annotations: Annotations, rejected: Bools) -> Bools:
    """The tags that every reviewed item has, so that nothing shows where they end."""
    found = np.zeros(len(annotations.tags), bool)
    for group in annotations.groups:
        if group.taught:
            truth = annotations.truth(group) > 0
            reviewed = (truth | rejected[group.rows][:, group.columns]).any(axis=1)
            found[group.columns] = truth[reviewed].all(axis=0)
    return found


def withheld(blends: Sequence[Blend], annotations: Annotations, tags: Bools) -> tuple[Blend, ...]:
    """Makes these tags automatic only where an item states them.

    The unreviewed items that score highest may be just those that a person passed over.
    """
    guarded = []
    for blend, group in zip(blends, annotations.groups, strict=True):
        curves = blend.curves.copy()
        curves[tags[group.columns], 0] = 0
        guarded.append(replace(blend, curves=curves))
    return tuple(guarded)


def _parts(
    encoders: Encoders, features: Features, annotations: Annotations, group: Group, rejected: Bools
) -> Sequence[Group]:
    truth, rejected = annotations.truth(group) > 0, rejected[:, group.columns]
    reviewed = np.flatnonzero((truth | rejected).any(axis=1))
    raw = _scores(encoders, features, annotations, group, reviewed)
    usual = np.array([np.median(scores[has]) for scores, has in zip(raw.T, truth.T, strict=True)])
    told = usual - truth[reviewed].mean(axis=0) >= _LEAST_LIFT
    unknown = ((raw >= _ALIKE * usual) & ~rejected)[:, told].any(axis=1)
    rows = np.flatnonzero(truth[:, told].any(axis=1) | ~unknown)
    if len(rows) == len(truth):
        return ()
    parts = [Group(group.columns[told], rows, np.arange(len(rows)), single=False, taught=True)]
    return parts if told.all() else [*parts, replace(group, columns=group.columns[~told])]


def _scores(
    encoders: Encoders, features: Features, annotations: Annotations, group: Group, reviewed: Ints
) -> Floats:
    """[item, tag] raw scores of all items, by a kernel that knows only the reviewed ones."""
    count = len(group.rows)
    total, voices = np.zeros((count, len(group.columns))), np.zeros((count, 1))
    if len(reviewed) == count:
        return total
    known = replace(annotations, groups=(group,)).among(reviewed)
    rng, own = np.random.default_rng(0), np.full(count, -1)
    own[reviewed] = np.arange(len(reviewed))
    for expert in fit_experts(
        "default", encoders, take(features, reviewed), known, rng, no_progress
    ):
        has = has_input(encoders, expert.reads, features)[:, None]
        voices += has
        for rows in batches(count):
            embedded = expert.scorer.embed(take(features, rows))
            total[rows] += has[rows] * expert.raw_scores(embedded, own[rows], own[rows])[0]
    return total / np.maximum(voices, 1)
