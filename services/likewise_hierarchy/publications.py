"""Publishing the draft, and comparing it with the published tree and the merchant's categories."""

import json
import time
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2
from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.hierarchy.comparison import disagreements, node_changes
from likewise_hierarchy import messages, moves, tallies, trees, versions
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import ARCHIVED, BUILD, PUBLISHED, RETIRED, Lens
from likewise_hierarchy.views import View, Views, node_id
from likewise_runtime.errors import Aborted
from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.rpc.pages import PageRequest, page, page_of
from likewise_runtime.transaction import Transaction

_EXAMPLES = 12

_OLD, _NEW = placements.alias("published"), placements.alias("draft")


def publish(views: Views, tx: Transaction, lens: Lens, version: int) -> pb.Tree:
    draft = trees.require_built(trees.find(tx.sql, lens))
    if version not in (0, draft.version):
        raise Aborted(f"the draft is now version {draft.version}, not {version}; review it again")
    view = views.of(tx.sql, draft)
    if earlier := trees.find(tx.sql, lens, PUBLISHED):
        is_same = earlier.version == draft.version and earlier.settlement == draft.settlement
        versions.put_away(tx.sql, lens, earlier, RETIRED if is_same else ARCHIVED)
        if is_same:
            tx.schedule(BUILD, *lens)
        elif earlier.version == draft.version:
            # Confirmations leave the draft its number, and two kept versions cannot share one.
            trees.update(tx.sql, draft, version=draft.version + 1)
            draft = trees.require_built(trees.find(tx.sql, lens))
    copy = replace(draft, role=PUBLISHED, created=time.time(), placer_key="")
    copy = replace(copy, id=trees.insert(tx.sql, lens, copy, view.outline))
    columns = [column for column in placements.c if column.name != "tree"]
    rows = sa.select(sa.literal(copy.id), *columns).where(placements.c.tree == draft.id)
    tx.sql.execute(placements.insert().from_select([placements.c.tree, *columns], rows))
    tallies.copy(tx.sql, draft.id, copy.id)
    tx.record(ChangeType.MENU_PUBLISHED, lens.catalog, lens=lens.lens, version=copy.version)
    moves.record_replacement(tx, lens, earlier, copy)
    return messages.tree(tx.sql, lens, replace(view, tree=copy))


def list_changes(
    sql: sa.Connection, published: View, draft: View, request: PageRequest
) -> pb.ListTreeChangesResponse:
    counts = _in_both(published, draft, sa.func.count()).group_by(_OLD.c.leaf, _NEW.c.leaf)
    flows = {(old, new): items for old, new, items in sql.execute(counts)}
    changes = node_changes(published.outline, draft.outline, flows)
    part, token = page_of(len(changes), request)
    return pb.ListTreeChangesResponse(
        changes=[
            pb.NodeChange(
                node_id=node_id(change.node),
                published_path=change.before,
                draft_path=change.after,
                renamed=change.renamed,
                moved=change.moved,
                items_gained=change.gained,
                items_lost=change.lost,
            )
            for change in changes[part]
        ],
        next_page_token=token,
        published_version=published.tree.version,
        draft_version=draft.tree.version,
        change_count=len(changes),
        moved_item_count=sum(items for (old, new), items in flows.items() if old != new),
    )


def list_moved_items(
    sql: sa.Connection, published: View, draft: View, request: PageRequest
) -> pb.ListMovedItemsResponse:
    moved = _in_both(published, draft, _OLD.c.item_id).where(_OLD.c.leaf != _NEW.c.leaf)
    rows, token = page(sql, moved, request, [_OLD.c.item_id])
    items = [
        pb.MovedItem(
            item_id=item,
            published_path=published.outline.names(old),
            draft_path=draft.outline.names(new),
        )
        for old, new, item, *_ in rows
    ]
    return pb.ListMovedItemsResponse(items=items, next_page_token=token)


def list_disagreements(
    sql: sa.Connection, view: View, node: int, request: PageRequest
) -> pb.ListDisagreementsResponse:
    c = placements.c
    query = view.select(node, c.leaf, c.categories, sa.func.count()).where(c.categories != "")
    rows = sql.execute(query.group_by(c.leaf, c.categories)).all()
    paths = {text: tuple(map(tuple, json.loads(text))) for text in {row[1] for row in rows}}
    texts = {categories: text for text, categories in paths.items()}
    counts = {(leaf, paths[text]): items for leaf, text, items in rows}
    found = disagreements(counts)
    part, token = page_of(len(found), request)
    reply = pb.ListDisagreementsResponse(
        next_page_token=token,
        categorised_item_count=sum(counts.values()),
        disagreeing_item_count=sum(row.items for row in found),
    )
    for row in found[part]:
        these = view.select(row.leaf, c.item_id).where(c.categories == texts[row.categories])
        reply.disagreements.add(
            node_id=node_id(row.leaf),
            node_path=view.outline.names(row.leaf),
            category=catalog_pb2.CategoryPath(levels=row.categories[0]),
            item_count=row.items,
            item_ids=sql.scalars(these.order_by(c.distance).limit(_EXAMPLES)),
            usual_category=catalog_pb2.CategoryPath(levels=row.usual),
            usual_share=row.usual_share,
        )
    return reply


def _in_both(
    published: View, draft: View, column: sa.ColumnElement[Any]
) -> sa.Select[*tuple[Any, ...]]:
    """Each item's published leaf and draft leaf, and one more column."""
    pairs = sa.select(_OLD.c.leaf, _NEW.c.leaf, column).where(_OLD.c.item_id == _NEW.c.item_id)
    return pairs.where(_OLD.c.tree == published.tree.id, _NEW.c.tree == draft.tree.id)
