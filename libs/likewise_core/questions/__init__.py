"""Choosing which questions to ask."""

from likewise_core.questions.batches import Batch, choose_questions
from likewise_core.questions.draws import VALIDATION_SHARE, Key, question_key, random_questions
from likewise_core.questions.information import pick_questions
from likewise_core.questions.posterior import (
    Posterior,
    dump_posterior,
    fit_posterior,
    load_posterior,
)

__all__ = [
    "VALIDATION_SHARE",
    "Batch",
    "Key",
    "Posterior",
    "choose_questions",
    "dump_posterior",
    "fit_posterior",
    "load_posterior",
    "pick_questions",
    "question_key",
    "random_questions",
]
