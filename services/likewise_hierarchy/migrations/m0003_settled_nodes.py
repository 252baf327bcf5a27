"""Settled nodes, the standing of each item, and what a tree needs to follow a shop's categories."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_CONFIRMED = 2
_LENS = ("catalog", "lens")

Json = dict[str, Any]


def upgrade() -> None:
    for column in (
        sa.Column("adopted", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("collections", sa.JSON(), nullable=False, server_default="{}"),
        sa.Column("filed", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("placer_key", sa.Text(), nullable=False, server_default=""),
        sa.Column("unlearned", sa.BigInteger(), nullable=False, server_default="0"),
        sa.Column("settlement", sa.Integer(), nullable=False, server_default="0"),
    ):
        op.add_column("trees", column)
    op.add_column(
        "tree_placements", sa.Column("standing", sa.Integer(), nullable=False, server_default="0")
    )
    op.add_column("tree_placements", sa.Column("confidence", sa.Double()))
    op.add_column("tree_placements", sa.Column("other_leaf", sa.BigInteger()))
    op.execute(f"UPDATE tree_placements SET standing = {_CONFIRMED} WHERE held")
    _settle_trees(op.get_bind())
    _convert_edits(op.get_bind())
    op.drop_column("tree_placements", "held")
    op.drop_column("tree_choices", "path")


def _table(name: str, json: str, *others: str) -> sa.TableClause:
    return sa.table(name, sa.column(json, sa.JSON), *map(sa.column, (*_LENS, *others)))


def _settle_trees(sql: sa.Connection) -> None:
    trees, choices = _table("trees", "outline", "id", "role"), _table("tree_choices", "path")
    chosen: dict[tuple[str, str], dict[int, list[Json]]] = defaultdict(dict)
    for row in sql.execute(sa.select(choices)):
        chosen[row.catalog, row.lens][row.path[-1]["id"]] = row.path
    held = sa.text("SELECT DISTINCT leaf FROM tree_placements WHERE tree = :tree AND held")
    for tree in sql.execute(sa.select(trees)).all():
        nodes = {node["id"]: _converted(node) for node in tree.outline["nodes"]}
        confirmed = set(sql.scalars(held, {"tree": tree.id}))
        if tree.role == "draft":
            confirmed.update(chosen[tree.catalog, tree.lens])
            for path in chosen[tree.catalog, tree.lens].values():
                _reinstate(nodes, path)
        for leaf in (confirmed - {0}) & nodes.keys():
            nodes[leaf]["settled"] = True
        outline = tree.outline | {"nodes": list(nodes.values())}
        sql.execute(trees.update().where(trees.c.id == tree.id).values(outline=outline))


def _reinstate(nodes: dict[int, Json], path: list[Json]) -> None:
    """A leaf used to go with its last item, and come back with one that was confirmed in it."""
    parents = {node["parent"] for node in nodes.values()}
    inner = [node["id"] for node in path if node["id"] in parents]
    if path[-1]["id"] in nodes or not inner:
        return
    parent = inner[-1]
    for node in path[max(i for i, step in enumerate(path) if step["id"] in nodes) + 1 :]:
        taken = {other["name"].casefold() for other in nodes.values() if other["parent"] == parent}
        name = node["name"] + f" {node['id']}" * (node["name"].casefold() in taken)
        nodes[node["id"]] = _converted(node) | {"parent": parent, "name": name}
        parent = node["id"]


def _convert_edits(sql: sa.Connection) -> None:
    edits = _table("tree_edits", "earlier", "version")
    for edit in sql.execute(sa.select(edits)).all():
        earlier = edit.earlier | {
            "nodes": list(map(_converted, edit.earlier["nodes"])),
            "items": [[*place, _CONFIRMED * held] for *place, held in edit.earlier["items"]],
        }
        this = (edits.c[name] == getattr(edit, name) for name in (*_LENS, "version"))
        sql.execute(edits.update().where(*this).values(earlier=earlier))


def _converted(node: Json) -> Json:
    settled = node["parent"] is not None and (node["renamed"] or node["kept"] or node["closed"])
    kept = {name: node[name] for name in ("id", "parent", "name", "renamed", "pinned")}
    return kept | {"settled": settled}
