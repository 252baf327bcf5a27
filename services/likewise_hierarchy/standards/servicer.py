"""The RPCs of standard taxonomies."""

from collections.abc import Sequence
from typing import Any

import grpc
import sqlalchemy as sa

from likewise.v1 import standards_pb2 as pb
from likewise.v1.operations_pb2 import Operation
from likewise_formats.errors import FormatError
from likewise_formats.standards import read_category_list
from likewise_hierarchy.draft_change import DraftChange
from likewise_hierarchy.places import placements_of
from likewise_hierarchy.standards import lists
from likewise_hierarchy.standards.proposals import MAP_STANDARD
from likewise_hierarchy.standards.results import Results, filled_leaves
from likewise_hierarchy.tables import placements, standard_group_choices, standard_item_choices
from likewise_hierarchy.trees import NAME, Lens
from likewise_hierarchy.views import View, Views
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.rpc.pages import page, page_of
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction

Call = grpc.ServicerContext

_MOST_IDS = 1000


class StandardServicer:
    _views: Views
    _context: Context

    def LoadStandard(self, request: pb.LoadStandardRequest, _: Call) -> pb.LoadStandardResponse:
        self._views.require(lens := _lens(request))
        try:
            read = read_category_list(request.content)
        except FormatError as error:
            raise InvalidArgument(str(error)) from None

        def act(tx: Transaction) -> pb.LoadStandardResponse:
            lists.store(tx.sql, request.catalog, read)
            tx.schedule(NAME, *lens)
            return pb.LoadStandardResponse(operation=_start(tx, lens, read.name))

        return self._context.once(request, pb.LoadStandardResponse, act)

    def MapStandard(self, request: pb.MapStandardRequest, _: Call) -> pb.MapStandardResponse:
        with self._views.reading(lens := _lens(request)) as (sql, _view):
            name = lists.find(sql, request.catalog, request.standard).name
        return self._context.once(
            request,
            pb.MapStandardResponse,
            lambda tx: pb.MapStandardResponse(operation=_start(tx, lens, name)),
        )

    def ListStandardGroups(
        self, request: pb.ListStandardGroupsRequest, _: Call
    ) -> pb.ListStandardGroupsResponse:
        with self._views.reading(lens := _lens(request)) as (sql, view):
            if not (standards := lists.summaries(sql, request.catalog)):
                page_of(0, request)  # Refuses a bad page size or token.
                return pb.ListStandardGroupsResponse()
            results = Results(sql, lens, view, lists.find(sql, request.catalog, request.standard))
            leaves = filled_leaves(view, view.node(request.node_id))
            part, token = page_of(len(leaves), request)
            return pb.ListStandardGroupsResponse(
                groups=map(results.group, leaves[part]),
                next_page_token=token,
                mapping=results.summary(),
                standards=standards,
            )

    def ListStandardItems(
        self, request: pb.ListStandardItemsRequest, _: Call
    ) -> pb.ListStandardItemsResponse:
        c = placements.c
        with self._views.reading(lens := _lens(request)) as (sql, view):
            results = Results(sql, lens, view, lists.find(sql, request.catalog, request.standard))
            query = view.select(view.node(request.node_id), c.item_id, c.leaf)
            rows, token = page(sql, query, request, [c.item_id])
            items = results.items([(row.item_id, row.leaf) for row in rows])
            return pb.ListStandardItemsResponse(items=items, next_page_token=token)

    def ListStandardCategories(
        self, request: pb.ListStandardCategoriesRequest, _: Call
    ) -> pb.ListStandardCategoriesResponse:
        self._context.require_catalog(request.catalog)
        with self._context.read() as sql:
            loaded = lists.find(sql, request.catalog, request.standard)
        found = loaded.search(request.text)
        part, token = page_of(len(found), request)
        categories = filter(None, map(loaded.category, found[part]))
        return pb.ListStandardCategoriesResponse(categories=categories, next_page_token=token)

    def ConfirmStandardCategory(
        self, request: pb.ConfirmStandardCategoryRequest, _: Call
    ) -> pb.ConfirmStandardCategoryResponse:
        if bool(request.node_id) == bool(request.item_ids) or len(request.item_ids) > _MOST_IDS:
            raise InvalidArgument(f"give either a group or from 1 to {_MOST_IDS:,} items")
        with self._context.lock(*(lens := _lens(request))):
            with self._views.reading(lens) as (sql, view):
                loaded = lists.find(sql, request.catalog, request.standard)
                chosen = loaded.named(request.category) if request.category else ""
                column, subjects = _subjects(sql, view, request)
                change = None
                # A rebuild may replace a proposed group, and the choice would go with it.
                if chosen and request.node_id and subjects[0] not in view.settled:
                    change = DraftChange(self._context, sql, lens, view)
                    change.settle(subjects[0])
                    change.finish()

            def act(tx: Transaction) -> pb.ConfirmStandardCategoryResponse:
                if change:
                    change.write(tx)
                key = lens._asdict() | {"standard": loaded.name}
                _record(tx.sql, column, key, subjects, chosen)
                return pb.ConfirmStandardCategoryResponse(category=loaded.category(chosen))

            return self._context.once(request, pb.ConfirmStandardCategoryResponse, act)


def _lens(request: Any) -> Lens:
    return Lens(request.catalog, request.lens)


def _start(tx: Transaction, lens: Lens, standard: str) -> Operation:
    return tx.start(MAP_STANDARD, *lens, {"standard": standard})


def _subjects(
    sql: sa.Connection, view: View, request: pb.ConfirmStandardCategoryRequest
) -> tuple[sa.Column[Any], list[Any]]:
    """What a choice is about, and the column that holds those."""
    if request.node_id:
        return standard_group_choices.c.node, [view.node(request.node_id)]
    if unknown := set(request.item_ids) - placements_of(sql, view.tree, request.item_ids).keys():
        raise NotFound(f"the tree has no item {min(unknown)!r}")
    return standard_item_choices.c.item_id, sorted(set(request.item_ids))


def _record(
    sql: sa.Connection,
    column: sa.Column[Any],
    key: dict[str, str],
    subjects: Sequence[Any],
    category: str,
) -> None:
    if category:
        rows = [{**key, column.name: subject, "category": category} for subject in subjects]
        upsert(sql, column.table, rows)
    else:
        sql.execute(column.table.delete().filter_by(**key).where(column.in_(subjects)))
