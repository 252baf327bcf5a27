"""A fitted tagger: a scorer for each input, with calibrated scores, thresholds and evidence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from likewise_core.arrays import Bools, Features, Floats, Ints, Progress, no_progress
from likewise_core.encoders import Encoders, row_count
from likewise_core.tagging.blends import Blend, fit_blends
from likewise_core.tagging.distance import take
from likewise_core.tagging.experts import Expert, batches, fit_experts, has_input, with_population
from likewise_core.tagging.labels import Annotations, annotate, label_matrix
from likewise_core.tagging.linear import STRANGER, folds_of
from likewise_core.tagging.population import Population
from likewise_core.tagging.reader import Reader, fit_reader
from likewise_core.tagging.selection import Vocabulary
from likewise_core.tagging.statements import CASES, is_silent, is_stated
from likewise_core.tagging.terms import FEWEST_TAGGED_ITEMS, METHODS, STATED, ItemTags, Wording
from likewise_core.tagging.thresholds import thresholds_by_ground
from likewise_core.tagging.unreviewed import uncontested, withheld, without_unknowns

_INPUTS = "inputs"
_LEAST_SHARE = 0.05


@dataclass(frozen=True)
class Tagger:
    """Scores are the chance that a tag would be given, so missing tags make them cautious."""

    method: str
    encoders: Encoders
    reference_ids: tuple[str, ...]
    annotations: Annotations
    experts: tuple[Expert, ...]
    blends: tuple[tuple[Blend, ...], ...]
    """See `fit_blends`."""
    misleading: frozenset[str]
    """See `Reader`."""

    @property
    def tags(self) -> tuple[str, ...]:
        return self.annotations.tags

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return _vocabulary(self.annotations)

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.vocabulary, self.misleading)

    @cached_property
    def curves(self) -> Floats:
        """[tag, ground, 2, level]: see `grounds` and `precision_curves`."""
        columns = np.concatenate([group.columns for group in self.annotations.groups])
        parts = [np.concatenate([b.curves for b in blends]) for blends in self.blends[:0:-1]]
        return np.concatenate(parts, axis=1)[np.argsort(columns)]

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {item_id: row for row, item_id in enumerate(self.reference_ids)}

    def embed(self, features: Features, cases: Ints | None = None) -> Features:
        """`cases` is what a `Reader` found in the items' words."""
        count = row_count(features)
        embedded = {
            _INPUTS: np.zeros(count, int),
            CASES: np.zeros((count, len(self.tags)), np.int8) if cases is None else cases,
        }
        for number, expert in enumerate(self.experts):
            embedded[_INPUTS] |= has_input(self.encoders, expert.reads, features) << number
            views = expert.scorer.embed(features)
            embedded |= {f"{expert.reads}/{name}": rows for name, rows in views.items()}
        return embedded

    def score(self, embedded: Features, item_ids: Sequence[str] = ()) -> Floats:
        """[item, tag] probabilities. The items named are left out of their own scores."""
        inputs = embedded[_INPUTS]
        own = np.full(len(inputs), -1)
        own[: len(item_ids)] = [self._row_of.get(item_id, -1) for item_id in item_ids]
        folds = np.full(len(inputs), STRANGER)
        folds[: len(item_ids)] = folds_of(item_ids)
        scores = np.empty((len(own), len(self.tags)), np.float32)
        for combination in np.unique(inputs).tolist():
            members = np.flatnonzero(inputs == combination)
            for rows in (members[batch] for batch in batches(len(members))):
                scores[rows] = self._score(
                    take(embedded, rows), own[rows], folds[rows], combination
                )
        return scores

    def _score(self, embedded: Features, own: Ints, folds: Ints, combination: int) -> Floats:
        groups = self.annotations.groups
        raws = [
            expert.raw_scores(_part(embedded, expert), own, folds)
            if combination >> number & 1
            else [np.empty(0)] * len(groups)
            for number, expert in enumerate(self.experts)
        ]
        scores = np.empty((len(own), len(self.tags)), np.float32)
        for number, (group, blend) in enumerate(zip(groups, self.blends[combination], strict=True)):
            cases, examples = (
                embedded[CASES][:, group.columns],
                self.annotations.examples[group.columns],
            )
            given = [raw[number] for raw in raws], cases, examples, group.single
            found = blend.probabilities(*given)
            if blend.stand_in:
                by_looks = self.blends[blend.stand_in][number].probabilities(*given)
                found = np.where(is_silent(cases)[:, None], by_looks, found)
            scores[:, group.columns] = found
        return scores

    def grounds(self, embedded: Features) -> Ints:
        """[item, tag]: which of a tag's thresholds holds.

        It is twice the combination of inputs that the item lacks, plus 1 if it states the tag.
        """
        lacking = (len(self.blends) - 1) ^ embedded[_INPUTS]
        return np.asarray(2 * lacking[:, None] + STATED * is_stated(embedded[CASES]), np.int8)

    def thresholds(self, precision: float, embedded: Features) -> Floats:
        """[item, tag]: the least automatic score; infinite where `precision` is out of reach."""
        found = thresholds_by_ground(self.curves, precision)
        found = np.pad(found, ((0, 0), (0, 2)), constant_values=np.inf)
        return found[np.arange(len(found)), self.grounds(embedded)]

    def automatic(self, embedded: Features, scores: Floats, precision: float) -> Bools:
        """For items that have no tags yet."""
        sure = scores >= self.thresholds(precision, embedded)
        return self.vocabulary.worth_a_look(scores) & sure

    def group_of(self, column: int) -> int:
        return next(i for i, group in enumerate(self.annotations.groups) if column in group.columns)

    def similarity(self, a: Features, b: Features, group: int) -> Floats:
        """In the inputs that both have, as far as each matters to the group."""
        near = np.zeros((row_count(a), row_count(b)), np.float32)
        roots = (np.sqrt(self._shares(items, group)).T for items in (a, b))
        for expert, first, second in zip(self.experts, *roots, strict=True):
            if first.any() and second.any():
                alike = expert.scorer.similarity(_part(a, expert), _part(b, expert), group)
                near += first[:, None] * alike * second
        return near

    def _shares(self, embedded: Features, group: int) -> Floats:
        has = embedded[_INPUTS][:, None] >> np.arange(len(self.experts)) & 1
        shares = has * np.maximum(self.blends[-1][group].shares, _LEAST_SHARE)
        return np.asarray(shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-9), np.float32)

    def neighbours(self, embedded: Features, tag: str) -> Iterator[tuple[str, float, bool]]:
        """The references that taught `tag`, most like one item first, and whether each has it."""
        column = self.tags.index(tag)
        group = self.group_of(column)
        near = np.zeros(len(self.reference_ids))
        for expert, share in zip(self.experts, self._shares(embedded, group)[0], strict=True):
            if share:
                views, references = _part(embedded, expert), expert.scorer.references
                near[expert.rows] += share * expert.scorer.similarity(views, references, group)[0]
        rows = self.annotations.groups[group].rows
        has_tag = self.annotations.matrix[:, [column]].toarray()[:, 0] > 0
        for row in rows[np.argsort(-near[rows], kind="stable")]:
            yield self.reference_ids[row], float(near[row]), bool(has_tag[row])


