"""Work that several processes can share. Alone is the default; a caller can choose a cluster.

The mathematics is written once, against `Team`. With one member it is the ordinary loop.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

from numpy.typing import NDArray

from likewise_core.arrays import Floats, Progress

A = TypeVar("A")
B = TypeVar("B")

Snapshot = tuple[dict[str, NDArray[Any]], dict[str, str]]
"""Tensors and metadata, as a safetensors file holds them."""


class Team(Protocol):
    """One member's view. All members make the same calls in the same order."""

    @property
    def rank(self) -> int: ...

    @property
    def size(self) -> int: ...

    def sum(self, values: Floats) -> Floats:
        """The sum of every member's `values`."""

    def resume(self) -> Snapshot | None:
        """The last checkpoint of an interrupted attempt at this work."""

    def checkpoint(self, snapshot: Callable[[], Snapshot]) -> None:
        """Offers a point to resume from."""


Work = Callable[[Team, Progress], Snapshot]


class Executor(Protocol):
    def run(self, work: Work, progress: Progress) -> Snapshot:
        """Runs `work` on every member of a team, and returns the first member's result."""

    def map(self, function: Callable[[A], B], arguments: Iterable[A]) -> Iterator[B]:
        """Independent calls, with their results in order."""


class Alone:
    """A team of one, and the executor that has only that."""

    rank = 0
    size = 1

    def sum(self, values: Floats) -> Floats:
        return values

    def resume(self) -> Snapshot | None:
        return None

    def checkpoint(self, snapshot: Callable[[], Snapshot]) -> None:
        """There is nobody to take over."""

    def run(self, work: Work, progress: Progress) -> Snapshot:
        return work(self, progress)

    def map(self, function: Callable[[A], B], arguments: Iterable[A]) -> Iterator[B]:
        return map(function, arguments)


_current: ContextVar[Executor | None] = ContextVar("executor", default=None)


def executor() -> Executor:
    return _current.get() or Alone()


@contextmanager
def use_executor(chosen: Executor) -> Iterator[None]:
    token = _current.set(chosen)
    try:
        yield
    finally:
        _current.reset(token)
