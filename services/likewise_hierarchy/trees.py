"""The rows of a lens's trees."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from likewise_core.hierarchy.outline import Node, Outline
from likewise_core.hierarchy.taxonomy import Shape
from likewise_hierarchy.tables import trees
from likewise_runtime.errors import Aborted, FailedPrecondition

DRAFT, PUBLISHED, STAGED, RETIRED = "draft", "published", "staged", "retired"
BUILD, NAME = "build-tree", "name-tree"

_GROWN = 1.25
_SHRUNK = 0.5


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
    revision: int = 0
    metric_version: int = 0
    method: str = "ward"
    depth: int = Shape.depth
    width: int = Shape.width
    item_count: int = 0
    built_count: int = 0
    provisional: bool = False
    created: float = 0
    words: list[str] = field(default_factory=list)

    def is_outgrown(self, item_count: int) -> bool:
        """Whether placing items one by one no longer does justice to the catalog."""
        if self.provisional:
            return item_count != self.built_count
        return not _SHRUNK * self.built_count <= item_count <= _GROWN * self.built_count


def find(sql: sa.Connection, lens: Lens, role: str = DRAFT) -> Tree | None:
    columns = (trees.c[name] for name in Tree.__dataclass_fields__)
    row = sql.execute(sa.select(*columns).where(lens.rows_of(trees), trees.c.role == role)).first()
    return None if row is None else Tree(*row)


def insert(sql: sa.Connection, lens: Lens, tree: Tree, outline: Outline) -> int:
    values = asdict(tree) | lens._asdict() | {"outline": encoded(outline)}
    del values["id"]
    return int(sql.execute(trees.insert().values(values).returning(trees.c.id)).scalar_one())


def update(sql: sa.Connection, tree: Tree, **values: Any) -> None:
    """Starts the next revision, unless a build, an edit or a new publication came in between."""
    same = trees.update().filter_by(id=tree.id, role=tree.role, version=tree.version)
    if not sql.execute(same.values(revision=trees.c.revision + 1, **values)).rowcount:
        raise Aborted("the tree has just changed; try again")


def encoded(outline: Outline) -> dict[str, Any]:
    return {"next_id": outline.next_id, "nodes": [vars(node) for node in outline.nodes.values()]}


def outline_of(sql: sa.Connection, tree: Tree) -> Outline:
    stored = sql.execute(sa.select(trees.c.outline).filter_by(id=tree.id)).scalar_one()
    return Outline({node["id"]: Node(**node) for node in stored["nodes"]}, stored["next_id"])


def require_built(tree: Tree | None) -> Tree:
    if tree is None or not tree.version:
        raise FailedPrecondition("this lens has no tree yet; ingest some items first")
    return tree
