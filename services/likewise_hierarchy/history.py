"""The edits that stand, each with what it takes to undo it."""

import time
from collections.abc import Callable

from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.hierarchy.edits import differences, revert
from likewise_core.hierarchy.outline import ROOT, Node
from likewise_hierarchy import edit_kinds, messages
from likewise_hierarchy.draft_change import DraftChange
from likewise_hierarchy.places import Place
from likewise_hierarchy.tables import edit_triplets, edits
from likewise_hierarchy.views import node_id
from likewise_runtime.errors import Aborted, FailedPrecondition
from likewise_runtime.transaction import Transaction

Commit = Callable[[Transaction], pb.TreeEdit]


def plan_edit(change: DraftChange, request: pb.EditTreeRequest) -> Commit:
    outcome = edit_kinds.apply(change, request)
    nodes = differences(change.view.outline, change.outline)
    earlier = {
        "created": [number for number, node in nodes.items() if node is None],
        "nodes": [vars(node) for node in nodes.values() if node is not None],
        "items": [[item, *place] for item, place in change.earlier.items()],
    }

    def commit(tx: Transaction) -> pb.TreeEdit:
        key = change.lens._asdict() | {"version": change.write(tx)}
        insert = edits.insert().values(
            **key,
            description=outcome.description,
            node=outcome.node,
            created=time.time(),
            earlier=earlier,
        )
        if outcome.triplets:
            rows = [
                key | {"number": number, "anchor": anchor, "near": near, "far": far}
                for number, (anchor, near, far) in enumerate(outcome.triplets)
            ]
            tx.sql.execute(edit_triplets.insert(), rows)
        return messages.edit(tx.sql.execute(insert.returning(*SUMMARY)).one())

    return commit


def plan_undo(change: DraftChange, request: pb.UndoEditRequest) -> Commit:
    newest_first = edits.select().where(change.lens.rows_of(edits)).order_by(edits.c.version.desc())
    last = change.sql.execute(newest_first.limit(1)).first()
    if last is None:
        raise FailedPrecondition("there is no edit to undo")
    if request.edit_version not in (0, last.version):
        raise Aborted(f"only the latest edit can be undone, and that is now: {last.description}")
    nodes: dict[int, Node | None] = dict.fromkeys(last.earlier["created"])
    nodes |= {node["id"]: Node(**node) for node in last.earlier["nodes"]}
    change.take(revert(change.outline, nodes, change.occupied()))
    was = {item: Place(*place) for item, *place in last.earlier["items"]}
    now = change.places(list(was))
    # A rebuild may since have divided an item's old leaf, or done away with it.
    homes = {i: was[i].leaf if was[i].leaf in change.outline.nodes else ROOT for i in now}
    leaves = change.nearest_leaves(homes)
    change.move(now, {item: was[item]._replace(leaf=leaf) for item, leaf in leaves.items()})
    change.move_absent({item: place for item, place in was.items() if item not in now})
    change.finish()

    def commit(tx: Transaction) -> pb.TreeEdit:
        change.write(tx)
        for table in (edits, edit_triplets):
            this = change.lens.rows_of(table) & (table.c.version == last.version)
            tx.sql.execute(table.delete().where(this))
        undone = messages.edit(last)
        undone.node_id = node_id(last.node if last.node in change.outline.nodes else ROOT)
        return undone

    return commit


SUMMARY = edits.c.version, edits.c.description, edits.c.node, edits.c.created
