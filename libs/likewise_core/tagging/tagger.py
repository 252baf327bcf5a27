"""A fitted tagger: any scorer, with calibrated scores, thresholds and evidence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from likewise_core.arrays import Features, Floats, Progress, no_progress
from likewise_core.encoders import Encoders, row_count
from likewise_core.tagging.calibration import Calibration, fit_calibration
from likewise_core.tagging.distance import take
from likewise_core.tagging.labels import Annotations, annotate
from likewise_core.tagging.neighbour_scorer import NeighbourScorer, fit_neighbour_scorer
from likewise_core.tagging.ridge_scorer import RidgeScorer, fit_ridge_scorer
from likewise_core.tagging.selection import Vocabulary
from likewise_core.tagging.terms import METHODS, ItemTags
from likewise_core.tagging.thresholds import LEVELS, precision_curves, thresholds_for

FEWEST_TAGGED_ITEMS = 4
_BATCH = 256

Scorer = RidgeScorer | NeighbourScorer


@dataclass(frozen=True)
class Tagger:
    """Scores are the chance that a tag would be given, so missing tags make them cautious."""

    method: str
    encoders: Encoders
    reference_ids: tuple[str, ...]
    scorer: Scorer
    calibrations: tuple[Calibration, ...]
    curves: Floats
    """See `precision_curves`."""

    @property
    def annotations(self) -> Annotations:
        return self.scorer.annotations

    @property
    def tags(self) -> tuple[str, ...]:
        return self.annotations.tags

    @cached_property
    def vocabulary(self) -> Vocabulary:
        shares = self.annotations.counts + 1
        for group in self.annotations.groups:
            shares[group.columns] /= len(group.rows) + 1
        return Vocabulary(
            self.tags, self.annotations.single_facets, shares, self.annotations.counts
        )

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
        groups = self.annotations.groups
        for rows in _batches(len(own)):
            raws = self.scorer.raw_scores(take(embedded, rows), own[rows])
            for group, calibration, raw in zip(groups, self.calibrations, raws, strict=True):
                examples = self.annotations.counts[group.columns]
                scores[rows, group.columns] = calibration.probabilities(raw, examples, group.single)
        return scores

    def thresholds(self, precision: float) -> Floats:
        """Each tag's least automatic score; infinite where `precision` is out of reach."""
        return thresholds_for(self.curves, precision)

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


def fit_tagger(
    encoders: Encoders,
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
        scorer = fit_ridge_scorer(encoders, features, annotations, rng, progress)
    else:
        scorer = fit_neighbour_scorer(method, encoders, features, annotations, rng, progress)

    own = np.arange(len(items))
    parts = [scorer.raw_scores(take(scorer.references, r), own[r]) for r in _batches(len(own))]
    calibrations = []
    curves = np.zeros((len(annotations.tags), 2, len(LEVELS)))
    for number, group in enumerate(annotations.groups):
        raw = np.vstack([part[number] for part in parts])[group.rows[group.typical]]
        truth, examples = annotations.truth(group)[group.typical], annotations.counts[group.columns]
        calibration = fit_calibration(raw, examples, truth, group.single, rng)
        scores = calibration.probabilities(raw, examples, group.single)
        curves[group.columns] = precision_curves(scores, truth)
        calibrations.append(calibration)
    return Tagger(method, encoders, tuple(items), scorer, tuple(calibrations), curves)
