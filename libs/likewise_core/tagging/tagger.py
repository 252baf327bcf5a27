"""A fitted tagger: any scorer, with calibrated scores, thresholds and evidence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likewise_core.arrays import Features, Floats, Ints, Progress, no_progress
from likewise_core.tagging.calibration import fit_calibration, probabilities
from likewise_core.tagging.distance import row_count, take
from likewise_core.tagging.labels import Annotations, annotate
from likewise_core.tagging.neighbour_scorer import NeighbourScorer, fit_neighbour_scorer
from likewise_core.tagging.ridge_scorer import RidgeScorer, fit_ridge_scorer
from likewise_core.tagging.selection import Vocabulary
from likewise_core.tagging.terms import METHODS, ItemTags
from likewise_core.tagging.thresholds import LEVELS, estimate_precision, thresholds_for

FEWEST_TAGGED_ITEMS = 4
_BATCH = 256

Scorer = RidgeScorer | NeighbourScorer


@dataclass(frozen=True)
class Tagger:
    """Scores are the chance that a tag would be given, so missing tags make them cautious."""

    method: str
    reference_ids: tuple[str, ...]
    scorer: Scorer
    calibrations: tuple[Floats, ...]
    precision: Floats
    """[tag, level]: the estimated precision of the tag's scores from that level up."""

    @property
    def annotations(self) -> Annotations:
        return self.scorer.annotations

    @property
    def tags(self) -> tuple[str, ...]:
        return self.annotations.tags

    @cached_property
    def vocabulary(self) -> Vocabulary:
        shares = self.annotations.matrix.sum(axis=0).astype(np.float32) + 1
        for group in self.annotations.groups:
            shares[group.columns] /= len(group.rows) + 1
        return Vocabulary(self.tags, self.annotations.single_facets, shares)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {item_id: row for row, item_id in enumerate(self.reference_ids)}

    def embed(self, features: Features) -> Features:
        return self.scorer.embed(features)

    def score(self, embedded: Features, item_ids: Sequence[str] = ()) -> Floats:
        """[item, tag] probabilities. The items named are left out of their own scores."""
        own = np.full(row_count(embedded), -1)
        own[: len(item_ids)] = [self._row_of.get(item_id, -1) for item_id in item_ids]
        scores = np.empty((len(own), len(self.tags)), np.float32)
        for rows in _batches(len(own)):
            signals = self.scorer.signals(take(embedded, rows), own[rows])
            examples = _other_examples(self.annotations, own[rows])
            for group, weights, signal in zip(
                self.annotations.groups, self.calibrations, signals, strict=True
            ):
                scores[rows, group.columns] = probabilities(
                    weights, signal, examples[:, group.columns], group.single
                )
        return scores

    def thresholds(self, precision: float) -> Floats:
        """Each tag's least automatic score; infinite where `precision` is out of reach."""
        return thresholds_for(self.precision, precision)

    def group_of(self, column: int) -> int:
        return next(i for i, group in enumerate(self.annotations.groups) if column in group.columns)

    def similarity(self, a: Features, b: Features, group: int) -> Floats:
        return self.scorer.similarity(a, b, group)

    def neighbours(self, embedded: Features, tag: str) -> Iterator[tuple[str, float, bool]]:
        """The references that taught `tag`, most like one item first, and whether each has it."""
        column = self.tags.index(tag)
        group = self.group_of(column)
        rows = self.annotations.groups[group].rows
        near = self.similarity(embedded, self.scorer.references, group)[0]
        has_tag = self.annotations.matrix[:, [column]].toarray()[:, 0] > 0
        for row in rows[np.argsort(-near[rows], kind="stable")]:
            yield self.reference_ids[row], float(near[row]), bool(has_tag[row])


def _batches(count: int) -> Iterator[slice]:
    return (slice(start, start + _BATCH) for start in range(0, count, _BATCH))


def _other_examples(annotations: Annotations, own: Ints) -> Floats:
    """[item, tag] references with the tag, not counting the item itself."""
    examples = np.tile(annotations.matrix.sum(axis=0).astype(np.float32), (len(own), 1))
    examples[own >= 0] -= annotations.matrix[own[own >= 0]].toarray()
    return examples


def fit_tagger(
    features: Features,
    items: Mapping[str, ItemTags],
    method: str = "default",
    progress: Progress = no_progress,
) -> Tagger | None:
    """Learns from `items`, whose order is that of the feature rows; None if too few are tagged.

    The cost grows with the cube of their number: bound it with `choose_references`.
    """
    if method not in METHODS:
        raise ValueError(f"there is no tagger {method!r}; choose from {', '.join(METHODS)}")
    if sum(bool(tags.carried) for tags in items.values()) < FEWEST_TAGGED_ITEMS:
        return None
    rng = np.random.default_rng(0)
    annotations = annotate(list(items.values()))
    scorer: Scorer
    if method == "default":
        scorer = fit_ridge_scorer(features, annotations, rng, progress)
    else:
        scorer = fit_neighbour_scorer(method, features, annotations, rng, progress)

    own = np.arange(len(items))
    parts = [scorer.signals(take(scorer.references, r), own[r]) for r in _batches(len(own))]
    examples = _other_examples(annotations, own)
    calibrations = []
    precision = np.zeros((len(annotations.tags), len(LEVELS)))
    for number, group in enumerate(annotations.groups):
        rows = group.rows[group.typical]
        signals = [np.vstack(s)[rows] for s in zip(*(p[number] for p in parts), strict=True)]
        truth, counts = annotations.truth(group)[group.typical], examples[rows][:, group.columns]
        calibrations.append(fit_calibration(signals, counts, truth, group.single, rng))
        scores = probabilities(calibrations[-1], signals, counts, group.single)
        precision[group.columns] = estimate_precision(scores, truth)
    return Tagger(method, tuple(items), scorer, tuple(calibrations), precision)
