"""From the experts' raw scores to probabilities, for each combination of inputs.

Each combination is calibrated, and given thresholds, on references scored from those inputs alone.
So a photo without a title gets the scores and thresholds that photos alone have earned.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from likewise_core.arrays import Bools, Floats, Ints
from likewise_core.tagging.calibration import Calibration, exclusive, fit_calibration
from likewise_core.tagging.experts import Expert, best_shares
from likewise_core.tagging.labels import Annotations, Group
from likewise_core.tagging.statements import (
    Case,
    fit_effects,
    is_silent,
    is_stated,
    prior_effects,
    restated,
)
from likewise_core.tagging.thresholds import LEVELS, guarded, precision_curves

# Items with several inputs get a blend of their own if this many references show how.
_FEWEST_TO_BLEND, _LEAST_SHARE = 200, 0.25
_FEWEST_SILENT = 30


@dataclass(frozen=True)
class Blend:
    """How one group of tags is scored from one combination of inputs."""

    shares: Floats
    """Of each expert's raw scores. All are 0 where no reference teaches the group."""
    calibration: Calibration
    effects: Floats
    """See `prior_effects`."""
    curves: Floats
    """[tag, unstated or stated, 2, level]: see `precision_curves`."""
    stand_in: int = 0
    """The combination that scores items whose words state no value, if this one cannot."""

    @classmethod
    def untaught(cls, expert_count: int, tag_count: int) -> "Blend":
        nothing = Calibration(*np.zeros((3, 0)))
        curves = np.zeros((tag_count, 2, 2, len(LEVELS)))
        return cls(np.zeros(expert_count, np.float32), nothing, prior_effects(tag_count), curves)

    def probabilities(
        self, raws: Sequence[Floats], cases: Ints, examples: Floats, single: bool
    ) -> Floats:
        """[item, tag], from each expert's raw scores."""
        scores = np.zeros(cases.shape, np.float32)
        if self.shares.any():
            scores = self.calibration.probabilities(_mixed(raws, self.shares), examples, single)
        return _with_statements(scores, cases, self.effects, examples, single)


def _mixed(raws: Sequence[Floats], shares: Floats) -> Floats:
    return np.asarray(sum(share * raw for share, raw in zip(shares, raws, strict=True) if share))


def _with_statements(
    scores: Floats, cases: Ints, effects: Floats, examples: Floats, single: bool
) -> Floats:
    if not cases.any():
        return scores
    scores = restated(scores, cases, effects, examples)
    return exclusive(scores) if single else scores


def fit_blends(
    experts: Sequence[Expert],
    annotations: Annotations,
    cases: Ints,
    rejected: Bools,
    folds: Ints,
    rng: np.random.Generator,
) -> tuple[tuple[Blend, ...], ...]:
    """[combination, group]. Bit `n` of a combination stands for expert `n`."""
    inputs = np.zeros(annotations.matrix.shape[0], int)
    for number, expert in enumerate(experts):
        inputs[expert.rows] |= 1 << number
    words = sum(1 << number for number, expert in enumerate(experts) if expert.reads == "words")
    left_out = [expert.left_out_scores(folds) for expert in experts]
    by_group = []
    for number, group in enumerate(annotations.groups):
        blends, sizes = [Blend.untaught(len(experts), len(group.columns))], [0]
        for combination in range(1, 1 << len(experts)):
            rows = group.rows[group.typical]
            rows = rows[inputs[rows] & combination == combination]
            lesser = max(
                (c for c in range(combination) if not c & ~combination), key=sizes.__getitem__
            )
            if len(rows) <= min(_FEWEST_TO_BLEND, _LEAST_SHARE * sizes[lesser]):
                blends.append(blends[lesser])
                sizes.append(sizes[lesser])
                continue
            raws = {
                n: left_out[n][number][np.searchsorted(expert.rows, rows)]
                for n, expert in enumerate(experts)
                if combination >> n & 1
            }
            pairs = np.ix_(rows, group.columns)
            said = cases[pairs] if combination & words else np.full_like(cases[pairs], Case.UNREAD)
            blend = _fit_blend(
                raws, len(experts), annotations, group, rows, said, rejected[pairs], rng
            )
            wordless = combination & ~words
            few_silent = is_silent(said).sum() < min(_FEWEST_SILENT, len(rows) / 2)
            if group.single and few_silent and sizes[wordless]:
                # Its words have only learned to read the value, so they know nothing without it.
                curves = np.stack([blends[wordless].curves[:, 0], blend.curves[:, 1]], axis=1)
                blend = replace(blend, curves=curves, stand_in=wordless)
            blends.append(blend)
            sizes.append(len(rows))
        by_group.append(blends)
    return tuple(zip(*by_group, strict=True))


def _fit_blend(
    raws: dict[int, Floats],
    expert_count: int,
    annotations: Annotations,
    group: Group,
    rows: Ints,
    cases: Ints,
    rejected: Bools,
    rng: np.random.Generator,
) -> Blend:
    truth = annotations.matrix[rows][:, group.columns].toarray()
    examples, single = annotations.examples[group.columns], group.single
    shares = np.zeros(expert_count, np.float32)
    shares[list(raws)] = best_shares(list(raws.values()), truth)
    raw = _mixed(list(raws.values()), shares[list(raws)])
    calibration = fit_calibration(raw, examples, truth, single, rng)
    scores = calibration.probabilities(raw, examples, single)
    effects = prior_effects(len(examples))
    if cases.any():
        effects = fit_effects(scores, cases, truth, rejected | single, examples, rng)
    scores = _with_statements(scores, cases, effects, examples, single)
    stated = is_stated(cases)
    curves = [precision_curves(scores * pairs, truth) for pairs in (~stated, stated)]
    return Blend(shares, calibration, effects, guarded(np.stack(curves, axis=1), examples))
