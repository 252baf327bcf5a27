"""The benchmarks' stopwatch."""

import time


def timed(function, *arguments):
    """What the call returns, and the seconds that it took."""
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start
