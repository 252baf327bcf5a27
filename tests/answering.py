"""Simulated answers about the products of `tests.photos`."""

import random

from likewise.answers import NewAnswer
from tests.photos import products

SHAPE, COLOUR = 0, 1


def lead(anchor: str, a: str, b: str, by: int) -> int:
    """1 if only `a` shares the anchor's shape or colour, -1 if only `b` does, and otherwise 0."""
    own, first, second = (item_id.split("-")[by] for item_id in (anchor, a, b))
    return (own == first) - (own == second)


def simulated(count: int, by=COLOUR, annotator="", seed=0, guessing=False) -> list[NewAnswer]:
    """Answers to random questions that have a right one."""
    rng, ids, answers = random.Random(seed), [item.id for item in products()], []
    while len(answers) < count:
        anchor, a, b = rng.sample(ids, 3)
        if right := lead(anchor, a, b, by):
            options = (a, b) if guessing or right > 0 else (b, a)
            answers.append(NewAnswer(anchor, *options, annotator))
    return answers


def ids_of(question) -> tuple[str, str, str]:
    return question.anchor.item_id, question.option_a.item_id, question.option_b.item_id


def identity(question) -> tuple[str, frozenset[str]]:
    anchor, *options = ids_of(question)
    return anchor, frozenset(options)


def answer_questions(client, count: int, by=COLOUR, annotator="") -> list:
    """Answers the next questions as a careful person would, and returns them."""
    asked = []
    while len(asked) < count:
        for question in client.answers.questions(min(5, count - len(asked)), annotator):
            client.answers.give(
                question.id, {1: "a", -1: "b", 0: "tie"}[lead(*ids_of(question), by)]
            )
            asked.append(question)
    return asked


def agreement(client, by=COLOUR) -> float:
    """How often the live vectors agree with right answers."""
    ids, vectors = client.search.vectors()
    vector = dict(zip(ids, vectors, strict=True))

    def distance(one: str, other: str) -> float:
        return ((vector[one] - vector[other]) ** 2).sum()

    truth = simulated(300, by, seed=99)
    return sum(distance(a.anchor, a.near) < distance(a.anchor, a.far) for a in truth) / len(truth)
