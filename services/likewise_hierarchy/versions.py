"""The trees that are kept beside the draft, and dropping those that are not."""

import sqlalchemy as sa

from likewise.v1 import hierarchy_pb2 as pb
from likewise_hierarchy import placers, tables, trees
from likewise_hierarchy.tables import placements
from likewise_hierarchy.trees import (
    ARCHIVED,
    PUBLISHED,
    REPLACED,
    RETIRED,
    SHELVED,
    STAGED,
    Lens,
    Tree,
)
from likewise_runtime.context import Context
from likewise_runtime.errors import NotFound
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import ROWS_PER_WRITE

_KEPT = (PUBLISHED, ARCHIVED, REPLACED)
_MOST_SHELVED = 3


def kept(sql: sa.Connection, lens: Lens) -> list[Tree]:
    return trees.find_all(sql, lens, _KEPT)


def require(sql: sa.Connection, lens: Lens, version: int) -> Tree:
    found = {tree.version: tree for tree in kept(sql, lens)}
    if version not in found:
        raise NotFound(
            f"version {version} is not kept; `likewise tree versions` lists those that are"
        )
    return found[version]


def as_message(tree: Tree) -> pb.TreeVersion:
    return pb.TreeVersion(
        version=tree.version,
        published=tree.role == PUBLISHED,
        was_published=tree.role != REPLACED,
        item_count=tree.item_count,
        create_time=timestamp(tree.created),
    )


def shelved_for(sql: sa.Connection, lens: Lens, wanted: Tree) -> Tree | None:
    """The draft as it last was under this metric, unless people have changed anything since."""

    def state(tree: Tree) -> tuple[object, ...]:
        return tree.metric_version, tree.settlement, tree.method, tree.depth, tree.width

    shelved = trees.find_all(sql, lens, [SHELVED])
    return next((tree for tree in shelved if state(tree) == state(wanted)), None)


def put_away(sql: sa.Connection, lens: Lens, old: Tree, role: str) -> None:
    """Gives the draft or the published tree its next role. No version is kept twice."""
    if role == REPLACED and any(tree.version == old.version for tree in kept(sql, lens)):
        role = RETIRED
    trees.update(sql, old, role=role, placer_key="")
    for rank, tree in enumerate(trees.find_all(sql, lens, [SHELVED])):
        if rank >= _MOST_SHELVED:
            trees.update(sql, tree, role=RETIRED)


def drop_unused(context: Context, run: Run, lens: Lens) -> None:
    """Only for the job that builds, since it also drops what a build has staged."""
    with context.read() as sql:
        doomed, draft = trees.find_all(sql, lens, [STAGED, RETIRED]), trees.find(sql, lens)
    for tree in doomed:
        some = sa.select(placements.c.item_id).filter_by(tree=tree.id).limit(ROWS_PER_WRITE)
        delete = placements.delete().filter_by(tree=tree.id).where(placements.c.item_id.in_(some))
        finished = False
        while not finished:
            with run.write(lazy=True) as tx:
                if finished := tx.sql.execute(delete).rowcount < ROWS_PER_WRITE:
                    tx.sql.execute(tables.tallies.delete().filter_by(tree=tree.id))
                    tx.sql.execute(tables.trees.delete().filter_by(id=tree.id))
    if draft:
        placers.drop_others(context, lens, draft.placer_key)
