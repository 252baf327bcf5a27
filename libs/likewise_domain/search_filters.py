"""Prepares a filter for the search service, which lies below the trees and knows no nodes."""

from collections.abc import Callable
from functools import partial

import grpc

from likewise._base import pages
from likewise.stubs import Stubs
from likewise.v1 import hierarchy_pb2
from likewise.v1 import search_pb2 as pb
from likewise_formats.errors import quoted
from likewise_formats.filters import (
    NODE,
    Comparison,
    Filter,
    FilterError,
    comparisons,
    parse_filter,
)
from likewise_formats.tags import tag_key
from likewise_runtime.errors import InvalidArgument, NotFound, status_of

MOST_NODES = 10

Request = pb.SearchSimilarRequest | pb.SearchTextRequest | pb.ExportRelatedRequest
Recall = Callable[[str, Callable[[], bytes]], bytes]
"""Gives a node's serialised `NodeItems`: those that it keeps under a key, or else reads them."""


def parsed(expression: str) -> Filter:
    """A mistake is INVALID_ARGUMENT."""
    try:
        return parse_filter(expression)
    except FilterError as error:
        raise InvalidArgument(str(error)) from None


def resolve_nodes(peers: Stubs, request: Request, recall: Recall = lambda _, read: read()) -> bool:
    """Fills in `filter.nodes`, and tells whether that changed the request."""
    narrowed = request.filter
    named = {c.value: c for c in comparisons(parsed(narrowed.expression), NODE)}
    if not (named or narrowed.node_id or narrowed.nodes):
        return False
    del narrowed.nodes[:]
    if narrowed.node_id:
        by_id = partial(_items_under, peers, request, narrowed.node_id)
        narrowed.nodes.add().MergeFromString(recall(f"id {narrowed.node_id}", by_id))
    for count, (name, comparison) in enumerate(named.items()):
        if count == MOST_NODES:
            raise _mistake(comparison, f"it names more than the limit of {MOST_NODES} nodes")
        if not (found := recall(f"name {name}", partial(_by_id_or_path, peers, request, name))):
            tree = "published" if narrowed.published else "draft"
            raise _mistake(comparison, f"the {tree} tree has no node or path {quoted(name)}")
        (node := narrowed.nodes.add()).MergeFromString(found)
        node.node = name
    return True


def _mistake(comparison: Comparison, problem: str) -> InvalidArgument:
    return InvalidArgument(str(FilterError(comparison.value_position, problem)))


def _by_id_or_path(peers: Stubs, request: Request, name: str) -> bytes:
    if not name.strip():
        return b""
    try:
        return _items_under(peers, request, name)
    except (NotFound, grpc.RpcError) as error:
        if status_of(error)[0] != grpc.StatusCode.NOT_FOUND:
            raise
    wanted = _levels(name)
    listing = hierarchy_pb2.ListNodesRequest(
        catalog=request.catalog,
        lens=request.lens,
        published=request.filter.published,
        max_depth=len(wanted),
    )
    paths: dict[str, list[str]] = {}
    for page in pages(peers.hierarchy.ListNodes, listing):
        for node in page.nodes:
            paths[node.id] = paths[node.parent_id] + _levels(node.name) if node.parent_id else []
            if paths[node.id] == wanted:
                return _items_under(peers, request, node.id)
    return b""


def _levels(path: str) -> list[str]:
    return [tag_key(level) for level in path.split(">")]


def _items_under(peers: Stubs, request: Request, node_id: str) -> bytes:
    asked = hierarchy_pb2.StreamNodeItemsRequest(
        catalog=request.catalog,
        lens=request.lens,
        published=request.filter.published,
        node_id=node_id,
    )
    found = pb.NodeItems(node=node_id)
    for part in peers.hierarchy.StreamNodeItems(asked):
        found.item_ids.extend(part.item_ids)
    return found.SerializeToString()
