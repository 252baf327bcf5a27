"""Lets one thread end the calls and pauses that another is waiting in."""

import threading
import time
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

import grpc

from likewise.errors import LikewiseError


class Interruption:
    def __init__(self) -> None:
        self.happened = threading.Event()
        self._calls: WeakSet[Any] = WeakSet()
        self._lock = threading.Lock()

    def interrupt(self) -> None:
        with self._lock:
            self.happened.set()
            calls = list(self._calls)
        for call in calls:
            call.cancel()

    def cover(self, call: Any) -> None:
        with self._lock:
            self._calls.add(call)
        if self.happened.is_set():
            call.cancel()


current: ContextVar[Interruption | None] = ContextVar("interruption", default=None)


def covered(call: Any) -> Any:
    """A gRPC call that has just started, which an interruption will cancel."""
    if interruption := current.get():
        interruption.cover(call)
    return call


def pause(seconds: float) -> None:
    if (interruption := current.get()) is None:
        time.sleep(seconds)
    elif interruption.happened.wait(seconds):
        raise LikewiseError(grpc.StatusCode.CANCELLED, "the call was cancelled")
