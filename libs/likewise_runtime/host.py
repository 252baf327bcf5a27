"""Keeps one service running: its gRPC server, its events, its operations and its tidying."""

import time

from likewise.stubs import descriptor_of
from likewise.v1 import operations_pb2 as pb
from likewise_runtime.context import Context
from likewise_runtime.events.consumer import Consumer, Inbox
from likewise_runtime.events.dead_letters import replay_inherited
from likewise_runtime.loops import Loops
from likewise_runtime.operations.rows import OPEN
from likewise_runtime.operations.worker import Worker
from likewise_runtime.rpc.handlers import Handlers, direct, handlers_of
from likewise_runtime.rpc.server import Server
from likewise_runtime.service import Service
from likewise_runtime.tables import operations, outbox, replies
from likewise_runtime.telemetry import work_metrics

SWEEP_LOCK = "#sweep"
"""Whoever holds this lock of a service keeps it from tidying. No catalog can have the name."""

_SWEEP_S = 600
_DAY_S = 24 * 3600


class Host:
    def __init__(self, context: Context, service: Service, server: Server, inbox: Inbox) -> None:
        self._context = context
        self._service = service
        self._server = server
        self._consumer = Consumer(context, service, inbox)
        self._worker = Worker(context, service.jobs)
        self._loops = Loops(context.service, context.records)
        self._sweep_at = 0.0
        work_metrics.declare(context.service, service.handlers, service.jobs)
        descriptor = descriptor_of(context.service)
        handlers = handlers_of(descriptor, service.servicer)
        further = {descriptor_of(name): servicer for name, servicer in service.further.items()}
        server.start({descriptor: handlers} | {d: handlers_of(d, s) for d, s in further.items()})
        self.direct: Handlers = {
            name: direct(context.service, descriptor.methods_by_name[name], handlers[name])
            for name in service.direct
        }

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
        self._loops.attempt(self._sweep)
        self._loops.start(self._consumer.step, self._worker.step, self._sweep, *self._service.steps)

    def ask_to_stop(self) -> None:
        self._loops.ask_to_stop()

    def stop_work(self) -> None:
        self._loops.stop()
        self._worker.stop()

    def close(self) -> None:
        self._server.stop()
        self._service.close()

    def _sweep(self) -> bool:
        now = time.time()
        if now < self._sweep_at:
            return False
        self._sweep_at = now + 10
        ended = operations.delete().filter_by(service=self._context.service, background=False)
        with self._context.records.write(self._context.service) as sql:
            sql.execute(ended.where(~OPEN, operations.c.updated < now - 7 * _DAY_S))
            sql.execute(replies.delete().where(replies.c.created < now - _DAY_S))
            replay_inherited(sql, self._context.service)
        with self._context.lock(SWEEP_LOCK):
            self._service.sweep()
        self._sweep_at = now + _SWEEP_S
        return False