def _part(embedded: Features, expert: Expert) -> Features:
    return {name: embedded[f"{expert.reads}/{name}"] for name in expert.scorer.references}


def _vocabulary(annotations: Annotations) -> Vocabulary:
    examples, shares = annotations.examples, annotations.examples + 1
    for group in annotations.groups:
        items_per_row = examples[group.columns].sum() / annotations.counts[group.columns].sum()
        shares[group.columns] /= len(group.rows) * items_per_row + 1
    return Vocabulary(annotations.tags, annotations.single_facets, shares, examples)


def fit_tagger(
    encoders: Encoders,
    features: Features,
    items: Mapping[str, ItemTags],
    method: str = "default",
    progress: Progress = no_progress,
    wordings: Sequence[Wording] = (),
    population: Population | None = None,
) -> Tagger | None:
    """Learns from `items`, whose order is that of the feature rows; None if too few are tagged.

    The cost grows with the cube of their number: bound it with `choose_references`, and pass the
    `population` that they were chosen from, so that the default method still learns from all.
    """
    if method not in METHODS:
        raise ValueError(f"there is no tagger {method!r}; choose from {', '.join(METHODS)}")
    tagged = list(items.values())
    if sum(bool(tags.carried) for tags in tagged) < FEWEST_TAGGED_ITEMS:
        return None
    rng = np.random.default_rng(0)
    annotations = annotate(tagged)
    rejections = label_matrix([tags.rejected for tags in tagged], annotations.tags)
    rejected = rejections.astype(bool).toarray()
    lone = uncontested(annotations, rejected)
    annotations = without_unknowns(encoders, features, annotations, rejected)
    experts = fit_experts(method, encoders, features, annotations, rng, progress)
    if not experts:
        return None
    folds = folds_of(items)
    if population and method == "default":
        experts = tuple(
            with_population(e, encoders, population, folds, rng, progress) for e in experts
        )
        totals = population.labels.matrices(annotations.tags)[0].sum(axis=0)
        annotations = replace(annotations, totals=np.maximum(totals, annotations.counts))
    wordings = wordings or [Wording()] * len(tagged)
    reader, cases = fit_reader(_vocabulary(annotations), tagged, wordings)
    blends = fit_blends(experts, annotations, cases, rejected, folds, rng)
    blends = tuple(withheld(of_inputs, annotations, lone) for of_inputs in blends)
    return Tagger(method, encoders, tuple(items), annotations, experts, blends, reader.misleading)
