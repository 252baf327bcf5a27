"""Fifty people answering at once, against one person alone: in a quiet system and a busy one."""

import argparse
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.latency import training
from benchmarks.reporting import print_header
from benchmarks.scale import ANSWERS, ingest, simulated_answers
from benchmarks.served import Served, served
from benchmarks.timing import timed

PEOPLE = 50
_PAUSE_S = 1.0


def answering(server: Served, name: str, people: int, pause: float, seconds: float) -> float:
    """Each person waits up to twice `pause` before each question. Returns its p99."""
    client, end = server.client, time.monotonic() + seconds
    asking, saving = [], []

    def person(number: int) -> None:
        while time.monotonic() < end:
            time.sleep(random.uniform(0, 2 * pause))
            (question,), took = timed(client.answers.questions, 1, f"{name} {number}")
            asking.append(took)
            saving.append(timed(client.answers.give, question.id, random.choice("ab"))[1])

    before = sum(server.process.cpu_times()[:2])
    with ThreadPoolExecutor(people) as pool:
        list(pool.map(person, range(people)))
    cpu = (sum(server.process.cpu_times()[:2]) - before) / len(asking)
    figures = [*np.percentile(asking, [50, 99]), *np.percentile(saving, [50, 99]), cpu]
    print(f"| {name} | {len(asking):,} |", *(f"{1000 * x:.1f} |" for x in figures), flush=True)
    return figures[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--seconds", type=float, default=60, help="of each row")
    parser.add_argument("--keep", type=Path, help="a folder for the home and logs, or a kept one")
    options = parser.parse_args()
    with served(options.data, options.keep) as server:
        client = server.client
        if client.catalogs.get().item_count != options.items:
            ingest(client, options.data, options.items)
            client.answers.add(simulated_answers(options.data, options.items, ANSWERS))
        for _ in range(2):
            client.answers.questions(1, "warm-up")
            client.operations.settle()
        columns = "Question p50, ms", "p99", "Answer p50, ms", "p99", "Server CPU for both, ms"
        print_header(f"{options.items:,} items", "Answers", *columns)
        alone = answering(server, "One person", 1, 2 * _PAUSE_S / PEOPLE, options.seconds)
        client.operations.settle()
        together = answering(server, f"{PEOPLE} people", PEOPLE, _PAUSE_S, options.seconds)
        with training(client, options.data, options.items, promote=True):
            name = f"{PEOPLE} people, with training and re-indexing without pause"
            busy = answering(server, name, PEOPLE, _PAUSE_S, options.seconds)
    print(
        f"\nThe question's p99 is {together / alone:.1f} and {busy / alone:.1f} times one person's."
    )


if __name__ == "__main__":
    main()
