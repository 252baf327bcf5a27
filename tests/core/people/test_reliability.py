import numpy as np
import pytest

from likewise_core.people import estimate_reliability


def answer(rng, questions, positions, reliability):
    """Rows of anchor, near and far from people of the given reliability, and the true margins."""
    anchor, a, b = positions[questions.T]
    margins = np.abs(anchor - b) - np.abs(anchor - a)
    swap = (margins < 0) ^ (rng.random(len(questions)) > (1 + reliability) / 2)
    return np.where(swap[:, None], questions[:, [0, 2, 1]], questions), margins * (1 - 2 * swap)


def some_questions(rng, count, items=200):
    return np.array([rng.choice(items, 3, replace=False) for _ in range(count)]), rng.random(items)


@pytest.mark.parametrize("seed", range(5))
def test_the_metric_tells_guessers_from_careful_and_careless_people(seed):
    rng = np.random.default_rng(seed)
    truth = np.array([0.9, 0.9, 0.9, 0.9, 0.5, 0.0, -0.8])
    people = np.repeat(np.arange(7), 400)
    triplets, margins = answer(rng, *some_questions(rng, 2800), truth[people])
    found = estimate_reliability(triplets, people, margins + rng.normal(0, 0.05, 2800))
    assert found.flagged.tolist() == [False] * 5 + [True] * 2
    assert found.mean[:6] == pytest.approx(truth[:6], abs=0.15)
    assert (found.high - found.low).max() < 0.25
    assert found.weights[:4].min() > 0.85 and 0.3 < found.weights[4] < 0.8
    assert found.weights[5:].tolist() == [0, 0]


def test_a_guesser_cannot_win_by_giving_most_of_the_answers():
    rng = np.random.default_rng(0)
    people = np.repeat([0, 1], [200, 2000])
    triplets, margins = answer(rng, *some_questions(rng, 2200), np.array([0.85, 0])[people])
    assert estimate_reliability(triplets, people, margins).weights.tolist() == [1, 0]


def test_agreement_between_people_is_enough():
    rng = np.random.default_rng(0)
    questions, positions = some_questions(rng, 150)
    people = np.repeat(np.arange(5), 150)
    truth = np.array([0.85, 0.85, 0.85, 0, 0])
    triplets, _ = answer(rng, np.tile(questions, (5, 1)), positions, truth[people])
    found = estimate_reliability(triplets, people, np.zeros(750))
    assert found.flagged.tolist() == [False, False, False, True, True]


def test_repeats_are_evidence():
    rng = np.random.default_rng(0)
    questions, positions = some_questions(rng, 200)
    people = np.tile(np.repeat([0, 1], 100), 2)
    triplets, _ = answer(rng, np.tile(questions, (2, 1)), positions, 1.0 - people)
    found = estimate_reliability(triplets, people, np.zeros(400))
    assert found.repeats.tolist() == [100, 100]
    assert found.consistent_repeats[0] == 100 and 35 < found.consistent_repeats[1] < 65
    assert found.weights[0] == 1 and found.weights[1] < 0.4


def test_a_metric_that_knows_nothing_blames_nobody():
    rng = np.random.default_rng(0)
    people = np.arange(900) % 3
    triplets, _ = answer(rng, *some_questions(rng, 900), 0.9)
    found = estimate_reliability(triplets, people, rng.normal(size=900))
    assert not found.flagged.any()
    assert found.weights.min() > 0.8


def test_a_few_slips_do_not_flag_a_newcomer():
    rng = np.random.default_rng(0)
    people = np.repeat([0, 1], [500, 2])
    triplets, margins = answer(rng, *some_questions(rng, 502), np.array([0.9, -1])[people])
    found = estimate_reliability(triplets, people, margins)
    assert not found.flagged.any()
    assert found.high[1] - found.low[1] > 0.5


def test_no_answers_give_no_annotators():
    assert len(estimate_reliability(np.empty((0, 3), int), np.empty(0, int), np.empty(0)).mean) == 0


def scoring(shares, answers=60):
    """People who agree with a sure metric in exactly these shares of their answers."""
    rng = np.random.default_rng(0)
    questions, _ = some_questions(rng, answers * len(shares))
    agrees = np.concatenate([np.arange(answers) < share * answers for share in shares])
    return estimate_reliability(questions, np.arange(len(agrees)) // answers, 2.0 * agrees - 1)


def test_the_same_poor_record_is_guessing_in_a_split_team_and_not_in_a_varied_one():
    split = scoring([0.63, 0.5, 0.5, 0.5, *[0.93] * 12])
    assert split.flagged.tolist() == [True] * 4 + [False] * 12
    assert not scoring([0.63, *np.linspace(0.67, 0.93, 15)]).flagged.any()
