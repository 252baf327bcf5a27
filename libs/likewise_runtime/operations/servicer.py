"""OperationService, over the table that all services' operations share."""

import time
from collections.abc import Iterator

import grpc
import sqlalchemy as sa

from likewise.stubs import SERVICES
from likewise.v1 import operations_pb2 as pb
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.operations.backlog import Scope, backlog, settle
from likewise_runtime.operations.rows import OPEN, OPEN_STATES, as_message
from likewise_runtime.rpc.pages import page
from likewise_runtime.storage.records import Records
from likewise_runtime.tables import operations


class OperationServicer:
    def __init__(self, records: Records) -> None:
        self._records = records

    def GetOperation(
        self, request: pb.GetOperationRequest, call: grpc.ServicerContext
    ) -> pb.GetOperationResponse:
        return pb.GetOperationResponse(operation=self._get(request.catalog, request.operation_id))

    def ListOperations(
        self, request: pb.ListOperationsRequest, call: grpc.ServicerContext
    ) -> pb.ListOperationsResponse:
        query = sa.select(operations).filter_by(catalog=request.catalog)
        if request.kind:
            query = query.filter_by(kind=request.kind)
        order = [operations.c.created, operations.c.id]
        with self._records.read() as sql:
            rows, token = page(sql, query, request, order, descending=True)
        return pb.ListOperationsResponse(operations=map(as_message, rows), next_page_token=token)

    def WatchOperation(
        self, request: pb.WatchOperationRequest, call: grpc.ServicerContext
    ) -> Iterator[pb.WatchOperationResponse]:
        sent = None
        while call.is_active():
            seen = self._records.changes()
            operation = self._get(request.catalog, request.operation_id)
            if operation != sent:
                yield pb.WatchOperationResponse(operation=(sent := operation))
            if operation.state not in OPEN_STATES:
                return
            self._records.wait(seen, 0.25)

    def CancelOperation(
        self, request: pb.CancelOperationRequest, call: grpc.ServicerContext
    ) -> pb.CancelOperationResponse:
        cancel = operations.update().filter_by(catalog=request.catalog, id=request.operation_id)
        cancel = cancel.where(OPEN).values(state=pb.OPERATION_STATE_CANCELLED, updated=time.time())
        with self._records.write() as sql:
            sql.execute(cancel)
        self._records.announce()
        operation = self._get(request.catalog, request.operation_id)
        return pb.CancelOperationResponse(operation=operation)

    def GetBacklog(
        self, request: pb.GetBacklogRequest, call: grpc.ServicerContext
    ) -> pb.GetBacklogResponse:
        with self._records.read() as sql:
            return pb.GetBacklogResponse(backlog=backlog(sql, Scope(request.catalog)))

    def Settle(
        self, request: pb.SettleRequest, call: grpc.ServicerContext
    ) -> Iterator[pb.SettleResponse]:
        if unknown := set(request.services) - set(SERVICES):
            raise InvalidArgument(f"{min(unknown)!r} is not one of {', '.join(SERVICES)}")
        for left in settle(self._records, Scope(request.catalog, list(request.services))):
            yield pb.SettleResponse(backlog=left)

    def _get(self, catalog: str, operation_id: str) -> pb.Operation:
        query = sa.select(operations).filter_by(catalog=catalog, id=operation_id)
        with self._records.read() as sql:
            row = sql.execute(query).first()
        if row is None:
            raise NotFound(f"the catalog {catalog!r} has no operation {operation_id!r}")
        return as_message(row)
