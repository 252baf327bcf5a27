"""Trees, nodes and edits as API messages."""

from typing import Any

import sqlalchemy as sa

from likewise.v1 import hierarchy_pb2 as pb
from likewise_hierarchy.places import CONFIRMED, GIVEN, PREDICTED
from likewise_hierarchy.trees import PUBLISHED, Lens, find
from likewise_hierarchy.views import View, node_id
from likewise_runtime.operations.rows import timestamp

_REPRESENTATIVES = 6


def tree(sql: sa.Connection, lens: Lens, view: View) -> pb.Tree:
    row, published = view.tree, find(sql, lens, PUBLISHED)
    return pb.Tree(
        version=row.version,
        published=row.role == PUBLISHED,
        metric_version=row.metric_version,
        settings=pb.TreeSettings(method=row.method, depth=row.depth, width=row.width),
        item_count=row.item_count,
        node_count=len(view.shown),
        published_version=published.version if published else 0,
        words=row.words,
        settled_leaf_count=len(view.outline.settled_leaves()),
        confirmed_count=view.standings.get(CONFIRMED, 0),
        given_count=view.standings.get(GIVEN, 0),
        predicted_count=view.standings.get(PREDICTED, 0),
        adopted=row.adopted,
        filed=row.filed,
        changed_since_published=published is not None
        and (row.version, row.settlement) != (published.version, published.settlement),
        create_time=timestamp(row.created) if row.version else None,
    )


def node(view: View, number: int) -> pb.TreeNode:
    stored = view.outline.nodes[number]
    return pb.TreeNode(
        id=node_id(number),
        parent_id="" if stored.parent is None else node_id(stored.parent),
        name=stored.name,
        size=view.sizes[number],
        depth=len(view.outline.path(number)) - 1,
        child_count=len(view.children(number)),
        renamed=stored.renamed,
        pinned=stored.pinned,
        settled=number in view.settled,
        shop_categories=stored.sources,
        rest=stored.is_rest,
    )


def illustrated_node(sql: sa.Connection, view: View, number: int) -> pb.TreeNode:
    message = node(view, number)
    message.representative_item_ids.extend(view.typical(sql, number, _REPRESENTATIVES))
    return message


def placement(row: sa.Row[*tuple[Any, ...]], path: list[pb.TreeNode]) -> pb.Placement:
    standings = pb.STANDING_PREDICTED, pb.STANDING_GIVEN, pb.STANDING_CONFIRMED
    return pb.Placement(
        item_id=row.item_id,
        path=path,
        standing=standings[row.standing],
        confidence=row.confidence if row.standing == PREDICTED else None,
    )


def edit(row: Any) -> pb.TreeEdit:
    return pb.TreeEdit(
        version=row.version,
        description=row.description,
        node_id=node_id(row.node),
        create_time=timestamp(row.created),
    )
