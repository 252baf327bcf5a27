"""The learning loop: from what people said to a candidate metric, and whether it should go live."""

from likewise_core.learning.comparison import Comparison, Contestant, compare
from likewise_core.learning.curve import Curve
from likewise_core.learning.judgments import Judgment, Judgments
from likewise_core.learning.learner import Learner, NetworkFit
from likewise_core.learning.loop import Outcome, learn

__all__ = [
    "Comparison",
    "Contestant",
    "Curve",
    "Judgment",
    "Judgments",
    "Learner",
    "NetworkFit",
    "Outcome",
    "compare",
    "learn",
]
