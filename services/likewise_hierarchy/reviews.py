"""What in a menu is worth a person's look: doubted and moved items, and mixed leaves."""

import numpy as np
import sqlalchemy as sa

from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.hierarchy.edits import divide_items
from likewise_core.hierarchy.outline import ROOT, Node
from likewise_core.hierarchy.taxonomy import Taxonomy
from likewise_hierarchy import messages
from likewise_hierarchy.names import Namer
from likewise_hierarchy.places import GIVEN, PREDICTED
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View, node_id
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.rpc.pages import page

_MOST_OFFERS = 50
_LARGE_LEAF = 20
_LEAVES_EXAMINED = 40
_ITEMS_EXAMINED = 96
_LEAST_PART = 0.2


def list_items(
    sql: sa.Connection, view: View, request: pb.ListReviewItemsRequest
) -> pb.ListReviewItemsResponse:
    c = placements.c
    elsewhere = c.other_leaf.in_(view.outline.leaves()) & (c.other_leaf != c.leaf)
    conditions = {
        pb.REVIEW_KIND_MISFILED: (c.standing == GIVEN) & elsewhere,
        pb.REVIEW_KIND_MOVED: (c.standing == PREDICTED) & elsewhere,
        pb.REVIEW_KIND_FILED: (c.standing == PREDICTED) & c.confidence.is_not(None),
    }
    if request.kind not in conditions:
        raise InvalidArgument("say which kind of items to list: misfiled, moved or filed")
    query = sa.select(placements).filter_by(tree=view.tree.id).where(conditions[request.kind])
    order = [sa.func.coalesce(c.confidence, 0.0), c.item_id]
    rows, token = page(sql, query, request, order)
    reply = pb.ListReviewItemsResponse(next_page_token=token)
    reply.total = sql.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one()
    for row in rows:
        item = reply.items.add(
            item_id=row.item_id,
            node_id=node_id(row.leaf),
            path=view.outline.names(row.leaf),
            confidence=row.confidence or 0,
        )
        if row.other_leaf in view.outline.nodes:
            item.other_node_id = node_id(row.other_leaf)
            item.other_path.extend(view.outline.names(row.other_leaf))
    return reply


def new_categories(sql: sa.Connection, view: View) -> list[pb.TreeNode]:
    """Where the placer files items, the proposed leaves hold those that fit nowhere."""
    proposed = [leaf for leaf in view.leaf_sizes if leaf not in view.settled and leaf != ROOT]
    largest = sorted(proposed if view.tree.placer_key else (), key=lambda n: (-view.sizes[n], n))
    return [messages.illustrated_node(sql, view, leaf) for leaf in largest[:_MOST_OFFERS]]


def split_offers(
    context: Context, sql: sa.Connection, lens: Lens, view: View
) -> list[pb.SplitOffer]:
    """The largest settled leaves that fall into two parts with different kinds of product."""
    outline, frozen = view.outline, view.outline.frozen()
    large = [
        n for n in outline.settled_leaves() if view.sizes[n] >= _LARGE_LEAF and n not in frozen
    ]
    ids: list[str] = []
    leaves: list[int] = []
    parts_of = {}
    for leaf in sorted(large, key=lambda leaf: -view.sizes[leaf])[:_LEAVES_EXAMINED]:
        # By hash, since the most central items would hide a second kind.
        drawn = view.select(leaf, placements.c.item_id).order_by(placements.c.photo)
        found = context.vectors(*lens, sql.scalars(drawn.limit(_ITEMS_EXAMINED)))[1]
        labels = divide_items(found.read(), 2) if len(found) > 1 else np.zeros(1, np.int64)
        if labels.mean() >= _LEAST_PART:
            parts_of[leaf] = outline.next_id, outline.next_id + 1
            outline = outline.with_nodes(Node(part, leaf) for part in parts_of[leaf])
            ids += found.ids
            leaves += (labels + parts_of[leaf][0]).tolist()
    trial = Taxonomy(outline, np.array(leaves, np.int64))
    every = [part for parts in parts_of.values() for part in parts]
    named = Namer(context, lens.catalog, ()).name_rows(ids, np.zeros(len(ids)), trial, every)
    return [
        pb.SplitOffer(
            node=messages.illustrated_node(sql, view, leaf),
            path=outline.names(leaf),
            part_names=[named.outline.nodes[part].name for part in parts],
        )
        for leaf, parts in parts_of.items()
        if named.distinct.issuperset(parts)
    ]
