"""How far what a product says moves the scores of its tags.

Each pair of an item and a tag falls under one `Case`. A case has a slope and a shift for the
log-odds, which start at `_PRIORS` and are fitted to each group of tags; each tag then gets a shift
of its own. So a value with one example is judged by how often its facet's other values were true
when they were stated.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum

import numpy as np
from scipy.special import expit, logit

from likewise_core.arrays import Bools, Floats, Ints
from likewise_core.tagging.calibration import logistic
from likewise_core.tagging.mentions import Mention
from likewise_core.tagging.selection import Vocabulary
from likewise_core.tagging.terms import facet_of

CASES = "cases"
"""Their name among a model's embedded features."""


class Case(IntEnum):
    UNREAD = 0
    SILENT = 1
    HINTED = 2
    """Inside a longer word or value, or the name of a category."""
    DENIED = 3
    OTHER_IN_TITLE = 4
    """Another value of a single-valued facet is stated."""
    OTHER_IN_DESCRIPTION = 5
    UNKNOWN_IN_TITLE = 6
    """The other value is no tag of the catalog."""
    TITLE = 7
    FIRST_IN_TITLE = 8
    """It leads a run of rival values: `Black & White`."""
    AMONG_OTHERS = 9
    LABELLED = 10
    DESCRIPTION = 11


_PRIORS = np.array(
    [
        {
            Case.UNREAD: (1.0, 0.0),
            Case.SILENT: (1.0, 0.0),
            Case.HINTED: (1.0, 1.0),
            Case.DENIED: (0.4, -4.5),
            Case.OTHER_IN_TITLE: (0.4, -4.0),
            Case.OTHER_IN_DESCRIPTION: (0.6, -2.5),
            Case.UNKNOWN_IN_TITLE: (0.4, -3.5),
            Case.TITLE: (0.25, 3.4),
            Case.FIRST_IN_TITLE: (0.5, 2.2),
            Case.AMONG_OTHERS: (0.7, 1.2),
            Case.LABELLED: (0.25, 3.4),
            Case.DESCRIPTION: (0.4, 2.2),
        }[case]
        for case in Case
    ],
    np.float32,
)
_SPREADS = np.array([0.2, 1.0])
_TAG_SPREAD, _SILENT_TAG_SPREAD = 1.0, 0.3
_TAG_STEPS = 8
_MOST_PAIRS = 60_000
_SURE = 1e-4
_UNSEEN = 0.1
_ESTABLISHED = 20
_NEXT_TO = 5


def is_stated(cases: Ints) -> Bools:
    return cases >= Case.TITLE


def is_silent(cases: Ints) -> Bools:
    """The items that state none of these tags."""
    return np.asarray(~is_stated(cases).any(axis=1))


def cases_of(mentions: Sequence[Sequence[Mention] | None], vocabulary: Vocabulary) -> Ints:
    """[item, tag] cases. None stands for an item without words."""
    cases = np.full((len(mentions), len(vocabulary.tags)), Case.SILENT, np.int8)
    for row, found in zip(cases, mentions, strict=True):
        if found is None:
            row[:] = Case.UNREAD
        elif found:
            for columns, case in _cases(found, vocabulary):
                row[columns] = case
    return cases


def standing(mentions: Sequence[Mention]) -> dict[str, Mention]:
    """Each tag's telling mention: the title's before the description's, and a denial first."""

    def rank(mention: Mention) -> tuple[bool, ...]:
        verdict = mention.verdict
        return verdict == "hinted", not mention.in_title, verdict != "denied", not mention.labelled

    best: dict[str, Mention] = {}
    for mention in sorted(mentions, key=rank):
        best.setdefault(mention.tag, mention)
    return best


