"""Random questions, and the rules that every question obeys."""

from collections.abc import Set

import numpy as np

from likewise_core.arrays import Bools, Features, Ints
from likewise_core.encoders import RELEASED, Encoders, row_count, with_role
from likewise_core.metric.blocks import squared_lengths

VALIDATION_SHARE = 0.1
"""The share of questions that is drawn at random, kept for judging and never trained on."""

Key = tuple[int, int, int]

_SAME = 0.02
_GLANCE = 64
_ENUMERATED_ITEMS = 30


def question_key(anchor: int, one: int, other: int) -> Key:
    """What identifies a question, whichever side each option is shown on."""
    return (anchor, one, other) if one < other else (anchor, other, one)


def random_questions(
    features: Features,
    count: int,
    rng: np.random.Generator,
    *,
    exclude: Set[Key] = frozenset(),
    candidates: Ints | None = None,
    encoders: Encoders = RELEASED,
) -> Ints:
    """Up to `count` different rows of (anchor, A, B), with the sides in random order.

    None is in `exclude` or shows two near-identical items. With `candidates`, all come from that
    list. Fewer come back when the pool has no more to offer.
    """
    if candidates is None:
        candidates = _any_questions(row_count(features), 2 * (count + len(exclude)) + 1000, rng)
    shuffled = candidates[rng.permutation(len(candidates))]
    return allowed(features, encoders, shuffled, count, rng, exclude)


def allowed(
    features: Features,
    encoders: Encoders,
    questions: Ints,
    count: int,
    rng: np.random.Generator,
    exclude: Set[Key],
) -> Ints:
    """The first `count` of `questions` that may be asked, with their sides shuffled."""
    found: dict[Key, None] = {}
    step = count + 100
    for start in range(0, len(questions), step):
        part = questions[start : start + step]
        part = part[~_shows_twins(features, encoders, part)]
        keys = (question_key(*row) for row in part.tolist())
        found.update((key, None) for key in keys if key not in exclude)
        if len(found) >= count:
            break
    kept = np.array(list(found)[:count], dtype=np.int64).reshape(-1, 3)
    kept[:, 1:] = rng.permuted(kept[:, 1:], axis=1)
    return kept


def _any_questions(items: int, draws: int, rng: np.random.Generator) -> Ints:
    # Listing a small pool's questions finds the last unasked one, which drawing could miss.
    if items <= _ENUMERATED_ITEMS:
        return np.indices((items,) * 3).reshape(3, -1).T
    return rng.integers(items, size=(draws, 3))


def _shows_twins(features: Features, encoders: Encoders, questions: Ints) -> Bools:
    """The first encoder that reads either of two items decides: their photos, if they have any."""
    first, second = questions.ravel(), np.roll(questions, 1, axis=1).ravel()
    twins, undecided = first == second, np.arange(len(first))
    for encoder in encoders:
        main, present = features[encoder.main.name], encoder.main.present(features)
        pairs = undecided[present[first[undecided]] & present[second[undecided]]]
        undecided = undecided[~(present[first[undecided]] | present[second[undecided]])]
        # Most pairs are far enough apart in a few columns already.
        compared = [main[:, :_GLANCE], main]
        # A backbone barely sees colour, and two colours of one product make a fair question.
        compared += [
            block.euclidean(features)
            for block in with_role([encoder], "colour")
            if block.name in features
        ]
        for rows in compared:
            pairs = pairs[squared_lengths(rows[first[pairs]] - rows[second[pairs]]) < _SAME]
        twins[pairs] = True
    return np.asarray(twins.reshape(-1, 3).any(axis=1))
