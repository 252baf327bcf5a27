"""The rows of a lens's trees."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise_core.hierarchy.outline import Node, Outline
from likewise_core.hierarchy.taxonomy import Shape
from likewise_hierarchy.tables import trees
from likewise_runtime.errors import Aborted, FailedPrecondition

DRAFT, PUBLISHED, STAGED, RETIRED = "draft", "published", "staged", "retired"
"""A tree is staged while its rows are being written, and retired while they are being deleted."""
ARCHIVED, REPLACED, SHELVED = "archived", "replaced", "shelved"
"""Kept as they were: once published, a draft that was replaced whole, and an earlier metric's."""
BUILD, NAME, REFILE = "build-tree", "name-tree", "refile-items"

BUILD_DELAY_S = 3

SMALL = 5_000
"""Work over this many items costs little more than finding out which of them need it."""

_WORTH_A_REFIT = 0.02
_WORTH_A_REBUILD = 0.1
_BUILT_PER_SECOND = 1000
_GROWN = 1.25
_SHRUNK = 0.5

# A restored backup may give an id out again, but not at the same time.
_REVISION = sa.select(trees.c.id, trees.c.revisions, trees.c.created).where(
    *(trees.c[name] == sa.bindparam(name) for name in ("catalog", "lens", "role"))
)


class Lens(NamedTuple):
    catalog: str
    lens: str

    def rows_of(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return sa.and_(table.c.catalog == self.catalog, table.c.lens == self.lens)


@dataclass(frozen=True)
class Tree:
    """A row of `trees` but for its outline. The defaults stand for a lens that has none yet."""

    id: int = 0
    role: str = DRAFT
    version: int = 0
    revisions: int = 0
    metric_version: int = 0
    method: str = "ward"
    depth: int = Shape.depth
    width: int = Shape.width
    item_count: int = 0
    built_count: int = 0
    provisional: bool = False
    created: float = 0
    words: list[str] = field(default_factory=list)
    adopted: bool = False
    """Whether items go where the shop's categories say."""
    collections: dict[str, bool] = field(default_factory=dict)
    """For the categories that a person decided on, whether they are no place."""
    filed: bool = False
    """Whether the placer files the predicted items."""
    placer_key: str = ""
    unlearned: int = 0
    """How much there is to learn since the placer was fitted, in items."""
    strayed: int = 0
    """How many items have been taken out of proposals or left to them since the last build."""
    settlement: int = 0
    """Rises whenever people change the draft."""

    def needs_refit(self) -> bool:
        return self.filed and self.unlearned > _WORTH_A_REFIT * self.item_count

    def needs_rebuild(self) -> bool:
        """A build goes over all items, so it waits for a change of a size to match."""
        return self.strayed > max(0, _WORTH_A_REBUILD * (self.item_count - SMALL))

    def build_delay(self) -> float:
        """About as long as a build takes, so that the gaps in an ingest do not each start one."""
        return BUILD_DELAY_S + self.item_count / _BUILT_PER_SECOND

    def is_due(self, item_count: int) -> bool:
        return self.needs_rebuild() or self.is_outgrown(item_count)

    def is_outgrown(self, item_count: int) -> bool:
        """Whether placing items one by one no longer does justice to the catalog."""
        if self.provisional:
            return item_count != self.built_count
        return not _SHRUNK * self.built_count <= item_count <= _GROWN * self.built_count


def find(sql: sa.Connection, lens: Lens, role: str = DRAFT) -> Tree | None:
    return next(iter(find_all(sql, lens, [role])), None)


def find_all(sql: sa.Connection, lens: Lens, roles: Sequence[str]) -> list[Tree]:
    """The highest version first."""
    query = sa.select(*(trees.c[name] for name in Tree.__dataclass_fields__))
    query = query.where(lens.rows_of(trees), trees.c.role.in_(roles))
    return [Tree(*row) for row in sql.execute(query.order_by(trees.c.version.desc()))]


def revision(sql: sa.Connection, lens: Lens, role: str) -> str:
    row = sql.execute(_REVISION, lens._asdict() | {"role": role}).first()
    return " ".join(map(str, row or ()))


def insert(sql: sa.Connection, lens: Lens, tree: Tree, outline: Outline) -> int:
    values = asdict(tree) | lens._asdict() | {"outline": encoded(outline)}
    del values["id"]
    return int(sql.execute(trees.insert().values(values).returning(trees.c.id)).scalar_one())


def update(sql: sa.Connection, tree: Tree, **values: Any) -> None:
    """Starts the next revision, unless a build, an edit or a new publication came in between."""
    same = trees.update().filter_by(id=tree.id, role=tree.role, version=tree.version)
    if not sql.execute(same.values(revisions=trees.c.revisions + 1, **values)).rowcount:
        raise Aborted("the tree has just changed; try again")


def encoded(outline: Outline) -> dict[str, Any]:
    return {"next_id": outline.next_id, "nodes": [vars(node) for node in outline.nodes.values()]}


def outline_of(sql: sa.Connection, tree: Tree) -> Outline:
    stored = sql.execute(sa.select(trees.c.outline).filter_by(id=tree.id)).scalar_one()
    return Outline({node["id"]: Node.of(node) for node in stored["nodes"]}, stored["next_id"])


def require_built(tree: Tree | None) -> Tree:
    if tree is None or not tree.version:
        raise FailedPrecondition("this lens has no tree yet; ingest some items first")
    return tree
