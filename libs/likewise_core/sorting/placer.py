"""The placer: kernel ridge regression from an item's vector to the settled leaves."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from likewise_core.arrays import Bools, Features, Floats, Ints
from likewise_core.encoders import Encoders
from likewise_core.metric.base import BackboneMetric
from likewise_core.sorting.labels import MOST_REFUSALS, NOWHERE, Labels
from likewise_core.sorting.pool import Pool, Space, largest, ranks_within, unit
from likewise_core.sorting.strangers import POOR_SCORE, Strangers
from likewise_core.states import dump_state, load_state

OPTIONS = 5

_GAMMA = 0.8
_RIDGE = 0.1
_SHARPNESS = 11.0
"""Turns scores into logits."""
_NOWHERE_SCORE = 0.3
"""The score that "none of these leaves" has beside theirs."""
_ALL_SCORED, _SHORTLIST = 400, 24
_CONTENDERS = 128
"""The small odds of thousands of unrelated leaves would together outweigh the right one's."""
_LEAST_SCORE = 0.08
_LEAST_SCORE_BY_NAME = 0.25
_NAME_WEIGHT = 2.0
_NAME_BOOST = 2.0
"""An item is about half as near to its kind's name as to another item of its kind."""
_REFUSAL_RIDGE = 0.1
_REFERENCES = 3000
_REFERENCES_PER_LEAF = 3
_MOST_REFERENCES = 6000
"""A fit takes the cube of their number in time. Only more leaves than this make for more."""
_SAME = 0.995
"""The cosine of a reference to itself in an earlier fit, whose centre was a little different."""
_RIVALS = 3
_BATCH = 1024


@dataclass(frozen=True)
class Guesses:
    """A row for each item."""

    leaves: Ints
    """Its label if it has one, and else its predicted leaf, or `NOWHERE` if it fits none."""
    confidence: Floats
    """The chance that this leaf is right. Below a half, a label is probably a mistake."""
    options: Ints
    """Up to five leaves, likeliest first, whatever its label or refusals say."""
    chances: Floats
    """Those leaves' chances."""
    novelty: Floats
    """The chance that it belongs in no settled leaf."""

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True)
class Placer:
    space: Space
    references: Floats
    coefficients: Floats
    """[leaf, reference]."""
    sizes: Ints
    """Each leaf's number of examples."""
    owners: Ints
    """The leaf of each reference that is an example or a name. The rest are refusals."""
    strangers: Strangers

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.space.metric.inputs

    @property
    def encoders(self) -> Encoders:
        return self.space.metric.encoders

    def guess(self, features: Features, labels: Labels | None = None) -> Guesses:
        """For items that it was not fitted to. `fit_placer` gives the guesses for the others."""
        vectors = self.space(features)
        labels = labels or Labels.of(np.full(len(vectors), NOWHERE))
        parts = []
        for start in range(0, max(1, len(vectors)), _BATCH):
            near = _kernel(vectors[start : start + _BATCH], self.references)
            own = labels.part(start, start + _BATCH)
            scores = self.scores(near, own.leaves)
            parts.append(_look(near[:, : len(self.owners)], scores, own, self.sizes))
        return _without(self.strangers, vectors, labels, *_joined(parts))

    def scores(self, near: Floats, labelled: Ints | None = None) -> Floats:
        """[row, leaf], from the rows' kernel with the references.

        In a large menu only a row's label and its nearest references' leaves are scored. The
        others would score about 0, and take most of the time.
        """
        if min(len(self.sizes), len(self.owners)) <= _ALL_SCORED:
            return near @ self.coefficients.T
        reach = np.where(self.sizes[self.owners], 1, _NAME_BOOST).astype(np.float32)
        nearest = np.argpartition(near[:, : len(reach)] * reach, -_SHORTLIST, axis=1)
        shortlists = self.owners[nearest[:, -_SHORTLIST:]]
        if labelled is not None:
            shortlists[:, 0] = np.where(labelled == NOWHERE, shortlists[:, 0], labelled)
        scores = np.zeros((len(near), len(self.sizes)), np.float32)
        for row, shortlist in enumerate(shortlists.tolist()):
            leaves = list(set(shortlist))
            scores[row, leaves] = self.coefficients[leaves] @ near[row]
        return scores

    def dump(self) -> bytes:
        tensors, metadata = self.space.metric.state()
        own = {
            "centre": self.space.centre,
            "references": self.references.astype(np.float16),
            "coefficients": self.coefficients,
            "sizes": self.sizes,
            "owners": self.owners,
            "strangers": self.strangers.vectors.astype(np.float16),
            "well_known": self.strangers.well_known,
        }
        return dump_state((tensors | {f"placer.{n}": v for n, v in own.items()}, metadata))

    @classmethod
    def load(cls, data: bytes) -> Self:
        tensors, metadata = load_state(data)
        names = [name for name in tensors if name.startswith("placer.")]
        own = {name.removeprefix("placer."): tensors.pop(name) for name in names}
        return cls(
            Space(BackboneMetric.from_state((tensors, metadata)), own["centre"]),
            own["references"].astype(np.float32),
            own["coefficients"],
            own["sizes"],
            own["owners"],
            Strangers(own["strangers"].astype(np.float32), own["well_known"]),
        )


