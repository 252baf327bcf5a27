"""Keeps one service running: its gRPC server, its events, its operations and its tidying."""

import logging
import threading
import time
from collections.abc import Callable

from likewise.stubs import descriptor_of
from likewise.v1 import operations_pb2 as pb
from likewise_runtime.consumer import Consumer
from likewise_runtime.context import Context
from likewise_runtime.errors import is_transient, status_of
from likewise_runtime.operation_rows import OPEN
from likewise_runtime.rpc import Server, handlers_of
from likewise_runtime.service import Service
from likewise_runtime.tables import operations, outbox, replies
from likewise_runtime.worker import Worker

log = logging.getLogger(__name__)

_POLL_S = 0.5
_SWEEP_S = 600
_DAY_S = 24 * 3600


class Host:
    def __init__(self, context: Context, service: Service, server: Server) -> None:
        self._context = context
        self._service = service
        self._server = server
        self._worker = Worker(context, service.jobs)
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []
        self._sweep_at = 0.0
        descriptor = descriptor_of(context.service)
        server.start({descriptor: handlers_of(descriptor, service.servicer)})

    def resume(self) -> None:
        """Takes up at once what an earlier process left. Only for a service's sole replica."""
        name = self._context.service
        left = operations.update().filter_by(service=name, state=pb.OPERATION_STATE_RUNNING)
        failed = outbox.update().filter_by(consumer=name).where(outbox.c.attempts > 0)
        with self._context.records.write() as sql:
            sql.execute(left.values(state=pb.OPERATION_STATE_PENDING))
            sql.execute(failed.values(not_before=0))

    def start_work(self) -> None:
        # Repairs that the first sweep asks for must be in the backlog before anyone settles.
        self._guarded(self._sweep)
        for step in (Consumer(self._context, self._service).step, self._worker.step, self._sweep):
            name = f"{self._context.service}-loop"
            thread = threading.Thread(target=self._loop, args=[step], name=name, daemon=True)
            thread.start()
            self._threads.append(thread)

    def ask_to_stop(self) -> None:
        self._stopping.set()
        self._context.records.announce()

    def stop_work(self) -> None:
        self.ask_to_stop()
        for thread in self._threads:
            thread.join(30)
        self._worker.stop()

    def close(self) -> None:
        self._server.stop(grace=2)
        self._service.close()

    def _loop(self, step: Callable[[], bool]) -> None:
        while True:
            seen = self._context.records.changes
            if self._stopping.is_set():
                return
            if not self._guarded(step):
                self._context.records.wait(seen, _POLL_S)

    def _guarded(self, step: Callable[[], bool]) -> bool:
        try:
            return step()
        except Exception as error:
            if not is_transient(status_of(error)[0]):
                log.exception("%s will try again", self._context.service)
            self._stopping.wait(_POLL_S)
            return False

    def _sweep(self) -> bool:
        now = time.time()
        if now < self._sweep_at:
            return False
        self._sweep_at = now + 10
        ended = operations.delete().filter_by(service=self._context.service, background=False)
        with self._context.records.write() as sql:
            sql.execute(ended.where(~OPEN, operations.c.updated < now - 7 * _DAY_S))
            sql.execute(replies.delete().where(replies.c.created < now - _DAY_S))
        self._service.sweep()
        self._sweep_at = now + _SWEEP_S
        return False
