"""The rows of sorting questions, and their messages."""

import time
import uuid
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from likewise.v1 import sorting_pb2 as pb
from likewise_hierarchy.tables import sort_questions
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View, node_id
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.operations.rows import timestamp

LEASE_S = 600
IS_CHECK = sort_questions.c.checked_leaf.is_not(None)

_EXAMPLES = 4
_LONGEST_NAME = 200


@dataclass
class NewQuestion:
    kind: pb.SortKind.ValueType
    item_ids: list[str]
    leaves: list[int] = field(default_factory=list)
    effort: float = 0
    """What it is expected to cost."""
    check: tuple[int, float] | None = None
    """A random check's leaf and confidence, before anyone has answered it."""


def annotator_of(request: pb.LeaseSortQuestionsRequest | pb.ImportPlacementsRequest) -> str:
    if len(name := request.annotator.strip()) > _LONGEST_NAME:
        raise InvalidArgument(f"an annotator's name has at most {_LONGEST_NAME} characters")
    return name


def select(lens: Lens, *columns: Any) -> sa.Select[*tuple[Any, ...]]:
    query = sa.select(*columns or [sort_questions]).select_from(sort_questions)
    return query.where(lens.rows_of(sort_questions))


def require(sql: sa.Connection, lens: Lens, question_id: str) -> sa.Row[Any]:
    row = sql.execute(select(lens).where(sort_questions.c.id == question_id)).first()
    if row is None or not row.kind:
        raise NotFound(f"the lens {lens.lens!r} has no sorting question {question_id[:64]!r}")
    return row


def update(sql: sa.Connection, question_id: str, **values: Any) -> None:
    sql.execute(sort_questions.update().filter_by(id=question_id).values(values))


def insert(sql: sa.Connection, lens: Lens, annotator: str, **values: Any) -> str:
    last = sql.scalar(select(lens, sa.func.max(sort_questions.c.number))) or 0
    usual = {"id": uuid.uuid4().hex, "number": last + 1, "leased": time.time(), "answer_count": 0}
    row = usual | lens._asdict() | {"annotator": annotator} | values
    sql.execute(sort_questions.insert(), row)
    return str(row["id"])


def shown(view: View, leaves: Sequence[int]) -> list[list[Any]]:
    """The cell `groups`. A rebuild may replace a proposed leaf before the answer comes."""
    return [[leaf, view.outline.names(leaf)] for leaf in leaves]


def is_leaf(view: View, node: int) -> bool:
    return node in view.outline.nodes and bool(node) and not view.outline.children(node)


def group(sql: sa.Connection, view: View, leaf: int, without: Collection[str] = ()) -> pb.SortGroup:
    central = view.central(sql, leaf, _EXAMPLES + len(without))
    return pb.SortGroup(
        node_id=node_id(leaf),
        path=view.outline.names(leaf),
        settled=leaf in view.settled,
        size=view.sizes[leaf],
        example_item_ids=[item for item in central if item not in without][:_EXAMPLES],
    )


def as_message(sql: sa.Connection, view: View, row: sa.Row[Any]) -> pb.SortQuestion:
    groups = [
        group(sql, view, leaf, row.item_ids)
        if is_leaf(view, leaf)
        else pb.SortGroup(node_id=node_id(leaf), path=path)
        for leaf, path in row.groups
    ]
    return pb.SortQuestion(
        id=row.id,
        kind=row.kind,
        item_ids=row.item_ids,
        groups=groups or ([pb.SortGroup()] if row.kind == pb.SORT_KIND_SHEET else []),
        expire_time=timestamp(row.leased + LEASE_S),
    )
