"""The hierarchy service's RPCs."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import grpc
import sqlalchemy as sa

from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.arrays import no_progress
from likewise_hierarchy import builder, history, messages, names, publications, svg, trees, versions
from likewise_hierarchy.build_tasks import StoredDendrogram
from likewise_hierarchy.dendrograms import Dendrograms
from likewise_hierarchy.draft_change import DraftChange
from likewise_hierarchy.menu_servicer import MenuServicer
from likewise_hierarchy.places import placements_of
from likewise_hierarchy.sorting.servicer import SortingServicer
from likewise_hierarchy.standards.servicer import StandardServicer
from likewise_hierarchy.tables import edit_triplets, edits, placements
from likewise_hierarchy.trees import BUILD, NAME, Lens
from likewise_hierarchy.views import View, Views, node_id
from likewise_runtime.errors import Cancelled, InvalidArgument, ServiceError
from likewise_runtime.rpc.pages import page, page_of
from likewise_runtime.storage.records import chunks
from likewise_runtime.transaction import Transaction

Call = grpc.ServicerContext
EditReply = TypeVar("EditReply", pb.EditTreeResponse, pb.UndoEditResponse)

_MOST_IDS = 1000
_PER_MESSAGE = 2000
_TIPS, _MOST_TIPS = 40, 200


class HierarchyServicer(SortingServicer, MenuServicer, StandardServicer):
    def __init__(self, views: Views, dendrograms: Dendrograms) -> None:
        self._views, self._context, self._dendrograms = views, views.context, dendrograms

    def GetTree(self, request: pb.GetTreeRequest, _: Call) -> pb.GetTreeResponse:
        with self._views.reading(_lens(request), request.published) as (sql, view):
            return pb.GetTreeResponse(tree=messages.tree(sql, _lens(request), view))

    def BuildTree(self, request: pb.BuildTreeRequest, _: Call) -> pb.BuildTreeResponse:
        lens, params = _lens(request), builder.parameters(request)
        self._views.require(lens)
        return self._context.once(
            request,
            pb.BuildTreeResponse,
            lambda tx: pb.BuildTreeResponse(operation=tx.start(BUILD, *lens, params)),
        )

    def NameTree(self, request: pb.NameTreeRequest, _: Call) -> pb.NameTreeResponse:
        with self._views.reading(lens := _lens(request)) as (_sql, view):
            trees.require_built(view.tree)
        params = {"words": names.checked_words(self._context, request.catalog, request.words)}
        return self._context.once(
            request,
            pb.NameTreeResponse,
            lambda tx: pb.NameTreeResponse(operation=tx.start(NAME, *lens, params)),
        )

    def GetNode(self, request: pb.GetNodeRequest, _: Call) -> pb.GetNodeResponse:
        with self._views.reading(_lens(request), request.published) as (sql, view):
            children, token = view.children(node := view.node(request.node_id)), ""
            if request.page_size or request.page_token:
                part, token = page_of(len(children), request)
                children = children[part]
            return pb.GetNodeResponse(
                node=messages.illustrated_node(sql, view, node),
                ancestors=[messages.node(view, step) for step in view.outline.path(node)[:-1]],
                children=[messages.illustrated_node(sql, view, c) for c in children],
                next_page_token=token,
                tree=messages.tree(sql, _lens(request), view),
            )

    def ListNodes(self, request: pb.ListNodesRequest, _: Call) -> pb.ListNodesResponse:
        with self._views.reading(_lens(request), request.published) as (_sql, view):
            nodes = view.search(request.text, request.max_depth)
        part, token = page_of(len(nodes), request)
        found = [messages.node(view, node) for node in nodes[part]]
        return pb.ListNodesResponse(nodes=found, next_page_token=token)

    def ListNodeItems(self, request: pb.ListNodeItemsRequest, _: Call) -> pb.ListNodeItemsResponse:
        c = placements.c
        with self._views.reading(_lens(request), request.published) as (sql, view):
            query = view.select(view.node(request.node_id), c.item_id)
            rows, token = page(sql, query, request, [c.leaf, c.distance, c.item_id])
        return pb.ListNodeItemsResponse(item_ids=[row[0] for row in rows], next_page_token=token)

    def BatchGetPlacements(
        self, request: pb.BatchGetPlacementsRequest, _: Call
    ) -> pb.BatchGetPlacementsResponse:
        if len(request.item_ids) > _MOST_IDS:
            raise InvalidArgument(f"at most {_MOST_IDS:,} items can be looked up at once")
        with self._views.reading(_lens(request), request.published) as (sql, view):
            rows = placements_of(sql, view.tree, request.item_ids)
        paths = {
            leaf: [messages.node(view, step) for step in view.outline.path(leaf)[1:]]
            for leaf in {row.leaf for row in rows.values()}
        }
        found = (item for item in request.item_ids if item in rows)
        return pb.BatchGetPlacementsResponse(
            placements=[messages.placement(rows[item], paths[rows[item].leaf]) for item in found]
        )

    def EditTree(self, request: pb.EditTreeRequest, _: Call) -> pb.EditTreeResponse:
        return self._change_draft(request, history.plan_edit, pb.EditTreeResponse)

    def UndoEdit(self, request: pb.UndoEditRequest, _: Call) -> pb.UndoEditResponse:
        return self._change_draft(request, history.plan_undo, pb.UndoEditResponse)

    def ListEdits(self, request: pb.ListEditsRequest, _: Call) -> pb.ListEditsResponse:
        query = sa.select(*history.SUMMARY).where(_lens(request).rows_of(edits))
        with self._views.reading(_lens(request)) as (sql, _view):
            rows, token = page(sql, query, request, [edits.c.version], descending=True)
        return pb.ListEditsResponse(edits=map(messages.edit, rows), next_page_token=token)

    def ListEditTriplets(
        self, request: pb.ListEditTripletsRequest, _: Call
    ) -> pb.ListEditTripletsResponse:
        c = edit_triplets.c
        query = sa.select(edit_triplets).where(_lens(request).rows_of(edit_triplets))
        with self._context.read() as sql:
            rows, token = page(sql, query, request, [c.version, c.number], descending=True)
        triplets = [
            pb.EditTriplet(anchor=row.anchor, near=row.near, far=row.far, edit_version=row.version)
            for row in rows
        ]
        return pb.ListEditTripletsResponse(triplets=triplets, next_page_token=token)

    def PublishTree(self, request: pb.PublishTreeRequest, _: Call) -> pb.PublishTreeResponse:
        def act(tx: Transaction) -> pb.PublishTreeResponse:
            tree = publications.publish(self._views, tx, lens, request.version)
            return pb.PublishTreeResponse(tree=tree)

        self._views.require(lens := _lens(request))
        with self._context.lock(*lens):
            return self._context.once(request, pb.PublishTreeResponse, act)

    def ListTreeChanges(
        self, request: pb.ListTreeChangesRequest, _: Call
    ) -> pb.ListTreeChangesResponse:
        with self._context.read() as sql:
            return publications.list_changes(sql, *self._compared(sql, request), request)

    def ListMovedItems(
        self, request: pb.ListMovedItemsRequest, _: Call
    ) -> pb.ListMovedItemsResponse:
        with self._context.read() as sql:
            return publications.list_moved_items(sql, *self._compared(sql, request), request)

    def ListDisagreements(
        self, request: pb.ListDisagreementsRequest, _: Call
    ) -> pb.ListDisagreementsResponse:
        with self._views.reading(_lens(request), request.published) as (sql, view):
            return publications.list_disagreements(sql, view, view.node(request.node_id), request)

    def GetDendrogram(self, request: pb.GetDendrogramRequest, _: Call) -> pb.GetDendrogramResponse:
        return self._layout(request)[1]

    def ExportDendrogram(
        self, request: pb.ExportDendrogramRequest, _: Call
    ) -> pb.ExportDendrogramResponse:
        picture = svg.draw(self._context, request.catalog, *self._layout(request))
        return pb.ExportDendrogramResponse(svg=picture)

    def ExportTree(self, request: pb.ExportTreeRequest, _: Call) -> Iterator[pb.ExportTreeResponse]:
        with self._context.read() as sql:
            view = self._version(sql, _lens(request), request.version, request.published)
            tree = messages.tree(sql, _lens(request), view)
            for nodes in chunks(view.shown, _PER_MESSAGE):
                yield pb.ExportTreeResponse(
                    tree=tree, nodes=[messages.node(view, n) for n in nodes]
                )
            for rows in chunks(view.stream(sql, view.node("")), _PER_MESSAGE):
                ids, leaves = zip(*rows, strict=True)
                yield pb.ExportTreeResponse(tree=tree, item_ids=ids, leaf_ids=map(node_id, leaves))

    def ExportLinkage(
        self, request: pb.ExportLinkageRequest, call: Call
    ) -> Iterator[pb.ExportLinkageResponse]:
        def check() -> None:
            if not call.is_active():
                raise Cancelled("the caller has gone")

        with self._views.reading(lens := _lens(request)) as (_sql, view):
            method = view.tree.method
        key = self._dendrograms.ensure(
            lens, method, self._context.vectors(*lens), no_progress, check
        )
        ids, linkage, _dendrogram = StoredDendrogram.read(self._context.blobs, key)
        for start in range(0, len(ids) or 1, _PER_MESSAGE):
            part = slice(start, start + _PER_MESSAGE)
            rows = linkage[part].astype("<f8").tobytes()
            yield pb.ExportLinkageResponse(item_ids=ids[part], linkage=rows)

    def StreamNodeItems(
        self, request: pb.StreamNodeItemsRequest, _: Call
    ) -> Iterator[pb.StreamNodeItemsResponse]:
        with self._views.reading(_lens(request), request.published) as (sql, view):
            for rows in chunks(view.stream(sql, view.node(request.node_id)), _PER_MESSAGE):
                yield pb.StreamNodeItemsResponse(item_ids=[item for item, _leaf in rows])

    def GetTreeRevision(
        self, request: pb.GetTreeRevisionRequest, _: Call
    ) -> pb.GetTreeRevisionResponse:
        role = trees.PUBLISHED if request.published else trees.DRAFT
        with self._context.read() as sql:
            return pb.GetTreeRevisionResponse(revision=trees.revision(sql, _lens(request), role))

    def _compared(
        self, sql: sa.Connection, request: pb.ListTreeChangesRequest | pb.ListMovedItemsRequest
    ) -> tuple[View, View]:
        lens = _lens(request)
        before = self._version(sql, lens, request.from_version, published=True)
        return before, self._version(sql, lens, request.to_version, published=False)

    def _version(self, sql: sa.Connection, lens: Lens, version: int, published: bool) -> View:
        """A kept version or, for 0, a current tree."""
        if not version:
            return self._views.current(sql, lens, published)
        self._views.require(lens)
        return self._views.of(sql, versions.require(sql, lens, version))

    def _layout(
        self, request: pb.GetDendrogramRequest | pb.ExportDendrogramRequest
    ) -> tuple[str, pb.GetDendrogramResponse]:
        """The node's name and its dendrogram."""
        if not 0 <= request.max_tips <= _MOST_TIPS:
            raise InvalidArgument(
                f"max_tips must be from 1 to {_MOST_TIPS}, got {request.max_tips}"
            )
        with self._views.reading(lens := _lens(request), request.published) as (sql, view):
            node = view.node(request.node_id)
            layout = self._dendrograms.layout(sql, lens, view, node, request.max_tips or _TIPS)
        return view.outline.nodes[node].name, layout

    def _change_draft(
        self,
        request: Any,
        plan: Callable[[DraftChange, Any], history.Commit],
        reply_type: type[EditReply],
    ) -> EditReply:
        with self._context.lock(*(lens := _lens(request))):
            try:
                with self._views.reading(lens) as (sql, view):
                    commit = plan(DraftChange(self._context, sql, lens, view), request)
            except ServiceError as error:
                # A retried merge no longer finds its nodes, and must still get its first reply.
                commit = _refusing(error)
            return self._context.once(request, reply_type, lambda tx: reply_type(edit=commit(tx)))


def _lens(request: Any) -> Lens:
    return Lens(request.catalog, request.lens)


def _refusing(error: ServiceError) -> history.Commit:
    def commit(_: Transaction) -> pb.TreeEdit:
        raise error

    return commit
