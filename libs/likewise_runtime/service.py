"""What a service gives the runtime."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa
from google.protobuf.message import Message

from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.loops import Step
from likewise_runtime.operations.run import Run

Handler = Callable[[Event], None]
Job = Callable[[Run], Message | None]


def _nothing(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Service:
    """Returned by `build(context)` in each service's `service.py`."""

    servicer: object
    tables: sa.MetaData
    """When a catalog is deleted, so are its rows in every table that has a `catalog` column.

    The same goes for a lens, and tables that also have a `lens` column.
    """
    handlers: Mapping[Topic, Handler] = field(default_factory=dict)
    """Each must be safe to repeat. One for a deleted catalog or lens runs before its rows go."""
    jobs: Mapping[str, Job] = field(default_factory=dict)
    """By kind of operation. Each must be safe to start again, and may return a result."""
    direct: Sequence[str] = ()
    """Unary RPCs that take less time than forwarding them does, and do not depend on who calls.

    A gateway in the same process calls them as functions.
    """
    batch_items: int = 4096
    """Waiting events are merged into one of about this many items, or more if that is quick."""
    sweep: Callable[[], None] = _nothing
    """Called once all services are up and then every ten minutes, to tidy and to repair."""
    close: Callable[[], None] = _nothing
    steps: Sequence[Step] = ()
    """Each is repeated in a thread of its own, for work that nobody is to wait for."""
    further: Mapping[str, object] = field(default_factory=dict)
    """Servicers of other gRPC services on the same port, by the name of their proto file."""