def fit_placer(
    pool: Pool, labels: Labels, leaf_count: int, names: Features | None = None
) -> tuple[Placer, Guesses]:
    """The placer, and its guesses for the pool, each made without that row's own label.

    `names` are the features of the leaves' names, a row for each leaf and zeros for none. Each
    counts as one more example, so names alone place items. Where examples are too many, a leaf's
    later rows are averaged into its first.
    """
    rows = np.flatnonzero(labels.leaves != NOWHERE)
    sizes = np.bincount(labels.leaves[rows], minlength=leaf_count)
    reference_of = np.full(len(pool), -1)
    reference_of[rows] = _references(pool.vectors[rows], labels.leaves[rows], sizes)
    count = int(reference_of.max(initial=-1)) + 1
    members = csr_array(
        (np.ones(len(rows), np.float32), (reference_of[rows], rows)), (count, len(pool))
    )
    references, weights = unit(members @ pool.vectors), members @ labels.trust
    leaves = np.zeros(count, np.int64)
    leaves[reference_of[rows]] = labels.leaves[rows]
    if names is not None:
        named = np.flatnonzero(np.any([block.any(axis=1) for block in names.values()], axis=0))
        room = max(_MOST_REFERENCES - count, np.count_nonzero(sizes < _REFERENCES_PER_LEAF))
        named = np.sort(named[np.argsort(sizes[named], kind="stable")[:room]])
        references = np.vstack([references, pool.space(names)[named]])
        weights = np.concatenate([weights, np.full(len(named), _NAME_WEIGHT)])
        leaves = np.concatenate([leaves, named])
    # Rounded as they will be stored, so that a loaded placer is the one that was fitted.
    references = references.astype(np.float16).astype(np.float32)
    inverse = _inverse(_kernel(references, references), _RIDGE / np.maximum(weights, 0.01))
    targets = csr_array(
        (np.ones(len(leaves), np.float32), (leaves, np.arange(len(leaves)))),
        (leaf_count, len(leaves)),
    )
    coefficients = np.ascontiguousarray((targets @ inverse).T)
    refusals = labels.refusals[labels.leaves[labels.refusals[:, 0]] == NOWHERE][-MOST_REFUSALS:]
    refused = pool.vectors[refusals[:, 0]].astype(np.float16).astype(np.float32)
    coefficients = _with_refusals(coefficients, inverse, references, refused, refusals[:, 1])
    references = np.vstack([references, refused])
    nobody = Strangers(references[:0], np.zeros(leaf_count, bool))
    by_leaf = np.ascontiguousarray(coefficients.T)
    placer = Placer(pool.space, references, by_leaf, sizes, leaves, nobody)

    parts = []
    for start in range(0, max(1, len(pool)), _BATCH):
        near = _kernel(pool.vectors[start : start + _BATCH], references)
        own_labels = labels.part(start, start + _BATCH)
        scores = placer.scores(near, own_labels.leaves)
        inside = np.flatnonzero(reference_of[start : start + _BATCH] >= 0)
        own = reference_of[start + inside]
        # Taking a reference out of a ridge fit is a rank-one change.
        pull = np.einsum("ij,ij->i", near[inside, : len(inverse)], inverse[own]) / inverse[own, own]
        scores[inside] -= pull[:, None] * coefficients[own] * (scores[inside] != 0)
        parts.append(_look(near[:, : len(inverse)], scores, own_labels, sizes))
    guesses, is_poor, nearest = _joined(parts)
    free = (labels.leaves == NOWHERE) & bool(leaf_count)
    likeliest = guesses.options[free, :1].ravel()
    strangers = Strangers.among(pool.vectors[free], likeliest, is_poor[free], nearest[free], sizes)
    placer = replace(placer, strangers=strangers)
    return placer, _without(strangers, pool.vectors, labels, guesses, is_poor, nearest)


