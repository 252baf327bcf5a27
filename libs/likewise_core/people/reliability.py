"""Each annotator's reliability, from repeats and from agreement with others and with the metric.

Every question has a better option. A person of reliability r knows it with probability r and
otherwise guesses, so they choose it with probability (1 + r) / 2. The metric's margin gives a
prior on the better option. Beliefs about people and about questions are updated in turn, and a
person is always judged against a belief that leaves their own answers out.

The prior on a person is learned from the team. Where the careful are alike and others guess,
someone far below the careful is sooner taken to guess than in a team of every kind.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit, log_expit, logit, softmax

from likewise_core.arrays import Bools, Floats, Ints

FLAG_ABOVE = 0.8
"""An annotator is flagged when the probability that they are guessing exceeds this."""

_LEVELS = np.linspace(0, 0.96, 25)
_GUESSING = _LEVELS < 0.15
# Someone counts as guessing below this share of the careful people's reliability, too.
_GUESSING_SHARE = 1 / 3
# Before their first answer, one person in ten is taken to be guessing. The rest lean to careful.
_CAREFUL = np.where(_GUESSING, 0, _LEVELS**2)
_GUESSERS = softmax(-40 * _LEVELS)
_PRIOR = 0.1 * _GUESSERS + 0.9 * _CAREFUL / _CAREFUL.sum()
# The shares of a team that may be guessing, each with its chance. Their mean is that tenth.
_GUESSER_SHARES = {0.02: 0.6, 0.1: 0.2, 0.3: 0.15, 0.5: 0.05}
_TEAM_SPREADS = (0.05, 0.12, 0.3)
# In any team, this share of those who do not guess are unlike the rest.
_UNUSUAL = 0.1
# How much a margin of typical size is trusted. Zero is a metric that knows nothing yet.
_SHARPNESS = np.array([0, *np.geomspace(0.1, 30, 18)])
# People can agree with each other against the metric, however sure it is.
_METRIC_LAPSE = 0.02
_ROUNDS = 8


@dataclass(frozen=True)
class Reliability:
    """One entry per annotator."""

    mean: Floats
    low: Floats
    high: Floats
    """With `low`, a 90% credible interval."""
    flagged: Bools
    weights: Floats
    """For their answers: 1 for a typical careful person or better, 0 for a flagged one."""
    repeats: Ints
    """Questions that they answered more than once."""
    consistent_repeats: Ints


def estimate_reliability(
    triplets: Ints, annotators: Ints, margins: Floats, people: int = 0
) -> Reliability:
    """From decided answers: rows of anchor, near and far, and who gave each, numbered from 0.

    A margin is d(anchor, far)^2 - d(anchor, near)^2 in any unit, from a metric that was not
    trained on that question. Zeros leave only repeats and agreement between people. `people` makes
    room for annotators who have decided nothing.
    """
    votes = _Votes.tally(triplets, annotators, margins)
    right = (1 + _LEVELS) / 2
    if_first = np.outer(votes.first, np.log(right)) + np.outer(votes.second, np.log(1 - right))
    if_second = np.outer(votes.second, np.log(right)) + np.outer(votes.first, np.log(1 - right))
    posterior = np.tile(_PRIOR, (max(people, int(annotators.max(initial=-1)) + 1), 1))
    teams, chances = _teams()
    for _ in range(_ROUNDS):
        said = (votes.first - votes.second) * logit(posterior @ right)[votes.person]
        crowd = np.bincount(votes.question, said, len(votes.margins)).astype(float)
        belief = (crowd + _metric_log_odds(votes.margins, crowd))[votes.question] - said
        likelihood = np.logaddexp(
            log_expit(belief)[:, None] + if_first, log_expit(-belief)[:, None] + if_second
        )
        evidence = np.zeros_like(posterior)
        np.add.at(evidence, votes.person, likelihood)
        posterior = _in_their_team(evidence, teams, chances) if len(evidence) else evidence
    return _summarise(posterior, votes)


def _teams() -> tuple[Floats, Floats]:
    """Kinds of team, each a distribution over the levels, and the prior chance of each kind."""
    careful, teams, chances = _CAREFUL / _CAREFUL.sum(), [], []
    for usual, spread in product(np.flatnonzero(~_GUESSING), _TEAM_SPREADS):
        alike = ~_GUESSING * np.exp(-(((_LEVELS - _LEVELS[usual]) / spread) ** 2) / 2)
        trying = (1 - _UNUSUAL) * alike / alike.sum() + _UNUSUAL * careful
        for share, chance in _GUESSER_SHARES.items():
            teams.append(share * _GUESSERS + (1 - share) * trying)
            chances.append(chance * careful[usual] / len(_TEAM_SPREADS))
    return np.array(teams), np.array(chances)


def _in_their_team(evidence: Floats, teams: Floats, chances: Floats) -> Floats:
    """Each person's posterior from their log-likelihoods, averaged over the kinds of team."""
    likelihood = softmax(evidence, axis=1)
    fits = likelihood @ teams.T
    kinds = softmax(np.log(chances) + np.log(fits).sum(axis=0))
    posterior: Floats = likelihood * ((kinds / fits) @ teams)
    return posterior


