"""Keeps the items of the nodes that searches name, for as long as their tree stays the same."""

from collections.abc import Callable
from threading import Lock

import grpc
from cachetools import LRUCache, cached

from likewise.stubs import Stubs
from likewise.v1 import hierarchy_pb2 as pb
from likewise_domain.search_filters import Request, resolve_nodes
from likewise_runtime.rpc.handlers import Handlers

_MOST_BYTES = 64 << 20
_BYTES_AN_ENTRY = 8192
"""More than a key takes, so that names of no node count too."""


class NodeItems:
    def __init__(self, peers: Stubs, hierarchy: Handlers) -> None:
        """`hierarchy` has that service's direct RPCs, if it runs in this process."""
        self._peers = peers
        self._direct = hierarchy.get("GetTreeRevision")
        kept: LRUCache[str, bytes] = LRUCache(_MOST_BYTES, lambda ids: len(ids) + _BYTES_AN_ENTRY)
        self._kept = cached(kept, lambda key, _: key, Lock())(_read)

    def resolve(self, request: Request, call: grpc.ServicerContext) -> bool:
        """As `resolve_nodes`."""

        def recall(key: str, read: Callable[[], bytes]) -> bytes:
            # Asked first, so that the items are at least as new as the revision that they are for.
            revision = self._revision(request, call)
            return self._kept(f"{revision} {key}", read) if revision else read()

        return resolve_nodes(self._peers, request, recall)

    def _revision(self, request: Request, call: grpc.ServicerContext) -> str:
        asked = pb.GetTreeRevisionRequest(
            catalog=request.catalog, lens=request.lens, published=request.filter.published
        )
        if self._direct is None:
            return self._peers.hierarchy.GetTreeRevision(asked).revision
        reply = self._direct(asked.SerializeToString(), call)
        return pb.GetTreeRevisionResponse.FromString(reply).revision


def _read(_key: str, read: Callable[[], bytes]) -> bytes:
    return read()
