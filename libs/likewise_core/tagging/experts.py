"""A scorer for each input, so that an item that lacks one is still scored by the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.optimize import nnls

from likewise_core.arrays import Bools, Features, Floats, Ints, Progress
from likewise_core.encoders import Encoders, Input, blocks_of
from likewise_core.tagging.distance import take
from likewise_core.tagging.labels import Annotations
from likewise_core.tagging.linear import LinearFit, design_of, folds_of, log_odds, regress
from likewise_core.tagging.neighbour_scorer import NeighbourScorer, fit_neighbour_scorer
from likewise_core.tagging.population import Population
from likewise_core.tagging.ridge_scorer import RidgeScorer, fit_ridge_scorer
from likewise_core.tagging.terms import FEWEST_TAGGED_ITEMS

_BATCH = 256
_EVEN_PULL = 1.0

Scorer = RidgeScorer | NeighbourScorer


@dataclass(frozen=True)
class Expert:
    reads: Input
    rows: Ints
    """The tagger's references that have this input, in order. They are the scorer's."""
    scorer: Scorer
    linear: tuple[LinearFit, ...] = ()
    """For each group, if the references are only a sample of the tagged items."""

    @cached_property
    def _places(self) -> dict[int, int]:
        return {row: place for place, row in enumerate(self.rows.tolist())}

    def raw_scores(self, embedded: Features, own: Ints, folds: Ints) -> list[Floats]:
        """[item, tag] for each group. `own` is each item's row among the tagger's references."""
        places = np.array([self._places.get(row, -1) for row in own.tolist()], int)
        raws = self.scorer.raw_scores(embedded, places)
        if self.linear:
            design = design_of(embedded)
            groups = self.scorer.annotations.groups
            for raw, fit, group in zip(raws, self.linear, groups, strict=True):
                raw += fit.share * (fit.raw_scores(design, folds, group.single) - raw)
        return raws

    def left_out_scores(self, folds: Ints) -> list[Floats]:
        """The same for its own references. `folds` are those of all the tagger's."""
        parts = [
            self.raw_scores(take(self.scorer.references, r), self.rows[r], folds[self.rows[r]])
            for r in batches(len(self.rows))
        ]
        return [np.vstack(group) for group in zip(*parts, strict=True)]


def batches(count: int) -> Iterator[slice]:
    return (slice(start, start + _BATCH) for start in range(0, count, _BATCH))


def reading(encoders: Encoders, reads: Input) -> Encoders:
    return tuple(encoder for encoder in encoders if encoder.reads == reads)


def has_input(encoders: Encoders, reads: Input, features: Features) -> Bools:
    present = [encoder.main.present(features) for encoder in reading(encoders, reads)]
    return np.asarray(np.any(present, axis=0))


def fit_experts(
    method: str,
    encoders: Encoders,
    features: Features,
    annotations: Annotations,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[Expert, ...]:
    """One for each input that enough tagged items have."""
    tagged = annotations.matrix.sum(axis=1) > 0
    present = {each.reads: has_input(encoders, each.reads, features) for each in encoders}
    usable = {r: has for r, has in present.items() if (has & tagged).sum() >= FEWEST_TAGGED_ITEMS}
    experts: list[Expert] = []

    def report(done: int, total: int) -> None:
        progress(len(experts) * total + done, len(usable) * total)

    for reads, has in usable.items():
        rows = np.flatnonzero(has)
        own = reading(encoders, reads), features if has.all() else take(features, rows)
        scorer: Scorer
        if method == "default":
            scorer = fit_ridge_scorer(*own, annotations.among(rows), rng, report)
        else:
            scorer = fit_neighbour_scorer(method, *own, annotations.among(rows), rng, report)
        experts.append(Expert(reads, rows, scorer))
    return tuple(experts)


def with_population(
    expert: Expert,
    encoders: Encoders,
    population: Population,
    folds: Ints,
    rng: np.random.Generator,
    progress: Progress,
) -> Expert:
    """Adds what all tagged items teach to a kernel. `folds` are those of the references."""
    scorer = expert.scorer
    if not isinstance(scorer, RidgeScorer):
        return expert
    names = [block.name for block in blocks_of(reading(encoders, expert.reads))]

    def read(rows: Ints) -> tuple[Ints, Features]:
        features = population.read(rows, names)
        present = np.flatnonzero(has_input(encoders, expert.reads, features))
        return rows[present], scorer.embed(take(features, present))

    annotations, design = scorer.annotations, design_of(scorer.references)
    carried, given = population.labels.matrices(annotations.tags)
    all_folds, left_out = folds_of(population.labels.ids), expert.left_out_scores(folds)
    widths = [scorer.references[view].shape[1] for view in sorted(scorer.references)]
    fits = []
    for number, group in enumerate(annotations.groups):
        progress(number, len(annotations.groups))
        rows, truth = annotations.teachers(group, carried, given), carried[:, group.columns]
        found = regress(read, rows, all_folds, truth, widths, scorer.fits[number].weights)
        fair, truth = group.rows[group.typical], annotations.truth(group)[group.typical]
        sample = design[fair], folds[expert.rows[fair]]
        fit = LinearFit(log_odds(found, *sample, truth, rng), np.ones(1))
        shares = best_shares([left_out[number][fair], fit.raw_scores(*sample, group.single)], truth)
        fits.append(replace(fit, share=shares[1:].astype(np.float32)))
    return replace(expert, linear=tuple(fits))


def best_shares(raws: list[Floats], truth: Floats) -> Floats:
    """The mixture with the least squared error, drawn a little towards equal shares."""
    errors = [(raw - truth).ravel() for raw in raws]
    products = np.array([[np.dot(a, b) for b in errors] for a in errors], float)
    root = np.linalg.cholesky(products + (_EVEN_PULL + 1e-4 * products.max()) * np.eye(len(raws)))
    shares: Floats = nnls(root.T, np.linalg.solve(root, np.ones(len(raws))))[0]
    return np.asarray(shares / shares.sum())