@dataclass(frozen=True)
class _Votes:
    """A row for each question and person: how often they chose each option, in index order."""

    question: Ints
    person: Ints
    first: Floats
    second: Floats
    margins: Floats
    """One per question, in favour of its first option, scaled to a mean size of 1."""

    @staticmethod
    def tally(triplets: Ints, annotators: Ints, margins: Floats) -> "_Votes":
        chose_first = triplets[:, 1] < triplets[:, 2]
        unordered = np.column_stack([triplets[:, 0], np.sort(triplets[:, 1:], axis=1)])
        question = np.unique(unordered, axis=0, return_inverse=True)[1].ravel()
        pairs, row = np.unique(np.column_stack([question, annotators]), axis=0, return_inverse=True)
        total = np.bincount(question, np.where(chose_first, margins, -margins))
        signed = total / np.bincount(question)
        size = np.abs(signed).sum() / max(1, len(signed))
        first, second = (np.bincount(row.ravel(), chose) for chose in (chose_first, ~chose_first))
        return _Votes(pairs[:, 0], pairs[:, 1], first * 1.0, second * 1.0, signed / (size or 1))


def _metric_log_odds(margins: Floats, crowd: Floats) -> Floats:
    """The metric's say on each question, at the sharpness that best explains the crowd."""
    prior = _METRIC_LAPSE + (1 - 2 * _METRIC_LAPSE) * expit(np.outer(_SHARPNESS, margins))
    fit = np.log(prior * expit(crowd) + (1 - prior) * expit(-crowd)).sum(axis=1)
    return np.asarray(logit(prior[fit.argmax()]))


def _summarise(posterior: Floats, votes: _Votes) -> Reliability:
    people = len(posterior)
    mean = posterior @ _LEVELS
    cumulative = posterior.cumsum(axis=1)
    given = votes.first + votes.second
    answers = np.bincount(votes.person, given, people)
    # Both are relative to the careful: on hard questions everyone slips, and the learner allows
    # for that already.
    guessing = _GUESSING | (_careful(mean, answers) * _GUESSING_SHARE > _LEVELS)
    flagged = posterior[:, guessing].sum(axis=1) > FLAG_ABOVE
    weights = np.where(flagged, 0, np.minimum(1, mean / _careful(mean, answers * ~flagged)))
    repeated = given > 1
    unanimous = (votes.first == 0) | (votes.second == 0)
    return Reliability(
        mean=mean,
        low=np.minimum(mean, _LEVELS[(cumulative < 0.05).sum(axis=1)]),
        high=np.maximum(mean, _LEVELS[(cumulative < 0.95).sum(axis=1)]),
        flagged=flagged,
        weights=weights,
        repeats=np.bincount(votes.person[repeated], minlength=people),
        consistent_repeats=np.bincount(votes.person[repeated & unanimous], minlength=people),
    )


def _careful(reliability: Floats, answers: Ints) -> float:
    """The reliability behind the best quarter of the answers."""
    if not answers.any():
        return float(_PRIOR @ _LEVELS)
    return float(np.quantile(reliability, 0.75, weights=answers, method="inverted_cdf"))
