"""A team learns what one member would, and takes up where a checkpoint left off."""

import threading
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest

from likewise_core.states import dump_state, load_state
from likewise_core.teams import Alone, use_executor
from tests.trainings import TRAININGS


class Threads:
    """Each member is a thread with its own copy of the work."""

    def __init__(self, size):
        self.size = size
        self.parts = [None] * size
        self.barrier = threading.Barrier(size, timeout=120)

    def run(self, work, progress):
        copies = [cloudpickle.loads(cloudpickle.dumps(work)) for _ in range(self.size)]
        with ThreadPoolExecutor(self.size) as pool:
            results = pool.map(lambda n: copies[n](Member(self, n), progress), range(self.size))
            return next(results)


class Member(Alone):
    def __init__(self, team, rank):
        self.team, self.rank, self.size = team, rank, team.size
        # The threads share torch's generator, so they take turns until their first sum.
        self.first_turn = team.__dict__.setdefault("turn", threading.Lock())
        self.first_turn.acquire()

    def sum(self, values):
        if self.first_turn:
            self.first_turn = self.first_turn.release()
        self.team.parts[self.rank] = values
        self.team.barrier.wait()
        total = sum(self.team.parts)
        self.team.barrier.wait()
        return total


class Interrupted(Alone):
    """Stops at its first checkpoint, and starts again from there."""

    saved = None

    def checkpoint(self, snapshot):
        if self.saved is None:
            self.saved = dump_state(snapshot())
            raise InterruptedError

    def resume(self):
        return self.saved and load_state(self.saved)

    def run(self, work, progress):
        with pytest.raises(InterruptedError):
            work(self, progress)
        return work(self, progress)


@pytest.fixture(scope="module", params=TRAININGS, ids=lambda training: training.__name__)
def alone(request):
    steps = []
    return request.param, request.param(lambda done, _: steps.append(done)), steps


def test_three_members_match_one(alone):
    training, expected, _ = alone
    with use_executor(Threads(3)):
        assert np.abs(training(lambda *_: None) - expected).max() < 0.02 * expected.std()


def test_a_resumed_training_repeats_no_step_and_ends_the_same(alone):
    training, expected, all_steps = alone
    steps = []
    with use_executor(Interrupted()):
        assert np.array_equal(training(lambda done, _: steps.append(done)), expected)
    assert steps == all_steps[-len(steps) :]
