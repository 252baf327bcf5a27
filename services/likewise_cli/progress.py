"""Progress bars on stderr, with rate and time left."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from google.protobuf.message import Message
from tqdm import tqdm

from likewise import Client
from likewise.v1 import operations_pb2 as pb

Result = TypeVar("Result", bound=Message)


def bar(label: str, total: int | None, unit: str = "item", **options: Any) -> "tqdm[Any]":
    """In a log file it is redrawn less often."""
    every = 0.2 if sys.stderr.isatty() else 5
    options = {"mininterval": every, "miniters": 0, "dynamic_ncols": True} | options
    return tqdm(desc=label, total=total, unit=unit, **options)


class _Stages:
    """One bar at a time, for whatever is being worked on."""

    def __init__(self) -> None:
        self._label = ""
        self._bar: tqdm[Any] | None = None

    def show(self, label: str, done: int, total: int, unit: str = "step") -> None:
        if self._bar is None or label != self._label:
            self.finish()
            self._label, self._bar = label, bar(label, total, unit, initial=done, delay=1)
        self._bar.total = total or None
        self._bar.bar_format = None if total else "{desc}: {elapsed}"
        self._bar.update(done - self._bar.n)

    def show_operation(self, operation: pb.Operation) -> None:
        self.show(operation.stage or "Waiting to start", operation.done, operation.total)

    def finish(self, completed: bool = True) -> None:
        if self._bar is not None:
            if completed and self._bar.total:
                self._bar.n = self._bar.total
            self._bar.close()
            self._bar = None


@contextmanager
def _stages() -> Iterator[_Stages]:
    stages = _Stages()
    try:
        yield stages
        stages.finish()
    finally:
        stages.finish(completed=False)


def settle(client: Client, services: Sequence[str] = ()) -> None:
    """Waits until these services, or all, have caught up."""
    most = 0

    def show(backlog: pb.Backlog) -> None:
        nonlocal most
        waiting = {service.service: service.items for service in backlog.services}
        running = [
            o for o in backlog.operations if o.stage and o.state == pb.OPERATION_STATE_RUNNING
        ]
        if left := waiting.get("embedding"):
            most = max(most, left)
            stages.show("Embedding", most - left, most, "item")
        elif running:
            stages.show_operation(running[0])

    with _stages() as stages:
        client.operations.settle(services, show)


def follow(client: Client, operation: pb.Operation, result_type: type[Result]) -> Result:
    """Waits for an operation's result. Ctrl-C cancels the operation."""
    try:
        with _stages() as stages:
            return client.operations.result(operation, result_type, stages.show_operation)
    except KeyboardInterrupt:
        client.operations.cancel(operation.id)
        raise
