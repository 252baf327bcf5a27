"""The job that builds a lens's next draft aside and then swaps it in."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise.v1 import hierarchy_pb2 as pb
from likewise.v1 import search_pb2
from likewise_core.arrays import Bools, Floats
from likewise_core.hierarchy import METHODS
from likewise_core.hierarchy.namesakes import without_namesakes
from likewise_core.hierarchy.outline import Outline
from likewise_core.hierarchy.taxonomy import Inertia, Shape, Taxonomy
from likewise_hierarchy import choices, messages, tables, trees
from likewise_hierarchy.build_tasks import make_taxonomy
from likewise_hierarchy.dendrograms import Dendrograms
from likewise_hierarchy.names import Namer
from likewise_hierarchy.placer import Placer
from likewise_hierarchy.places import described, photo_of
from likewise_hierarchy.tables import arrivals, placements
from likewise_hierarchy.trees import DRAFT, RETIRED, STAGED, Lens, Tree
from likewise_hierarchy.views import View, Views
from likewise_runtime.errors import Aborted, InvalidArgument
from likewise_runtime.events.topics import Topic
from likewise_runtime.names import DEFAULT
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import ROWS_PER_WRITE
from likewise_runtime.storage.shards import ArraySet

_STILL_ARRIVING = 1.02


def parameters(request: pb.BuildTreeRequest) -> dict[str, Any]:
    """What a caller asks of a build, checked."""
    settings = {field.name: value for field, value in request.settings.ListFields()}
    wanted = replace(Tree(), **settings)
    if wanted.method not in METHODS:
        raise InvalidArgument(f"unknown method {wanted.method!r}; use {', '.join(METHODS)}")
    try:
        Shape(wanted.depth, wanted.width)
    except ValueError as error:
        raise InvalidArgument(str(error)) from None
    return {"settings": settings, "fresh": request.fresh}


class Builder:
    def __init__(self, views: Views, placer: Placer, dendrograms: Dendrograms) -> None:
        self._views, self._context = views, views.context
        self._placer, self._dendrograms = placer, dendrograms

    def __call__(self, run: Run) -> pb.Tree:
        lens = Lens(run.catalog, run.lens)
        if not run.background or self._is_due(lens):
            self._build(run, lens)
        self._placer.catch_up(lens)
        self._drop_old_trees(run, lens)
        with self._views.reading(lens) as (sql, view):
            return messages.tree(sql, lens, view)

    def _is_due(self, lens: Lens) -> bool:
        request = search_pb2.GetIndexRequest(**lens._asdict())
        index = self._context.peers.search.GetIndex(request).index
        with self._context.read() as sql:
            draft = trees.find(sql, lens)
        if draft is None:
            return index.item_count > 0
        return draft.metric_version != index.metric_version or draft.is_outgrown(index.item_count)

    def _build(self, run: Run, lens: Lens) -> None:
        run.progress(0, 0, "Reading vectors")
        located = metric_version, found = self._context.vectors(*lens)
        with self._context.read() as sql:
            wanted = replace(trees.find(sql, lens) or Tree(), **run.params.get("settings", {}))
        run.progress(0, 0, "Clustering")
        key = self._dendrograms.ensure(lens, wanted.method, located, run.progress, run.check)
        # The draft is read only now, so that edits made while clustering do not undo the work.
        with self._views.reading(lens) as (sql, view):
            previous, held, categories = _previous(sql, view, found)
            anchored = held | _stand_ins(sql, lens, view, found)
        old = view.tree
        new = replace(old, **run.params.get("settings", {}), metric_version=metric_version)
        new = replace(new, role=STAGED, version=old.version + 1, built_count=len(found))
        inertia = Inertia.NONE if run.params.get("fresh") else _inertia(old, new)
        shape = Shape(new.depth, new.width)
        taxonomy, distances = run.compute(
            "Shaping the tree", make_taxonomy, found, key, shape, previous, anchored, inertia
        )
        run.progress(0, 0, "Naming nodes")
        name = partial(
            Namer(self._context, lens.catalog, new.words).name_rows, found.ids, distances
        )
        # Other lenses are there to draw distinctions that a shop's words may not make.
        if lens.lens == DEFAULT:
            fixed = taxonomy.outline.protected(set(taxonomy.leaves[anchored].tolist()))
            taxonomy = without_namesakes(taxonomy, name, fixed, new.width, view.outline)
        else:
            taxonomy = taxonomy._replace(outline=name(taxonomy).outline)
        with run.write() as tx:
            new = replace(new, id=trees.insert(tx.sql, lens, new, taxonomy.outline))
        self._stage(run, new, found, taxonomy, distances, held, categories)
        expected = self._context.require_catalog(lens.catalog).item_count
        provisional = inertia is Inertia.NONE and expected > _STILL_ARRIVING * len(found)
        self._swap(run, lens, old, replace(new, provisional=provisional), taxonomy.outline)

    def _stage(
        self,
        run: Run,
        tree: Tree,
        found: ArraySet,
        taxonomy: Taxonomy,
        distances: Floats,
        held: Bools,
        categories: list[str | None],
    ) -> None:
        """Writes the placements in short transactions, so that other writers get their turn."""
        for start in range(0, len(found), ROWS_PER_WRITE):
            run.progress(start, len(found), "Storing the tree")
            part = range(start, min(start + ROWS_PER_WRITE, len(found)))
            unknown = [found.ids[row] for row in part if categories[row] is None]
            fetched = {i.id: described(i) for i in self._context.items(run.catalog, unknown)}
            rows = [
                {
                    "tree": tree.id,
                    "item_id": found.ids[row],
                    "leaf": int(taxonomy.leaves[row]),
                    "distance": float(distances[row]),
                    "held": bool(held[row]),
                    "photo": photo_of(found.hashes[row]),
                    "categories": categories[row] or fetched.get(found.ids[row], ""),
                }
                for row in part
            ]
            with run.write(lazy=True) as tx:
                tx.sql.execute(placements.insert(), rows)

    def _swap(self, run: Run, lens: Lens, old: Tree, new: Tree, outline: Outline) -> None:
        with self._context.lock(*lens), run.write() as tx:
            if old.version:
                trees.update(tx.sql, old, role=RETIRED)
            elif trees.find(tx.sql, lens):
                raise Aborted("another build came first")
            # Items that were deleted meanwhile must not show up again, even until the catch-up.
            draft = placements.alias()
            still_there = sa.exists().where(
                draft.c.tree == old.id, draft.c.item_id == arrivals.c.item_id
            )
            gone = sa.select(arrivals.c.item_id).where(lens.rows_of(arrivals), ~still_there)
            dropped = placements.delete().filter_by(tree=new.id)
            trees.update(
                tx.sql,
                new,
                role=DRAFT,
                outline=trees.encoded(outline),
                item_count=new.built_count
                - tx.sql.execute(dropped.where(placements.c.item_id.in_(gone))).rowcount,
                provisional=new.provisional,
                created=time.time(),
            )
            tx.emit(Topic.TREE_BUILT, *lens)

    def _drop_old_trees(self, run: Run, lens: Lens) -> None:
        old = lens.rows_of(tables.trees) & tables.trees.c.role.in_([STAGED, RETIRED])
        with self._context.read() as sql:
            ids = list(sql.scalars(sa.select(tables.trees.c.id).where(old)))
        for tree in ids:
            some = sa.select(placements.c.item_id).filter_by(tree=tree).limit(ROWS_PER_WRITE)
            delete = placements.delete().filter_by(tree=tree).where(placements.c.item_id.in_(some))
            finished = False
            while not finished:
                with run.write(lazy=True) as tx:
                    if finished := tx.sql.execute(delete).rowcount < ROWS_PER_WRITE:
                        tx.sql.execute(tables.trees.delete().filter_by(id=tree))


def _previous(
    sql: sa.Connection, view: View, found: ArraySet
) -> tuple[Taxonomy, Bools, list[str | None]]:
    """The draft by the rows of `found`: its leaves, which are held, and the known categories."""
    leaves, held = np.full(len(found), -1), np.zeros(len(found), bool)
    categories: list[str | None] = [None] * len(found)
    # Not `found.row_of`, which would then travel to the child process with the set.
    row_of = {item: row for row, item in enumerate(found.ids)}
    distinct: dict[str, str] = {}
    c = placements.c
    query = sa.select(c.item_id, c.leaf, c.held, c.categories).filter_by(tree=view.tree.id)
    for item, leaf, chosen, text in sql.execute(query.execution_options(yield_per=10_000)):
        if (row := row_of.get(item)) is not None:
            leaves[row], held[row], categories[row] = leaf, chosen, distinct.setdefault(text, text)
    return Taxonomy(view.outline, leaves), held, categories


def _stand_ins(sql: sa.Connection, lens: Lens, view: View, found: ArraySet) -> Bools:
    """A central item of each node that was chosen for a deleted one, to keep it for the return."""
    nodes = set(choices.absent(sql, lens, view.tree).values()) & view.outline.nodes.keys()
    central = {item for node in nodes for item in view.typical(sql, node, 1)}
    return np.array([item in central for item in found.ids], bool)


def _inertia(old: Tree, new: Tree) -> Inertia:
    reshaped = (old.method, old.depth, old.width) != (new.method, new.depth, new.width)
    if reshaped or old.provisional or new.built_count > 2 * old.built_count:
        return Inertia.NONE
    if old.metric_version == new.metric_version and not old.is_outgrown(new.built_count):
        return Inertia.ITEMS
    # Moving items to the nearest centre serves Ward's objective, and no other method's.
    return Inertia.GROUPS if new.method == "ward" else Inertia.NONE