def _look(
    near: Floats, scores: Floats, labels: Labels, sizes: Ints
) -> tuple[Guesses, Bools, Floats]:
    """Also whether each row's best score is poor, and its cosine to its nearest example."""
    cosines = np.log1p(near.max(axis=1, initial=0) * np.expm1(_GAMMA)) / _GAMMA
    return _guesses(scores, labels, sizes), scores.max(axis=1, initial=0) < POOR_SCORE, cosines


def _joined(parts: list[tuple[Guesses, Bools, Floats]]) -> tuple[Guesses, Bools, Floats]:
    guesses, is_poor, nearest = zip(*parts, strict=True)
    return Guesses.joined(list(guesses)), np.concatenate(is_poor), np.concatenate(nearest)


def _without(
    strangers: Strangers,
    vectors: Floats,
    labels: Labels,
    guesses: Guesses,
    is_poor: Bools,
    nearest: Floats,
) -> Guesses:
    if not len(strangers.vectors):
        return guesses
    is_poor = is_poor & (labels.leaves == NOWHERE) & (guesses.leaves != NOWHERE)
    out = strangers.include(vectors, guesses.leaves, is_poor, nearest)
    leaves = np.where(out, NOWHERE, guesses.leaves)
    return replace(guesses, leaves=leaves, confidence=guesses.confidence * ~out)


def disturbed_leaves(earlier: Placer, later: Placer) -> tuple[Ints, Ints]:
    """The leaves whose items the later placer may guess otherwise, in each placer's numbers.

    Guesses change near the references that came or went, and hardly elsewhere.
    """
    old, new = (np.vstack([each.references, each.strangers.vectors]) for each in (earlier, later))
    kept, best = [], np.full(len(old), -1.0)
    for part in _batches(new):
        cosines = part @ old.T
        kept.append(cosines.max(axis=1, initial=-1) >= _SAME)
        best = np.maximum(best, cosines.max(axis=0, initial=-1))
    changed = np.vstack([new[~np.concatenate(kept)], old[best < _SAME]])

    def near(placer: Placer) -> Ints:
        count = min(_RIVALS, len(placer.sizes))
        kernels = (_kernel(part, placer.references) for part in _batches(changed))
        found = (largest(placer.scores(kernel), count) for kernel in kernels)
        return np.unique(np.concatenate([at[scores >= _LEAST_SCORE] for at, scores in found]))

    return near(earlier), near(later)


