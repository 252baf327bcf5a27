"""A token bucket for each key."""

import threading
import time
from collections.abc import Callable

BURST_SECONDS = 10
"""A key that was idle may spend this many seconds' calls at once, as a page of photos does."""


class RateLimits:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._buckets: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def wait_of(self, key_id: str, rate: float, cost: float = 1) -> float:
        """Takes `cost` tokens and gives 0, or takes none and gives the seconds until it could."""
        burst = max(1, rate * BURST_SECONDS)
        cost = min(cost, burst)
        with self._lock:
            now = self._clock()
            tokens, then = self._buckets.get(key_id, (burst, now))
            tokens = min(burst, tokens + (now - then) * rate)
            self._buckets[key_id] = tokens - cost * (tokens >= cost), now
        return max(0, (cost - tokens) / rate)
