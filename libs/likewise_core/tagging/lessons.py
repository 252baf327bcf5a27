"""Accepts and rejects as evidence, without a refit.

Each decided tag's log-odds get a local correction: the mode of a Gaussian process whose prior is
the model's own score, and whose observations are the decisions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import expit, logit

from likewise_core.arrays import Features, Floats, Ints
from likewise_core.tagging.distance import take
from likewise_core.tagging.terms import ItemTags

MAX_DECIDED_ITEMS = 2000
_VARIANCE = 6.0
_SHARPNESS = 2
_NEWTON_STEPS = 20
_SURE = 1e-4


class Model(Protocol):
    """What scores tags and can be taught."""

    @property
    def tags(self) -> tuple[str, ...]: ...

    def embed(self, features: Features) -> Features:
        """Features in the form that the other methods take."""

    def score(self, embedded: Features, item_ids: Sequence[str] = ()) -> Floats:
        """[item, tag] probabilities. The items named are left out of their own scores."""

    def group_of(self, column: int) -> int:
        """Tags of one group share a similarity."""

    def similarity(self, a: Features, b: Features, group: int) -> Floats:
        """[a, b], from 0 to 1."""


@dataclass(frozen=True)
class _GroupLessons:
    group: int
    columns: Ints
    decided: Features
    row_of: Mapping[str, int]
    pull: Floats
    """[decided item, column]"""


class Lessons:
    """What people's decisions on some items add to a model's scores."""

    def __init__(self, model: Model, embedded: Features, decisions: Mapping[str, ItemTags]) -> None:
        """`decisions` is by item id, in the order of the rows of `embedded`."""
        self._model = model
        self._groups: list[_GroupLessons] = []
        column_of = {tag: column for column, tag in enumerate(model.tags)}
        verdicts = np.full((len(decisions), len(model.tags)), np.nan, np.float32)
        for row, item in enumerate(decisions.values()):
            for tag in (item.accepted | item.rejected) & column_of.keys():
                verdicts[row, column_of[tag]] = tag in item.accepted
        known = ~np.isnan(verdicts)
        decided_columns = np.flatnonzero(known.any(axis=0))
        if not len(decided_columns):
            return
        # Scored as strangers, so a decision that the last fit has absorbed is not counted twice.
        prior = _log_odds(model.score(embedded))
        item_ids = list(decisions)
        groups = np.array([model.group_of(column) for column in decided_columns.tolist()])
        for group in np.unique(groups).tolist():
            columns = decided_columns[groups == group]
            rows = np.flatnonzero(known[:, columns].any(axis=1))
            decided = take(embedded, rows)
            covariance = self._covariance(decided, decided, group)
            pull = np.zeros((len(rows), len(columns)), np.float32)
            for place, column in enumerate(columns):
                seen = np.flatnonzero(known[rows, column])
                pull[seen, place] = _mode(
                    covariance[np.ix_(seen, seen)],
                    prior[rows[seen], column],
                    verdicts[rows[seen], column],
                )
            row_of = {item_ids[row]: place for place, row in enumerate(rows)}
            self._groups.append(_GroupLessons(group, columns, decided, row_of, pull))

    def _covariance(self, a: Features, b: Features, group: int) -> Floats:
        return _VARIANCE * self._model.similarity(a, b, group) ** _SHARPNESS

    def score(self, embedded: Features, item_ids: Sequence[str] = ()) -> Floats:
        """The model's scores, corrected by the decisions on other items."""
        scores = self._model.score(embedded, item_ids)
        for lessons in self._groups:
            covariance = self._covariance(embedded, lessons.decided, lessons.group)
            for row, item_id in enumerate(item_ids):
                if item_id in lessons.row_of:
                    covariance[row, lessons.row_of[item_id]] = 0
            shift = covariance @ lessons.pull
            scores[:, lessons.columns] = expit(_log_odds(scores[:, lessons.columns]) + shift)
        return scores


def _log_odds(scores: Floats) -> Floats:
    odds: Floats = logit(np.clip(scores, _SURE, 1 - _SURE))
    return odds


def _mode(covariance: Floats, prior: Floats, verdicts: Floats) -> Floats:
    """Solves pull = verdicts - sigmoid(prior + covariance @ pull) by Newton's method."""

    def loss(pull: Floats) -> float:
        shift = covariance @ pull
        odds = prior + shift
        return float(np.sum(np.logaddexp(0, odds) - verdicts * odds) + pull @ shift / 2)

    covariance = covariance.astype(np.float64)
    pull = np.zeros(len(prior))
    for _ in range(_NEWTON_STEPS):
        p = expit(prior + covariance @ pull)
        residual = verdicts - p - pull
        if np.abs(residual).max() < 1e-3:
            break
        step = np.linalg.solve(np.eye(len(p)) + (p * (1 - p))[:, None] * covariance, residual)
        while loss(pull + step) > loss(pull):
            step /= 2
        pull += step
    return pull
