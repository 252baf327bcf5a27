"""Whether a candidate metric replaces the live one."""

import math
from dataclasses import dataclass

import numpy as np

from likewise_core.metric.evidence import Evidence

FEWEST_ANSWERS = 10
FEWEST_TAGGED_ITEMS = 10
MOST_DAMAGE = 0.2
LIVE_METRIC = "the live metric"

_LEAST_GAIN = 1e-3
_LEAD_OVER_COIN_PER_ANSWER = 0.005
_LEAD_OVER_COIN_IN_ALL = 3.0


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str
    """One sentence for a person, with the figures that decided."""


def decide_promotion(candidate: Evidence, live: Evidence, rival: str = LIVE_METRIC) -> Decision:
    """Compares two metrics on the same held-out answers or, failing those, held-out tags.

    `rival` is what the reason calls the metric of `live`.
    """
    if not np.array_equal(candidate.answers.triplets, live.answers.triplets):
        raise ValueError("the two metrics must be measured on the same answers")
    if candidate.damage > max(MOST_DAMAGE, live.damage):
        return Decision(
            False,
            f"It tears apart {candidate.damage:.0%} of look-alike pairs; "
            f"the limit is {MOST_DAMAGE:.0%} and {rival} has {live.damage:.0%}.",
        )
    answers = int(np.count_nonzero(candidate.answers.weights * ~candidate.answers.ties))
    if answers >= FEWEST_ANSWERS:
        return _by_answers(candidate, live, answers, rival)
    items = len(candidate.tag_scores)
    if items >= FEWEST_TAGGED_ITEMS:
        ours, theirs = candidate.tag_agreement or 0.0, live.tag_agreement or 0.0
        return _decision(
            ours > theirs + _LEAST_GAIN,
            rival,
            f"the tags of {items} held-out items: neighbours agree {ours:.1%} against {theirs:.1%}",
        )
    return Decision(
        False,
        f"There is too little to judge it on: {answers} held-out answers and {items} held-out "
        f"tagged items, where {FEWEST_ANSWERS} answers or {FEWEST_TAGGED_ITEMS} items are needed.",
    )


def _by_answers(candidate: Evidence, live: Evidence, answers: int, rival: str) -> Decision:
    ours, theirs = candidate.log_loss or 0.0, live.log_loss or 0.0
    figures = (
        f"{answers} held-out answers: log-loss {ours:.3f} against {theirs:.3f}, "
        f"accuracy {candidate.accuracy:.1%} against {live.accuracy:.1%}"
    )
    better = ours < theirs - _LEAST_GAIN
    # On random clicks both metrics score as a coin does, and either would win half the time.
    lead = min(_LEAD_OVER_COIN_PER_ANSWER, _LEAD_OVER_COIN_IN_ALL / len(candidate.answers))
    if better and ours > math.log(2) - lead:
        return Decision(False, f"It does no better than a coin on {figures}.")
    return _decision(better, rival, figures)


def _decision(better: bool, rival: str, evidence: str) -> Decision:
    verb = "beats" if better else "does not beat"
    return Decision(better, f"It {verb} {rival} on {evidence}.")