def _batches(vectors: Floats) -> list[Floats]:
    return np.array_split(vectors, len(vectors) // _BATCH + 1)


def _with_refusals(
    coefficients: Floats, inverse: Floats, references: Floats, refused: Floats, leaves: Ints
) -> Floats:
    """Adds a reference for each refusal, with the target 0 for its own leaf and none for others."""
    cross = _kernel(references, refused)
    explained = inverse @ cross
    added = np.zeros((len(refused), coefficients.shape[1]), np.float32)
    for leaf in np.unique(leaves):
        own = np.flatnonzero(leaves == leaf)
        left = _kernel(refused[own], refused[own]) - cross[:, own].T @ explained[:, own]
        scores = cross[:, own].T @ coefficients[:, leaf]
        added[own, leaf] = -np.linalg.solve(left + _REFUSAL_RIDGE * np.eye(len(own)), scores)
        coefficients[:, leaf] -= explained[:, own] @ added[own, leaf]
    return np.vstack([coefficients, added])


def _references(vectors: Floats, leaves: Ints, sizes: Ints) -> Ints:
    """Each example's reference: itself or, if there are too many, the mean of some like it."""
    filled = int(np.count_nonzero(sizes))
    most = max(_REFERENCES, min(_REFERENCES_PER_LEAF * filled, _MOST_REFERENCES), filled)
    if len(vectors) <= most:
        return np.arange(len(vectors))
    seeds = np.lexsort((leaves, ranks_within(leaves)))[:most]
    reference_of = np.empty(len(vectors), np.int64)
    for leaf in np.flatnonzero(sizes):
        members, own = np.flatnonzero(leaves == leaf), seeds[leaves[seeds] == leaf]
        reference_of[members] = own[(vectors[members] @ vectors[own].T).argmax(axis=1)]
    reference_of[seeds] = seeds
    return np.unique(reference_of, return_inverse=True)[1]


def _kernel(some: Floats, others: Floats) -> Floats:
    """1 for equal vectors and 0 for unrelated ones, so an item unlike any example scores 0."""
    kernel: Floats = some @ others.T
    kernel *= _GAMMA
    np.exp(kernel, out=kernel)  # Four times as quick as expm1.
    kernel -= 1
    kernel /= np.expm1(np.float32(_GAMMA))
    return kernel


def _inverse(gram: Floats, ridges: Floats) -> Floats:
    if not len(gram):
        return gram
    # The floor outweighs single-precision rounding, even if all the examples are the same.
    gram[np.diag_indices(len(gram))] += np.maximum(ridges, 0.02)
    factor, failed = lapack.spotrf(gram.T, lower=True, overwrite_a=True)
    if failed:
        raise ValueError("the placer cannot be fitted: some features are not finite")
    lower = lapack.spotri(factor, lower=True, overwrite_c=True)[0]
    inverse: Floats = lower + np.tril(lower, -1).T
    return np.ascontiguousarray(inverse)


def _guesses(scores: Floats, labels: Labels, sizes: Ints) -> Guesses:
    count, rows = len(scores), np.arange(len(scores))
    if not len(sizes):
        none = np.empty((count, 0))
        return Guesses(labels.leaves, np.zeros(count), none.astype(np.int64), none, np.ones(count))
    scores = scores * np.where(sizes, 1, _NAME_BOOST).astype(np.float32)
    odds = np.exp(_SHARPNESS * (np.clip(scores, -1, 2) - _NOWHERE_SCORE))
    refused = tuple(labels.refusals.T)
    # Whoever unticked it may have slipped, so a refused leaf stays an option to ask about.
    odds[refused] *= 0.05
    many = len(sizes) > _CONTENDERS
    contenders = np.partition(odds, -_CONTENDERS, axis=1)[:, -_CONTENDERS:] if many else odds
    novelty = 1 / (1 + contenders.sum(axis=1))
    chances = np.multiply(odds, novelty[:, None], out=odds)
    scores[refused] = -np.inf
    best = scores.argmax(axis=1)
    fits = scores[rows, best] >= np.where(sizes[best], _LEAST_SCORE, _LEAST_SCORE_BY_NAME)

    labelled = labels.leaves != NOWHERE
    # Without its one example a leaf is unknown, so "none of these" speaks for that label.
    support = chances[rows, labels.leaves] + novelty / np.maximum(sizes[labels.leaves], 1)
    slip = (1 - labels.trust) * (1 - support).clip(0) / min(len(sizes), OPTIONS)
    upheld = labels.trust * support / (labels.trust * support + slip + 1e-30)
    return Guesses(
        np.where(labelled, labels.leaves, np.where(fits, best, NOWHERE)),
        np.where(labelled, upheld, chances[rows, best] * fits).clip(max=1),
        *largest(chances, min(OPTIONS, len(sizes))),
        novelty,
    )
