"""Applies sorting answers to the draft, and takes them back."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from likewise.v1 import sorting_pb2 as pb
from likewise_core.hierarchy.outline import ROOT
from likewise_core.sorting import effort
from likewise_hierarchy.draft_change import DraftChange
from likewise_hierarchy.places import CONFIRMED, PREDICTED, Place
from likewise_hierarchy.sorting import judgments, questions
from likewise_hierarchy.sorting.judgments import IN, OUT, SKIP, UNSURE
from likewise_hierarchy.sorting.questions import is_leaf
from likewise_hierarchy.tables import sort_judgments
from likewise_hierarchy.views import node_id
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.transaction import Transaction

Row = sa.Row[Any]


@dataclass
class Outcome:
    effort: float
    leaf: int | None = None
    verdicts: dict[str, str] = field(default_factory=dict)
    before: Mapping[str, Place] = field(default_factory=dict)
    """Where the question's items were."""
    changes_draft: bool = False


def plan_answer(
    change: DraftChange, question: Row, choice: pb.SortChoice
) -> Callable[[Transaction], pb.SortAnswer]:
    _check(question, choice)
    if question.kind == pb.SORT_KIND_SAME:
        outcome = _compare(change, question, choice)
    else:
        outcome = _sort(change, question, choice)
    if outcome.changes_draft:
        change.finish()
    undo = change.undo_record() if outcome.changes_draft else None

    def commit(tx: Transaction) -> pb.SortAnswer:
        if outcome.changes_draft:
            change.write(tx, sorting=True)
        return record(tx.sql, change, question, choice, outcome, undo)

    return commit


def record(
    sql: sa.Connection,
    change: DraftChange,
    question: Row,
    choice: pb.SortChoice,
    outcome: Outcome,
    undo: dict[str, Any] | None,
) -> pb.SortAnswer:
    answer = pb.SortAnswer(
        question_id=question.id,
        kind=question.kind,
        confirmed_item_ids=[item for item, verdict in outcome.verdicts.items() if verdict == IN],
        annotator=question.annotator,
        create_time=timestamp(time.time()),
    )
    if (leaf := outcome.leaf) is not None and outcome.changes_draft:
        path, size = change.outline.names(leaf), change.size(leaf)
        answer.group.CopyFrom(
            pb.SortGroup(node_id=node_id(leaf), path=path, settled=True, size=size)
        )
    agreed = None
    if question.checked_leaf is not None and answer.confirmed_item_ids:
        # A settled leaf that has since been merged or divided says nothing either way.
        gone = question.checked_confidence and not is_leaf(change.view, question.checked_leaf)
        agreed = None if gone else leaf == question.checked_leaf
    labelled = {item: at.leaf for item, at in outcome.before.items() if at.standing != PREDICTED}
    judgments.record(sql, change.lens, question, outcome.verdicts, leaf, labelled)
    questions.update(
        sql,
        question.id,
        open=False,
        answer_count=1,
        effort=outcome.effort,
        agreed=agreed,
        choice=choice.SerializeToString(deterministic=True),
        answer=answer.SerializeToString(),
        undo=undo,
    )
    return answer


def placement_effort(change: DraftChange, question: Row, leaf: int) -> float:
    offered = any(leaf == shown for shown, _ in question.groups)
    return effort.of_placement(offered) + effort.NAME * (leaf not in change.view.outline.nodes)


def plan_retraction(change: DraftChange, question: Row) -> Callable[[Transaction], None]:
    if undo := question.undo:
        later = _sorted_again(change, question)
        change.take_back({**undo, "items": [row for row in undo["items"] if row[0] not in later]})
        change.finish()

    def commit(tx: Transaction) -> None:
        if undo:
            change.write(tx)
        judgments.forget(tx.sql, change.lens, question)
        cleared = dict.fromkeys(("agreed", "choice", "answer", "undo"))
        questions.update(
            tx.sql, question.id, open=True, leased=time.time(), answer_count=0, **cleared
        )

    return commit


