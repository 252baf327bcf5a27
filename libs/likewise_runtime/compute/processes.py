"""Heavy arithmetic in child processes, which leaves the servers responsive and can be stopped."""

import multiprocessing
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from likewise_runtime.compute import headroom
from likewise_runtime.errors import ResourceExhausted

T = TypeVar("T")
Progress = Callable[[int, int], None]

_WARM_CHILDREN = 3


@dataclass(frozen=True)
class Task(Generic[T]):
    """A call that can be pickled."""

    function: Callable[..., T]
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    def __call__(self, progress: Progress) -> T:
        return self.function(progress, *self.args, **self.kwargs)


def portable(error: Exception) -> Exception:
    """A copy that can be sent to another process, with its traceback as a note."""
    trace = "".join(traceback.format_exception(error))
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In the worker process:\n{trace}")
    return copy


class Compute(Protocol):
    def run(
        self, task: Callable[[Progress], T], progress: Progress, check: Callable[[], None]
    ) -> T:
        """Runs a picklable task elsewhere. `check` is called often, and raises to stop it."""

    def close(self) -> None: ...


class ChildProcesses:
    """Keeps a few children warm, because importing SciPy costs more than most tasks."""

    def __init__(self) -> None:
        self._idle: list[_Child] = []
        self._lock = threading.Lock()

    def run(
        self, task: Callable[[Progress], T], progress: Progress, check: Callable[[], None]
    ) -> T:
        with self._lock:
            child = self._idle.pop() if self._idle else None
        if child is None or child.has_ended():
            child = _Child()
        try:
            kind, value, reusable = child.run(task, progress, check)
        except BaseException:
            child.stop()
            raise
        with self._lock:
            keep = reusable and len(self._idle) < _WARM_CHILDREN
            if keep:
                self._idle.append(child)
        if not keep:
            child.stop()
        if kind == "error":
            raise value
        result: T = value
        return result

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().stop()


class _Child:
    def __init__(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        # Its standard input stays open and silent, and ends when this process does, however it
        # ends. A session of its own keeps Ctrl-C from reaching it first. -P keeps files in the
        # current folder from being imported.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "likewise_runtime.compute.child", str(theirs.fileno())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        theirs.close()
        self._pipe.send(sys.path)
        self._confined = False

    def run(
        self, task: Callable[[Progress], Any], progress: Progress, check: Callable[[], None]
    ) -> tuple[str, Any, bool]:
        try:
            self._pipe.send(task)
            while True:
                check()
                if self._confined != headroom.is_wanted():
                    self._confined = not self._confined
                    headroom.confine(self._process.pid, self._confined)
                if self._pipe.poll(0.1):
                    kind, value, reusable = self._pipe.recv()
                    if kind != "progress":
                        return kind, value, reusable
                    progress(*value)
        except (EOFError, ConnectionError):
            raise ResourceExhausted(
                f"the worker process ended with status {self._process.wait()}; "
                "it may have run out of memory"
            ) from None

    def has_ended(self) -> bool:
        ended = self._process.poll() is not None
        if ended:
            self.stop()
        return ended

    def stop(self) -> None:
        self._process.kill()
        with suppress(OSError):
            self._process.communicate()
        self._pipe.close()
