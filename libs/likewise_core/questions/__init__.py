"""Choosing which questions to ask."""

from likewise_core.questions.information import pick_questions
from likewise_core.questions.posterior import (
    Posterior,
    dump_posterior,
    fit_posterior,
    load_posterior,
)
from likewise_core.questions.sampling import VALIDATION_SHARE, Key, question_key, random_questions

__all__ = [
    "VALIDATION_SHARE",
    "Key",
    "Posterior",
    "dump_posterior",
    "fit_posterior",
    "load_posterior",
    "pick_questions",
    "question_key",
    "random_questions",
]
