"""Whether a candidate metric replaces the live one."""

from dataclasses import dataclass

import numpy as np

from likewise_core.metric.judging import Evidence

FEWEST_ANSWERS = 10
FEWEST_TAGGED_ITEMS = 10
MOST_DAMAGE = 0.2


@dataclass(frozen=True)
class Decision:
    promote: bool
    reason: str
    """One sentence for a person, with the figures that decided."""


def decide_promotion(candidate: Evidence, live: Evidence) -> Decision:
    """Compares two metrics on the same held-out answers or, failing those, held-out tags."""
    if not np.array_equal(candidate.answers.triplets, live.answers.triplets):
        raise ValueError("the two metrics must be measured on the same answers")
    if candidate.damage > max(MOST_DAMAGE, live.damage):
        return Decision(
            False,
            f"It tears apart {candidate.damage:.0%} of look-alike pairs; "
            f"the limit is {MOST_DAMAGE:.0%} and the live metric has {live.damage:.0%}.",
        )
    answers = int(np.count_nonzero(candidate.answers.weights * ~candidate.answers.ties))
    if answers >= FEWEST_ANSWERS:
        better = (candidate.log_loss or 0.0) < (live.log_loss or 0.0) - 1e-4
        return Decision(
            better,
            f"It {_verb(better)} the live metric on {answers} held-out answers: "
            f"log-loss {candidate.log_loss:.3f} against {live.log_loss:.3f}, "
            f"accuracy {candidate.accuracy:.1%} against {live.accuracy:.1%}.",
        )
    items = len(candidate.tag_scores)
    if items >= FEWEST_TAGGED_ITEMS:
        better = (candidate.tag_agreement or 0.0) > (live.tag_agreement or 0.0) + 1e-4
        return Decision(
            better,
            f"It {_verb(better)} the live metric on the tags of {items} held-out items: "
            f"neighbours agree {candidate.tag_agreement:.1%} against {live.tag_agreement:.1%}.",
        )
    return Decision(
        False,
        f"There is too little to judge it on: {answers} held-out answers and {items} held-out "
        f"tagged items, where {FEWEST_ANSWERS} answers or {FEWEST_TAGGED_ITEMS} items are needed.",
    )


def _verb(better: bool) -> str:
    return "beats" if better else "does not beat"
