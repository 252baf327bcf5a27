"""One run of an operation, as its job sees it."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Concatenate, ParamSpec, TypeVar

import sqlalchemy as sa

from likewise.v1 import operations_pb2 as pb
from likewise_runtime.compute.processes import Progress, Task
from likewise_runtime.context import Context
from likewise_runtime.errors import Cancelled
from likewise_runtime.tables import operations
from likewise_runtime.transaction import Transaction

P = ParamSpec("P")
T = TypeVar("T")


class Run:
    def __init__(self, context: Context, row: sa.Row[Any]) -> None:
        self.id: str = row.id
        self.kind: str = row.kind
        self.catalog: str = row.catalog
        self.lens: str = row.lens
        self.params: dict[str, Any] = row.params
        self.background: bool = row.background
        self.origin: float = row.origin
        self.lease: str = row.lease
        self.trace: str = row.trace
        self.stopped = threading.Event()
        self.still_mine = sa.and_(
            operations.c.id == row.id,
            operations.c.lease == row.lease,
            operations.c.state == pb.OPERATION_STATE_RUNNING,
        )
        self._context = context
        self._stage = ""
        self._reported = 0.0

    def check(self) -> None:
        """Raises once the operation is cancelled or the service is stopping."""
        if self.stopped.is_set():
            raise Cancelled("the operation was stopped")

    def progress(self, done: int, total: int, stage: str | None = None) -> None:
        """Reports progress, and checks. Do not call it inside a transaction."""
        self.check()
        if stage in (None, self._stage) and time.monotonic() - self._reported < 0.5:
            return
        self._stage, self._reported = stage or self._stage, time.monotonic()
        values = {"stage": self._stage, "done": done, "total": total, "updated": time.time()}
        with self._context.records.write(lazy=True) as sql:
            sql.execute(operations.update().where(self.still_mine).values(values))

    @contextmanager
    def write(self, *, lazy: bool = False) -> Iterator[Transaction]:
        """A transaction that is refused if this run was cancelled or another has taken over."""
        with self._context.write(lazy=lazy) as tx:
            touch = operations.update().where(self.still_mine).values(updated=time.time())
            if not tx.sql.execute(touch).rowcount:
                self.stopped.set()
            self.check()
            yield tx

    def compute(
        self,
        stage: str,
        function: Callable[Concatenate[Progress, P], T],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Calls a module-level `function(progress, ...)` in another process."""
        self.progress(0, 0, stage)
        return self._context.compute.run(Task(function, args, kwargs), self.progress, self.check)
