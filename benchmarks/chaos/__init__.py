"""Breaks or upgrades a cluster while people work, and then checks that nothing was lost."""

import random
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from benchmarks.chaos.faults import Faults
from benchmarks.chaos.followers import Followers
from benchmarks.chaos.load import Load
from benchmarks.chaos.network import Network
from benchmarks.chaos.upgrade import Upgrade
from benchmarks.chaos.verdict import await_quiet, problems
from likewise import Client, LikewiseError
from likewise_cli.cluster.local import LocalCluster

_AFTER_AN_UPGRADE_S = 15


@dataclass(frozen=True)
class Report:
    faults: Counter[str]
    acknowledged: dict[str, int]
    answers_while_down: dict[str, list[float]]
    """Seconds from asking for a question to the answer's acknowledgement, by what was down."""
    longest_waits: dict[str, float]
    """By kind of work, in seconds."""
    seconds: float
    seconds_to_converge: float
    problems: list[str]


def run(
    cluster: LocalCluster,
    count: int,
    seed: int,
    kinds: Sequence[str] | None = None,
    say=lambda _: None,
    *,
    network: Network | None = None,
    upgrade: Upgrade | None = None,
    encoder_seconds: float = 0,
) -> Report:
    """Every kind of fault comes once before any comes again. An upgrade comes before them all.

    The word encoder changes every `encoder_seconds`, unless that is 0.
    """
    rng, started = random.Random(seed), time.monotonic()

    def note(text: str) -> None:
        say(f"{time.monotonic() - started:5.0f} s  {text}")

    with ExitStack() as stack:
        catalog = f"chaos-{uuid.uuid4().hex[:8]}"
        client = stack.enter_context(Client(cluster.targets["gateway"], catalog=catalog))
        load = Load(client, seed, encoder_seconds)
        faults, done, waiting = Faults(cluster, load, rng, network), Counter(), []
        kinds = kinds or faults.kinds
        load.stock()
        started = time.monotonic()
        if upgrade:
            with load.working(released=True):
                upgrade.roll(note)
        followers = stack.enter_context(Followers(client, seed))
        with load.working():
            time.sleep(_AFTER_AN_UPGRADE_S if upgrade else 0)
            for number in range(count):
                waiting = waiting or rng.sample(kinds, len(kinds))
                done[kind := waiting.pop()] += 1
                note(f"fault {number + 1}: {kind}")
                faults.inflict(kind)
                time.sleep(rng.uniform(0, 1.5))
        ended = time.monotonic()
        note("waiting for the services to catch up by themselves")
        found = [*load.problems, *await_quiet(client)]
        converged = time.monotonic()
        try:
            found.extend(problems(cluster, client, load, followers))
        except LikewiseError as error:
            found.append(f"the results cannot be read: {error}")
    counts = load.counts | {"webhook deliveries": len(followers.received)}
    if network:
        counts["commits without a reply"] = sum(one.commits_lost for one in network.links.values())
    times = ended - started, converged - ended
    return Report(done, counts, faults.answers_while_down, load.longest_waits, *times, found)
