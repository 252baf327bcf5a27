"""Threads that repeat a step until they are stopped, and outlast any outage."""

import logging
import threading
import time
from collections.abc import Callable

from likewise.stubs import SERVICES
from likewise_runtime.errors import DISK_FULL, is_outage, status_of
from likewise_runtime.storage.records import Records

log = logging.getLogger(__name__)

Step = Callable[[], bool]
"""Says whether it did something, in which case it is called again at once."""

_POLL_S = 0.5
_WARN_EVERY_S = 30


class Loops:
    def __init__(self, name: str, records: Records) -> None:
        self._name = name
        # The relay has work whenever any service has.
        self._woken_as = name if name in SERVICES else ""
        self._records = records
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._warn_at = 0.0

    def start(self, *steps: Step) -> None:
        for step in steps:
            name = f"{self._name}-loop"
            thread = threading.Thread(target=self._loop, args=[step], name=name, daemon=True)
            thread.start()
            self._threads.append(thread)

    def attempt(self, step: Step) -> bool:
        try:
            return step()
        except Exception as error:
            code, message = status_of(error)
            if not is_outage(code) and not message.startswith(DISK_FULL):
                log.exception("%s will try again", self._name)
            elif time.monotonic() > self._warn_at and not self._stopping.is_set():
                self._warn_at = time.monotonic() + _WARN_EVERY_S
                log.warning("%s will try again: %s", self._name, message)
            self._stopping.wait(_POLL_S)
            return False

    def ask_to_stop(self) -> None:
        self._stopping.set()
        self._records.announce()

    def stop(self) -> None:
        self.ask_to_stop()
        for thread in self._threads:
            thread.join(30)

    def _loop(self, step: Step) -> None:
        while True:
            seen = self._records.changes(self._woken_as)
            if self._stopping.is_set():
                return
            if not self.attempt(step):
                self._records.wait(seen, _POLL_S, self._woken_as)
