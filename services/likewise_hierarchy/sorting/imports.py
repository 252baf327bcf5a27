"""Confirms placements that were decided elsewhere, and answers their open questions."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from likewise.v1 import sorting_pb2 as pb
from likewise_core.hierarchy.edits import EditError
from likewise_core.sorting import effort
from likewise_hierarchy.draft_change import DraftChange
from likewise_hierarchy.places import CONFIRMED
from likewise_hierarchy.sorting import answers, judgments, questions
from likewise_hierarchy.sorting.judgments import IN
from likewise_hierarchy.tables import sort_questions
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.transaction import Transaction

_MOST_PLACEMENTS = 1000


def plan_import(
    change: DraftChange, request: pb.ImportPlacementsRequest
) -> Callable[[Transaction], pb.ImportPlacementsResponse]:
    if len(request.placements) > _MOST_PLACEMENTS:
        raise InvalidArgument(f"a batch holds at most {_MOST_PLACEMENTS:,} placements")
    annotator, reply = questions.annotator_of(request), pb.ImportPlacementsResponse()
    before = change.places([row.item_id for row in request.placements])
    standing = {row.item_id: at for at, row in enumerate(request.placements)}
    paths: dict[str, tuple[str, ...]] = {}
    made: set[tuple[str, ...]] = set()
    for at, row in enumerate(request.placements):
        if row.item_id not in before:
            reply.failures.add(index=at, reason=f"the menu has no item {row.item_id[:200]!r}")
        elif standing[row.item_id] == at:
            try:
                if (path := tuple(row.path)) not in made:
                    change.leaf_at(path)
            except EditError as error:
                reply.failures.add(index=at, reason=str(error))
            else:
                made.add(path)
                paths[row.item_id] = path
    # Looked up again, because a later path may have put groups under an earlier one.
    leaf_of = {path: change.leaf_at(path) for path in dict.fromkeys(paths.values())}
    leaves = {item: leaf_of[path] for item, path in paths.items()}
    moved = {
        item: leaf
        for item, leaf in leaves.items()
        if (before[item].leaf, before[item].standing) != (leaf, CONFIRMED)
    }
    asked = _open_questions(change, annotator, leaves)
    change.confirm(moved)
    change.finish()
    reply.confirmed_count, reply.unchanged_count = len(moved), len(leaves) - len(moved)
    reply.answered_count = len(asked)

    def commit(tx: Transaction) -> pb.ImportPlacementsResponse:
        if moved or change.outline != change.view.outline:
            change.write(tx, sorting=True)
        for item, question in asked.items():
            leaf, was = leaves[item], {item: before[item]}
            cost = answers.placement_effort(change, question, leaf)
            outcome = answers.Outcome(cost, leaf, {item: IN}, was, changes_draft=True)
            undo = {"created": [], "nodes": [], "items": [[item, *before[item]]]}
            choice = pb.SortChoice(path=paths[item])
            answers.record(tx.sql, change, question, choice, outcome, undo)
        if unasked := {item: leaf for item, leaf in moved.items() if item not in asked}:
            judgments.record_imported(tx.sql, change.lens, unasked, annotator)
            questions.insert(
                tx.sql,
                change.lens,
                annotator,
                kind=pb.SORT_KIND_UNSPECIFIED,
                item_ids=[],
                groups=[],
                open=False,
                effort=effort.PLACEMENT * len(unasked),
                answer_count=len(unasked),
            )
        return reply

    return commit


def _open_questions(
    change: DraftChange, annotator: str, leaves: dict[str, int]
) -> dict[str, sa.Row[Any]]:
    """For each item, this person's own question if there is one, and else the latest."""
    c = sort_questions.c
    query = questions.select(change.lens).where(c.open, c.kind == pb.SORT_KIND_PLACE)
    rows = sorted(change.sql.execute(query), key=lambda r: (r.annotator == annotator, r.number))
    return {row.item_ids[0]: row for row in rows if row.item_ids[0] in leaves}
