"""The confirmations that sorting made, as evidence for the lens's metric."""

import sqlalchemy as sa

from likewise.v1 import sorting_pb2 as pb
from likewise_hierarchy.sorting.judgments import CONFIRMS, Judgments
from likewise_hierarchy.tables import choices, sort_judgments
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View

_MOST = 20_000
_LEAST_TRUST = 0.75


def sorted_items(sql: sa.Connection, lens: Lens, view: View, limit: int) -> list[pb.SortedItem]:
    c = sort_judgments.c
    chosen = sa.and_(lens.rows_of(choices), choices.c.item_id == c.item_id)
    query = sa.select(c.item_id, c.question_id, c.annotator, choices.c.leaf).join(choices, chosen)
    query = query.where(lens.rows_of(sort_judgments), CONFIRMS).order_by(
        c.created.desc(), c.item_id
    )
    records = Judgments.read(sql, lens).records()
    guessing = {name for name, record in records.items() if record.trust < _LEAST_TRUST}
    latest: dict[str, sa.Row[str, str, str, int]] = {}
    for row in sql.execute(query.limit(limit if 0 < limit < _MOST else _MOST)):
        latest.setdefault(row.item_id, row)
    return [
        pb.SortedItem(
            item_id=item,
            question_id=row.question_id or f"imported:{item}",
            node_ids=[node for node in view.outline.path(row.leaf)[1:] if node in view.settled],
        )
        for item, row in latest.items()
        if row.leaf in view.outline.nodes and row.annotator not in guessing
    ]
