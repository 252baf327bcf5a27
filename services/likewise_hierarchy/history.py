"""The edits that stand, each with what it takes to undo it."""

import time
from collections.abc import Callable

from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.hierarchy.outline import ROOT
from likewise_hierarchy import edit_kinds, messages
from likewise_hierarchy.draft_change import DraftChange
from likewise_hierarchy.tables import edit_triplets, edits
from likewise_hierarchy.trees import Lens, Tree
from likewise_hierarchy.views import node_id
from likewise_runtime.errors import Aborted, FailedPrecondition
from likewise_runtime.transaction import Transaction

Commit = Callable[[Transaction], pb.TreeEdit]


def plan_edit(change: DraftChange, request: pb.EditTreeRequest) -> Commit:
    outcome = edit_kinds.apply(change, request)
    earlier = change.undo_record()

    def commit(tx: Transaction) -> pb.TreeEdit:
        version = change.write(tx, is_edit=True, sorting=request.HasField("add_paths"))
        key = change.lens._asdict() | {"version": version}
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
    if "instead" in last.earlier:
        raise FailedPrecondition(f"this cannot be undone; {last.earlier['instead']}")
    change.take_back(last.earlier, whole=True)
    change.finish()

    def commit(tx: Transaction) -> pb.TreeEdit:
        change.write(tx, is_edit=True)
        for table in (edits, edit_triplets):
            this = change.lens.rows_of(table) & (table.c.version == last.version)
            tx.sql.execute(table.delete().where(this))
        undone = messages.edit(last)
        undone.node_id = node_id(last.node if last.node in change.outline.nodes else ROOT)
        return undone

    return commit


def record_replacement(tx: Transaction, lens: Lens, old: Tree, description: str) -> None:
    """Undo stops at a change of the whole draft, since the edits before it were of another tree."""
    earlier = {"instead": f"restore version {old.version}, which is the draft as it was before"}
    row = {"version": old.version + 1, "node": ROOT, "created": time.time(), "earlier": earlier}
    tx.sql.execute(edits.insert().values(**lens._asdict(), **row, description=description))


SUMMARY = edits.c.version, edits.c.description, edits.c.node, edits.c.created
