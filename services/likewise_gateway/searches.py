"""What a search needs from the services above search: a node's items, and whether a lens exists."""

from collections.abc import Iterator, Sequence
from typing import Any

import grpc

from likewise.stubs import Stubs, descriptor_of
from likewise.v1 import search_pb2 as pb
from likewise.v1 import triplets_pb2
from likewise_domain.search_filters import Request
from likewise_gateway.node_items import NodeItems
from likewise_runtime.errors import InvalidArgument, ServiceError, status_of
from likewise_runtime.names import DEFAULT
from likewise_runtime.rpc.handlers import Handlers, parser_of

Call = grpc.ServicerContext

_PARSE = {method.name: parser_of(method) for method in descriptor_of("search").methods}
_NO_SUCH_ITEM = (grpc.StatusCode.NOT_FOUND, grpc.StatusCode.FAILED_PRECONDITION)
_MOST_QUERIES = 100
_MOST_MATCHES = 10_000


class Searches:
    """Passes bytes on like any forwarder, and calls other services only where it has to."""

    def __init__(self, peers: Stubs, onward: Handlers, nodes: NodeItems) -> None:
        self._nodes = nodes
        self._peers = peers
        self._onward = dict(onward)

    def handlers(self) -> Handlers:
        return {
            "SearchSimilar": self._similar,
            "SearchText": self._text,
            "BatchSearch": self._batch,
            "ExportRelated": self._related,
            "GetIndex": self._index,
            "ExportVectors": self._vectors,
        }

    def _similar(self, data: bytes, call: Call) -> Any:
        request = _PARSE["SearchSimilar"](data)
        data = self._with_nodes(request, data, call)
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
        data = self._with_nodes(_PARSE["SearchText"](data), data, call)
        return self._onward["SearchText"](data, call)

    def _index(self, data: bytes, call: Call) -> Any:
        reply = self._onward["GetIndex"](data, call)
        if not pb.GetIndexResponse.FromString(reply).index.item_count:
            self._require_lens(_PARSE["GetIndex"](data))
        return reply

    def _vectors(self, data: bytes, call: Call) -> Iterator[bytes]:
        self._require_lens(_PARSE["ExportVectors"](data))
        yield from self._onward["ExportVectors"](data, call)

    def _related(self, data: bytes, call: Call) -> Iterator[bytes]:
        request = _PARSE["ExportRelated"](data)
        self._require_lens(request)
        yield from self._onward["ExportRelated"](self._with_nodes(request, data, call), call)

    def _batch(self, data: bytes, call: Call) -> bytes:
        request: pb.BatchSearchRequest = _PARSE["BatchSearch"](data)
        if not 1 <= len(request.queries) <= _MOST_QUERIES:
            raise InvalidArgument(f"a batch holds from 1 to {_MOST_QUERIES} queries")
        if sum(max(query.limit, 0) for query in request.queries) > _MOST_MATCHES:
            raise InvalidArgument(f"a batch's limits can add up to {_MOST_MATCHES:,}")
        reply = pb.BatchSearchResponse()
        for query in request.queries:
            try:
                reply.results.add(matches=self._matches(request, query, call))
            except (ServiceError, grpc.RpcError) as error:
                code, message = status_of(error)
                if code not in (*_NO_SUCH_ITEM, grpc.StatusCode.INVALID_ARGUMENT):
                    raise
                reply.results.add(error_code=code.value[0], error=message)
        if all(result.error_code for result in reply.results):
            named = pb.GetIndexRequest(catalog=request.catalog, lens=request.lens)
            self._index(named.SerializeToString(), call)
        return reply.SerializeToString()

    def _matches(
        self, batch: pb.BatchSearchRequest, query: pb.SearchQuery, call: Call
    ) -> Sequence[pb.Match]:
        given = {field.name: value for field, value in query.ListFields()}
        given |= {"catalog": batch.catalog, "lens": batch.lens, "with_details": batch.with_details}
        if (words := given.pop("words", None)) is None:
            data = pb.SearchSimilarRequest(**given).SerializeToString()
            return pb.SearchSimilarResponse.FromString(self._similar(data, call)).matches
        if query.item_ids or query.text or query.vector:
            raise InvalidArgument("words go without item_ids, text and vector")
        data = pb.SearchTextRequest(text=words, **given).SerializeToString()
        return pb.SearchTextResponse.FromString(self._text(data, call)).matches

    def _with_nodes(self, request: Request, data: bytes, call: Call) -> bytes:
        return request.SerializeToString() if self._nodes.resolve(request, call) else data

    def _require_lens(self, request: Any) -> None:
        """To the search service a lens that does not exist is one without an index yet."""
        named = {"catalog": request.catalog, "lens": request.lens}
        if request.lens == DEFAULT:
            return
        if not self._peers.search.GetIndex(pb.GetIndexRequest(**named)).index.item_count:
            self._peers.triplets.GetLens(triplets_pb2.GetLensRequest(**named))
