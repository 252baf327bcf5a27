"""Long-running work."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import grpc
from google.protobuf.message import Message

from likewise._base import Part, pages
from likewise.errors import LikewiseError, code_numbered
from likewise.v1 import operations_pb2 as pb

Result = TypeVar("Result", bound=Message)


class Operations(Part):
    def get(self, operation_id: str) -> pb.Operation:
        request = pb.GetOperationRequest(operation_id=operation_id)
        return self._rpc.operations.GetOperation(request).operation

    def list(self, kind: str = "") -> Iterator[pb.Operation]:
        """Newest first."""
        for page in pages(self._rpc.operations.ListOperations, pb.ListOperationsRequest(kind=kind)):
            yield from page.operations

    def cancel(self, operation_id: str) -> pb.Operation:
        request = pb.CancelOperationRequest(operation_id=operation_id)
        return self._rpc.operations.CancelOperation(request).operation

    def wait(
        self, operation: pb.Operation, on_progress: Callable[[pb.Operation], None] | None = None
    ) -> pb.Operation:
        """Returns the operation once it has succeeded, and raises if it fails or is cancelled."""
        request = pb.WatchOperationRequest(catalog=operation.catalog, operation_id=operation.id)
        for change in self._rpc.operations.WatchOperation(request):
            operation = change.operation
            if on_progress:
                on_progress(operation)
        if operation.state == pb.OPERATION_STATE_FAILED:
            raise LikewiseError(code_numbered(operation.error_code), operation.error)
        if operation.state != pb.OPERATION_STATE_SUCCEEDED:
            raise LikewiseError(grpc.StatusCode.CANCELLED, f"{operation.kind} was cancelled")
        return operation

    def result(
        self,
        operation: pb.Operation,
        result_type: type[Result],
        on_progress: Callable[[pb.Operation], None] | None = None,
    ) -> Result:
        """Waits, and returns the operation's result."""
        result = result_type()
        if not self.wait(operation, on_progress).result.Unpack(result):
            raise TypeError(f"the result of {operation.kind} is not a {result_type.__name__}")
        return result

    def backlog(self) -> pb.Backlog:
        """The background work that the catalog waits for."""
        return self._rpc.operations.GetBacklog(pb.GetBacklogRequest()).backlog

    def settle(
        self, services: Sequence[str] = (), on_progress: Callable[[pb.Backlog], None] | None = None
    ) -> None:
        """Waits until these services, or all, have caught up with every earlier request."""
        for reply in self._rpc.operations.Settle(pb.SettleRequest(services=services)):
            if on_progress:
                on_progress(reply.backlog)