def _sorted_again(change: DraftChange, question: Row) -> set[str]:
    """The items that someone has placed since this answer. Their word stands."""
    answer = pb.SortAnswer.FromString(question.answer)
    ids, c = [row[0] for row in question.undo["items"]], sort_judgments.c
    query = sa.select(c.item_id).where(
        change.lens.rows_of(sort_judgments),
        judgments.CONFIRMS,
        c.item_id.in_(question.item_ids),
        c.question_id != question.id,
        c.created > answer.create_time.ToMicroseconds() / 1e6,
    )
    leaf = int(answer.group.node_id[1:])
    moved = {
        item
        for item, at in change.places(ids).items()
        if at.standing == CONFIRMED and at.leaf != leaf and is_leaf(change.view, leaf)
    }
    return moved.union(change.sql.scalars(query))


def _check(question: Row, choice: pb.SortChoice) -> None:
    given = {field.name for field, _ in choice.ListFields()}
    allowed, wanted = {
        pb.SORT_KIND_PLACE: ({"node_id", "path"}, "node_id or path"),
        pb.SORT_KIND_SHEET: (
            {"node_id", "path", "unticked_item_ids"},
            "unticked_item_ids, and node_id or path",
        ),
        pb.SORT_KIND_SAME: ({"same"}, "same"),
    }[question.kind]
    lacking = not given and question.kind != pb.SORT_KIND_SHEET
    if given != {"skip"} and (lacking or given - allowed or {"node_id", "path"} <= given):
        raise InvalidArgument(f"this question is answered with {wanted}, or else with skip alone")
    if strangers := set(choice.unticked_item_ids) - set(question.item_ids):
        raise InvalidArgument(f"the item {min(strangers)[:200]!r} is not on this sheet")


def _compare(change: DraftChange, question: Row, choice: pb.SortChoice) -> Outcome:
    leaves = [leaf for leaf, _ in question.groups]
    if not choice.same or not all(is_leaf(change.view, leaf) for leaf in leaves):
        return Outcome(effort.PAIR)
    change.merge(leaves, change.outline.nodes[leaves[0]].name)
    return Outcome(effort.PAIR, leaves[0], changes_draft=True)


def _sort(change: DraftChange, question: Row, choice: pb.SortChoice) -> Outcome:
    """Items that were deleted since the question was asked are passed over."""
    before = change.places(question.item_ids)
    ids = [item for item in question.item_ids if item in before]
    is_sheet, unticked = question.kind == pb.SORT_KIND_SHEET, set(choice.unticked_item_ids)
    cost = effort.of_sheet(len(question.item_ids), len(unticked)) if is_sheet else effort.PLACEMENT
    if choice.skip:
        return Outcome(cost, verdicts=dict.fromkeys(ids, UNSURE if is_sheet else SKIP))
    if not (ticked := [item for item in ids if item not in unticked]):
        own = next((leaf for leaf, _ in question.groups if leaf in change.view.settled), None)
        return Outcome(cost, own, dict.fromkeys(ids, OUT if own else UNSURE))
    leaf = _target(change, question, choice)
    change.confirm(dict.fromkeys(ticked, leaf))
    if is_sheet:
        cost += effort.NAME * bool(choice.path or choice.node_id or leaf not in change.view.settled)
    else:
        cost = placement_effort(change, question, leaf)
    verdicts = {item: OUT if item in unticked else IN for item in ids}
    return Outcome(cost, leaf, verdicts, before, changes_draft=True)


def _target(change: DraftChange, question: Row, choice: pb.SortChoice) -> int:
    if choice.path:
        return change.leaf_at(list(choice.path))
    if not choice.node_id and not question.groups:
        raise InvalidArgument("this sheet's group has no name yet; give a path or a node_id")
    for leaf, path in question.groups:
        if choice.node_id in ("", node_id(leaf)):
            return int(leaf) if is_leaf(change.view, leaf) else change.leaf_at(path)
    if (node := change.view.node(choice.node_id)) == ROOT:
        raise InvalidArgument("an item goes into a group, not into the root")
    return node if is_leaf(change.view, node) else change.leaf_at(change.outline.names(node))
