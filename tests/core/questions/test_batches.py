import numpy as np
import pytest

from likewise_core.encoders import RELEASED
from likewise_core.questions import choose_questions, question_key
from tests.core.catalogs import answers_by, make_catalog


def is_validation(questions):
    return questions.sum(axis=1) % 10 == 0


@pytest.mark.parametrize("picker", ["information", "bayes-factor"])
def test_validation_questions_are_never_picked_and_are_spread_over_the_batch(picker):
    catalog = make_catalog(60)
    answers = answers_by(catalog.colour, 40)
    asked = {question_key(*rows) for rows in answers.triplets.tolist()}
    batch = choose_questions(
        picker,
        catalog.features,
        RELEASED,
        answers,
        200,
        np.random.default_rng(0),
        is_validation=is_validation,
        exclude=asked,
        vectors=catalog.features["token"],
    )
    assert np.array_equal(is_validation(batch.questions), ~batch.picked)
    assert (~batch.picked[:100]).sum() == 10 and 180 < len(batch.questions) < 220
    assert not asked & {question_key(*rows) for rows in batch.questions.tolist()}
