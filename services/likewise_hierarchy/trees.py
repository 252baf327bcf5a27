"""Stored trees: their rows, and a cached view of each revision."""

import json
import re
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Any, Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from likewise.v1 import catalog_pb2, triplets_pb2
from likewise_core.hierarchy.outline import ROOT, Node, Outline
from likewise_core.hierarchy.taxonomy import Shape
from likewise_hierarchy.tables import placements, trees
from likewise_runtime.context import Context
from likewise_runtime.errors import Aborted, FailedPrecondition, NotFound
from likewise_runtime.names import DEFAULT

T = TypeVar("T")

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


def described(item: catalog_pb2.Item) -> str:
    """An item's value in the column `categories`."""
    paths = [list(path.levels) for path in item.categories if path.levels]
    return json.dumps(paths, ensure_ascii=False) if paths else ""


def photo_of(image_hash: str) -> str:
    return image_hash[:12]


def node_id(node: int) -> str:
    return "root" if node == ROOT else f"n{node}"


@dataclass(frozen=True)
class View:
    """One revision of a tree. Pass its methods the connection that it was read with."""

    tree: Tree
    outline: Outline
    leaf_sizes: Mapping[int, int]

    @cached_property
    def sizes(self) -> dict[int, int]:
        return self.outline.sizes(self.leaf_sizes)

    @cached_property
    def shown(self) -> list[int]:
        """The root and the nodes that have items: depth first, larger siblings first."""
        found, stack = [], [ROOT]
        while stack:
            found.append(stack.pop())
            stack += reversed(self.children(found[-1]))
        return found

    def children(self, node: int) -> list[int]:
        children = (child for child in self.outline.children(node) if self.sizes[child])
        return sorted(children, key=lambda child: -self.sizes[child])

    def node(self, given_id: str) -> int:
        """The node that a caller names."""
        if given_id in ("", node_id(ROOT)):
            return ROOT
        if re.fullmatch(r"n[1-9][0-9]{0,17}", given_id) and self.sizes.get(int(given_id[1:])):
            return int(given_id[1:])
        raise NotFound(f"the {self.tree.role} tree has no node {given_id!r}")

    def select(self, node: int, *columns: sa.ColumnElement[Any]) -> sa.Select[*tuple[Any, ...]]:
        """Columns of the placements under a node."""
        query = sa.select(*columns).where(placements.c.tree == self.tree.id)
        if node == ROOT:
            return query
        return query.where(placements.c.leaf.in_(self.outline.leaves(node)))

    def search(self, text: str, max_depth: int) -> list[int]:
        """The shown nodes whose name holds `text`, down to `max_depth` unless that is 0."""
        return [
            node
            for node in self.shown
            if text.casefold() in self.outline.nodes[node].name.casefold()
            and (max_depth <= 0 or len(self.outline.path(node)) - 1 <= max_depth)
        ]

    def stream(self, sql: sa.Connection, node: int) -> Iterator[sa.Row[*tuple[Any, ...]]]:
        """All items under a node with their leaves, the most typical of each leaf first."""
        c = placements.c
        query = self.select(node, c.item_id, c.leaf).order_by(c.leaf, c.distance, c.item_id)
        return iter(sql.execute(query.execution_options(yield_per=10_000)))

    def central(self, sql: sa.Connection, leaf: int, count: int) -> list[str]:
        """The items nearest to a leaf's centre."""
        return list(sql.scalars(_CENTRAL, {"tree": self.tree.id, "leaf": leaf, "count": count}))

    def typical(
        self, sql: sa.Connection, node: int, count: int, without: Collection[int] = ()
    ) -> list[str]:
        """Central items of leaves all over a node, but for those under the nodes `without`."""
        quotas = self.outline.quotas(node, self.leaf_sizes, count, without)
        return [item for leaf, quota in quotas.items() for item in self.central(sql, leaf, quota)]


_CENTRAL = (
    sa.select(placements.c.item_id)
    .filter_by(tree=sa.bindparam("tree"), leaf=sa.bindparam("leaf"))
    .order_by(placements.c.distance, placements.c.item_id)
    .limit(sa.bindparam("count"))
)


class Recent(Generic[T]):
    """Keeps the values last asked for. Their keys name immutable things."""

    def __init__(self, size: int) -> None:
        self._size, self._lock = size, threading.Lock()
        self._values: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            value = self._values.pop(key, None)
            if value is not None:
                self._values[key] = value
                return value
        value = make()
        with self._lock:
            self._values[key] = value
            while len(self._values) > self._size:
                self._values.popitem(last=False)
        return value


class Forest:
    """The trees of all lenses."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self._views: Recent[View] = Recent(32)

    def view(self, sql: sa.Connection, tree: Tree) -> View:
        return self._views.get((tree.id, tree.revision), partial(_load, sql, tree))

    def current(self, sql: sa.Connection, lens: Lens, published: bool = False) -> View:
        """Fails with NOT_FOUND for an unknown catalog or lens."""
        if tree := find(sql, lens, PUBLISHED if published else DRAFT):
            return self.view(sql, tree)
        self.require(lens)
        if published:
            raise FailedPrecondition(
                f"the lens {lens.lens!r} has no published tree; run `likewise tree publish` first"
            )
        return View(Tree(), Outline.empty(), {})

    @contextmanager
    def reading(self, lens: Lens, published: bool = False) -> Iterator[tuple[sa.Connection, View]]:
        with self.context.read() as sql:
            yield sql, self.current(sql, lens, published)

    def require(self, lens: Lens) -> None:
        if lens.lens == DEFAULT:
            self.context.require_catalog(lens.catalog)
        else:
            self.context.peers.triplets.GetLens(triplets_pb2.GetLensRequest(**lens._asdict()))


def require_built(tree: Tree | None) -> Tree:
    if tree is None or not tree.version:
        raise FailedPrecondition("this lens has no tree yet; ingest some items first")
    return tree


def _load(sql: sa.Connection, tree: Tree) -> View:
    stored = sql.execute(sa.select(trees.c.outline).filter_by(id=tree.id)).scalar_one()
    outline = Outline({node["id"]: Node(**node) for node in stored["nodes"]}, stored["next_id"])
    counts = sa.select(placements.c.leaf, sa.func.count()).filter_by(tree=tree.id)
    return View(
        tree,
        outline,
        dict(sql.execute(counts.group_by(placements.c.leaf)).all()),
    )
