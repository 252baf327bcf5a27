"""What answers say about the people who gave them, and about the use of asking for more."""

from likewise_core.people.curve import Estimate, Trend, accuracy, gain, trend
from likewise_core.people.reliability import Reliability, estimate_reliability
from likewise_core.people.weights import FOLDS, Weighing, weigh_answers

__all__ = [
    "FOLDS",
    "Estimate",
    "Reliability",
    "Trend",
    "Weighing",
    "accuracy",
    "estimate_reliability",
    "gain",
    "trend",
    "weigh_answers",
]
