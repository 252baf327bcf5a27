"""Follows one request across RPCs, events and operations, as a W3C `traceparent`.

The trace id is always carried, since logs name it. Spans are recorded only while `exporting`.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, Protocol

HEADER = "traceparent"

Kind = Literal["SERVER", "CONSUMER", "INTERNAL"]

_TRACEPARENT = re.compile(r"00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}")
_MOST_CAUSES = 32

_current: ContextVar[str] = ContextVar(HEADER, default="")


class Span(Protocol):
    traceparent: str

    def end(self, error: Exception | None) -> None: ...


class Recorder(Protocol):
    def start(self, component: str, name: str, kind: Kind, causes: Sequence[str]) -> Span: ...


_recorders: list[Recorder] = []


def current() -> str:
    """What to hand on to the work that this work causes. Empty outside any span."""
    return _current.get()


def trace_of(error: BaseException | None = None) -> str:
    """The id of the trace in which `error` was raised, or else of the current one."""
    return str(getattr(error, "trace_id", _current.get()[3:35]))


@contextmanager
def exporting(recorder: Recorder) -> Iterator[None]:
    _recorders.append(recorder)
    try:
        yield
    finally:
        _recorders.remove(recorder)


@contextmanager
def span(component: str, name: str, kind: Kind, causes: Sequence[str]) -> Iterator[None]:
    """Continues the first cause's trace and links the others. Without one, a trace begins."""
    causes = list(filter(_TRACEPARENT.fullmatch, dict.fromkeys(causes)))[:_MOST_CAUSES]
    recorded = _recorders[-1].start(component, name, kind, causes) if _recorders else None
    outer = _current.get()
    _current.set(recorded.traceparent if recorded else causes[0] if causes else _new_trace())
    failure = None
    try:
        yield
    except Exception as error:
        failure = error
        # A failure is often logged further out, once its span has ended.
        vars(error).setdefault("trace_id", trace_of())
        raise
    finally:
        # Not `reset`: the garbage collector may close an abandoned stream in another context.
        _current.set(outer)
        if recorded:
            recorded.end(failure)


def _new_trace() -> str:
    digits = os.urandom(24).hex()
    return f"00-{digits[:32]}-{digits[32:]}-01"