def _cases(mentions: Sequence[Mention], vocabulary: Vocabulary) -> Iterator[tuple[list[int], Case]]:
    """Later ones override earlier ones."""
    column_of = vocabulary.column_of
    best = standing(mentions)
    stated: dict[str, list[Mention]] = {}
    for tag, mention in best.items():
        if mention.verdict == "stated":
            stated.setdefault(facet_of(tag), []).append(mention)
        elif mention.verdict == "hinted" and tag in column_of:
            yield [column_of[tag]], Case.HINTED
    for facet, found in stated.items():
        known = [mention for mention in found if mention.tag in column_of]
        if facet not in vocabulary.single_facets:
            yield from (([column_of[mention.tag]], _alone(mention)) for mention in known)
            continue
        rivals = vocabulary.rivals[facet].tolist()
        if not known:
            yield rivals if found[0].in_title else [], Case.UNKNOWN_IN_TITLE
            continue
        top = [mention for mention in known if _alone(mention) == _alone(known[0])]
        yield (
            rivals,
            Case.OTHER_IN_DESCRIPTION
            if _alone(top[0]) == Case.DESCRIPTION
            else Case.OTHER_IN_TITLE,
        )
        columns = [column_of[mention.tag] for mention in top]
        yield columns, Case.AMONG_OTHERS if len(top) > 1 else _alone(top[0])
        if len(top) > 1 and top[0].in_title and 0 < top[1].span[0] - top[0].span[1] <= _NEXT_TO:
            yield columns[:1], Case.FIRST_IN_TITLE
    denied = [tag for tag, mention in best.items() if mention.verdict == "denied"]
    yield [column_of[tag] for tag in denied if tag in column_of], Case.DENIED


def _alone(mention: Mention) -> Case:
    return (
        Case.TITLE if mention.in_title else Case.LABELLED if mention.labelled else Case.DESCRIPTION
    )


def prior_effects(tag_count: int) -> Floats:
    """[tag, case, slope or shift] before any example."""
    return np.tile(_PRIORS, (tag_count, 1, 1))


def restated(scores: Floats, cases: Ints, effects: Floats, examples: Floats) -> Floats:
    """[item, tag] probabilities, given the cases. Rival values may sum to more than 1."""
    slopes, shifts = np.moveaxis(effects[np.arange(len(effects)), cases], -1, 0)
    moved = expit(slopes * _log_odds(scores, cases, examples) + shifts)
    unmoved = (cases == Case.UNREAD) | ((scores == 0) & ~is_stated(cases))
    return np.where(unmoved, scores, moved)


def _log_odds(scores: Floats, cases: Ints, examples: Floats) -> Floats:
    # Looks cannot rule out a value that has hardly been seen.
    least = np.where(is_stated(cases), _UNSEEN / (1 + examples), 0)
    odds: Floats = logit(np.clip(np.maximum(scores, least), _SURE, 1 - _SURE))
    return odds


def weight_of_absence(examples: Floats) -> Floats:
    """How far a stated tag that an item merely lacks counts as wrong: tags are patchy."""
    return examples / (examples + _ESTABLISHED)


def fit_effects(
    scores: Floats,
    cases: Ints,
    truth: Floats,
    certain: Bools,
    examples: Floats,
    rng: np.random.Generator,
) -> Floats:
    """For one group, from leave-one-out scores. A tag is `certain` to be absent where it was
    rejected or a rival was given.
    """
    effects = prior_effects(len(examples))
    odds = _log_odds(scores, cases, examples)
    doubted = is_stated(cases) & (truth == 0) & ~certain
    for case in list(Case)[1:]:
        rows, tags = np.nonzero(cases == case)
        if not len(rows):
            continue
        weights = np.where(doubted[rows, tags], weight_of_absence(examples)[tags], 1.0)
        plain = (truth[rows, tags] == 0) & (scores[rows, tags] < 0.01)
        share = np.where(plain, min(1, _MOST_PAIRS / max(plain.sum(), 1)), 1)
        kept = rng.random(len(rows)) < share
        rows, tags, weights = rows[kept], tags[kept], (weights / share)[kept]
        design, true = np.stack([odds[rows, tags], np.ones(len(rows))], axis=1), truth[rows, tags]
        shared = logistic(design, true, weights, _PRIORS[case].astype(float), _SPREADS**-2)
        # A value does not grow less likely as the looks speak more for it.
        shared[0] = max(shared[0], 0)
        spread = _SILENT_TAG_SPREAD if case == Case.SILENT else _TAG_SPREAD
        shifts = np.zeros(len(examples))
        for _ in range(_TAG_STEPS):
            p = expit(design @ shared + shifts[tags])
            slope = np.bincount(tags, weights * (p - true), len(shifts)) + shifts / spread**2
            curvature = np.bincount(tags, weights * p * (1 - p), len(shifts)) + spread**-2
            shifts -= np.clip(slope / curvature, -1, 1)
        effects[:, case, 0], effects[:, case, 1] = shared[0], shared[1] + shifts
    return effects
