"""ChangeService, over the table that all services' changes share."""

import threading
import time
from collections.abc import Iterator

import grpc

from likewise.v1 import changes_pb2 as pb
from likewise.v1.catalog_pb2 import GetCatalogRequest
from likewise.v1.catalog_pb2_grpc import CatalogServiceStub
from likewise_runtime.errors import ResourceExhausted, Unavailable
from likewise_runtime.events import cursors
from likewise_runtime.storage.records import Records

Call = grpc.ServicerContext

_HEARTBEAT_S = 15
_POLL_S = 0.5
_LEAST_PAUSE_S = 0.05
_MOST_WATCHERS = 48
"""Each holds one of the gateway's threads for as long as it likes."""


class ChangeServicer:
    def __init__(
        self, records: Records, catalogs: CatalogServiceStub, stopping: threading.Event
    ) -> None:
        self._records = records
        self._catalogs = catalogs
        self._stopping = stopping
        self._places = threading.Semaphore(_MOST_WATCHERS)

    def ListChanges(self, request: pb.ListChangesRequest, _: Call) -> pb.ListChangesResponse:
        self._catalogs.GetCatalog(GetCatalogRequest(catalog=request.catalog))
        return self._read(request)

    def WatchChanges(
        self, request: pb.WatchChangesRequest, call: Call
    ) -> Iterator[pb.WatchChangesResponse]:
        if not self._places.acquire(blocking=False):
            raise ResourceExhausted(
                f"this gateway has {_MOST_WATCHERS} watchers already; use ListChanges or a webhook"
            )
        try:
            yield from self._watch(request, call)
        finally:
            self._places.release()

    def _watch(
        self, request: pb.WatchChangesRequest, call: Call
    ) -> Iterator[pb.WatchChangesResponse]:
        asked = pb.ListChangesRequest(
            catalog=request.catalog, cursor=request.cursor, types=request.types
        )
        heartbeat = 0.0
        while call.is_active():
            if self._stopping.is_set():
                raise Unavailable("the gateway is stopping; go on from the last cursor")
            seen, is_due = self._records.changes("catalog"), time.monotonic() >= heartbeat
            page = self.ListChanges(asked, call) if is_due else self._read(asked)
            if page.changes or is_due:
                yield pb.WatchChangesResponse(changes=page.changes, cursor=page.cursor)
                heartbeat = time.monotonic() + _HEARTBEAT_S
            asked.cursor = page.cursor
            if not page.more:
                time.sleep(_LEAST_PAUSE_S)
                self._records.wait(seen, _POLL_S, "catalog")

    def _read(self, request: pb.ListChangesRequest) -> pb.ListChangesResponse:
        with self._records.read() as sql:
            return cursors.read(sql, request)
