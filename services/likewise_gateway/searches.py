"""What a search needs from the services above search: a node's items, and whether a lens exists."""

from collections.abc import Iterator
from typing import Any

import grpc

from likewise.stubs import Stubs, descriptor_of
from likewise.v1 import hierarchy_pb2, triplets_pb2
from likewise.v1 import search_pb2 as pb
from likewise_runtime.errors import ServiceError, status_of
from likewise_runtime.names import DEFAULT
from likewise_runtime.rpc.handlers import Handlers, parser_of

Call = grpc.ServicerContext

_PARSE = {method.name: parser_of(method) for method in descriptor_of("search").methods}
_NO_SUCH_ITEM = (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.FAILED_PRECONDITION)


class Searches:
    """Passes bytes on like any forwarder, and calls other services only where it has to."""

    def __init__(self, peers: Stubs, onward: Handlers) -> None:
        self._peers = peers
        self._onward = dict(onward)

    def handlers(self) -> Handlers:
        return {
            "SearchSimilar": self._similar,
            "SearchText": self._text,
            "GetIndex": self._index,
            "ExportVectors": self._vectors,
        }

    def _similar(self, data: bytes, call: Call) -> Any:
        request = _PARSE["SearchSimilar"](data)
        if request.filter.node_id:
            return self._within(
                request, pb.SearchAmongRequest(similar=request)
            ).similar.SerializeToString()
        try:
            reply = self._onward["SearchSimilar"](data, call)
        except (ServiceError, grpc.RpcError) as error:
            if status_of(error)[0] in _NO_SUCH_ITEM:
                self._require_lens(request)
            raise
        if not pb.SearchSimilarResponse.FromString(reply).matches:
            self._require_lens(request)
        return reply

    def _text(self, data: bytes, call: Call) -> Any:
        request = _PARSE["SearchText"](data)
        if request.filter.node_id:
            return self._within(
                request, pb.SearchAmongRequest(text=request)
            ).text.SerializeToString()
        return self._onward["SearchText"](data, call)

    def _index(self, data: bytes, call: Call) -> Any:
        reply = self._onward["GetIndex"](data, call)
        if not pb.GetIndexResponse.FromString(reply).index.item_count:
            self._require_lens(_PARSE["GetIndex"](data))
        return reply

    def _vectors(self, data: bytes, call: Call) -> Iterator[bytes]:
        self._require_lens(_PARSE["ExportVectors"](data))
        yield from self._onward["ExportVectors"](data, call)

    def _within(self, request: Any, query: pb.SearchAmongRequest) -> pb.SearchAmongResponse:
        asked = hierarchy_pb2.StreamNodeItemsRequest(
            catalog=request.catalog,
            lens=request.lens,
            published=request.filter.published,
            node_id=request.filter.node_id,
        )
        # Read first: gRPC hides the cause when a stream of requests fails.
        parts = self._peers.hierarchy.StreamNodeItems(asked)
        items = [pb.SearchAmongRequest(item_ids=part.item_ids) for part in parts]
        return self._peers.search.SearchAmong(iter([query, *items]))

    def _require_lens(self, request: Any) -> None:
        """To the search service a lens that does not exist is one without an index yet."""
        named = {"catalog": request.catalog, "lens": request.lens}
        if request.lens == DEFAULT:
            return
        if not self._peers.search.GetIndex(pb.GetIndexRequest(**named)).index.item_count:
            self._peers.triplets.GetLens(triplets_pb2.GetLensRequest(**named))
