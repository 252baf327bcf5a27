"""The job that builds a lens's next draft aside and then swaps it in."""

import time
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sqlalchemy as sa

from likewise.v1 import hierarchy_pb2 as pb
from likewise.v1 import search_pb2
from likewise_core.arrays import Floats
from likewise_core.hierarchy import METHODS
from likewise_core.hierarchy.namesakes import without_namesakes
from likewise_core.hierarchy.outline import Outline
from likewise_core.hierarchy.taxonomy import Inertia, Shape, Taxonomy
from likewise_hierarchy import (
    adoption,
    arrivals,
    choices,
    history,
    messages,
    moves,
    placers,
    tallies,
    trees,
    versions,
)
from likewise_hierarchy.build_tasks import make_taxonomy
from likewise_hierarchy.dendrograms import Dendrograms
from likewise_hierarchy.follower import Follower
from likewise_hierarchy.names import Namer
from likewise_hierarchy.places import PREDICTED, described, photo_of
from likewise_hierarchy.tables import arrivals as arrival_rows
from likewise_hierarchy.tables import lot_of, placements
from likewise_hierarchy.tree_rows import NONE, TreeRows
from likewise_hierarchy.trees import DRAFT, REPLACED, RETIRED, SHELVED, STAGED, Lens, Tree
from likewise_hierarchy.views import Views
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
    """Besides `parameters`, a run may be told to `adopt` categories or to `restore` a version."""

    def __init__(self, views: Views, follower: Follower, dendrograms: Dendrograms) -> None:
        self._views, self._context = views, views.context
        self._follower, self._dendrograms = follower, dendrograms

    def __call__(self, run: Run) -> pb.Tree:
        lens = Lens(run.catalog, run.lens)
        if not run.background or self._is_due(lens):
            self._build(run, lens)
        self._follower.catch_up(lens)
        versions.drop_unused(self._context, run, lens)
        with self._views.reading(lens) as (sql, view):
            return messages.tree(sql, lens, view)

    def _is_due(self, lens: Lens) -> bool:
        request = search_pb2.GetIndexRequest(**lens._asdict())
        index = self._context.peers.search.GetIndex(request).index
        with self._context.read() as sql:
            draft = trees.find(sql, lens)
        if draft is None:
            return index.item_count > 0
        return draft.metric_version != index.metric_version or draft.is_due(index.item_count)

    def _build(self, run: Run, lens: Lens) -> None:
        run.progress(0, 0, "Reading vectors")
        located = metric_version, found = self._context.vectors(*lens)
        with self._context.read() as sql:
            _, wanted = _plan(sql, run, trees.find(sql, lens) or Tree(), metric_version)
        run.progress(0, 0, "Clustering")
        key = self._dendrograms.ensure(lens, wanted.method, located, run.progress, run.check)
        # The draft is read only now, so that edits made while clustering do not undo the work.
        with self._views.reading(lens) as (sql, view):
            old = view.tree
            base, new = _plan(sql, run, old, metric_version)
            before, rows = view.outline, TreeRows.read(sql, old, found.ids)
            if base is not old:
                before = replace(trees.outline_of(sql, base), next_id=before.next_id)
                rows = replace(TreeRows.read(sql, base, found.ids), categories=rows.categories)
        self._add_categories(run, rows)
        new = replace(new, built_count=len(found))
        inertia = _inertia(run, base, new)
        placer_key = old.placer_key if base is old and self._is_learned(run, old, new) else ""
        outline, new = self._settle(run, before, rows, replace(new, placer_key=placer_key))
        shape, previous = Shape(new.depth, new.width), Taxonomy(outline, rows.leaves)
        taxonomy, distances = run.compute(
            "Shaping the tree", make_taxonomy, found, key, shape, previous, inertia
        )
        run.progress(0, 0, "Naming nodes")
        name = partial(Namer(self._context, run.catalog, new.words).name_rows, found.ids, distances)
        if inertia is None:
            nameless = [node.id for node in taxonomy.outline.nodes.values() if not node.name]
            taxonomy = taxonomy._replace(outline=name(taxonomy, nameless).outline)
        elif lens.lens == DEFAULT:
            fixed = taxonomy.outline.protected()
            taxonomy = without_namesakes(taxonomy, name, fixed, new.width, before)
        else:
            # Other lenses are there to draw distinctions that a shop's words may not make.
            taxonomy = taxonomy._replace(outline=name(taxonomy).outline)
        with run.write() as tx:
            new = replace(new, id=trees.insert(tx.sql, lens, new, taxonomy.outline))
        _stage(run, new, found, replace(rows, leaves=taxonomy.leaves), distances)
        expected = self._context.require_catalog(lens.catalog).item_count
        provisional = inertia is Inertia.NONE and expected > _STILL_ARRIVING * len(found)
        self._swap(run, lens, old, replace(new, provisional=provisional))

    def _add_categories(self, run: Run, rows: TreeRows) -> None:
        unknown = {rows.ids[row]: row for row, text in enumerate(rows.categories) if text is None}
        distinct: dict[str, str] = {}
        for done, item in enumerate(self._context.items(run.catalog, unknown)):
            run.progress(done, len(unknown), "Reading categories")
            text = described(item)
            rows.categories[unknown[item.id]] = distinct.setdefault(text, text)

    def _settle(
        self, run: Run, outline: Outline, rows: TreeRows, new: Tree
    ) -> tuple[Outline, Tree]:
        """Puts in settled leaves the rows that belong there. Clustering then has only the rest."""
        before, outline = outline, outline.settling(rows.confirmed_leaves())
        if "adopt" in run.params:
            outline = adoption.cleared(outline, rows, new)
        if new.adopted:
            outline = adoption.give(outline, rows, new)
        if not (new.filed and outline.settled_leaves() and len(rows.ids)):
            return outline, replace(new, placer_key="")
        if new.placer_key and outline == before and (rows.leaves != NONE).all():
            lost = (rows.standings == PREDICTED) & (rows.confidences == 0)
            lost &= ~np.isin(rows.leaves, list(outline.frozen()))
            rows.other_leaves[lost], rows.confidences[lost] = rows.leaves[lost], np.nan
            rows.leaves[lost] = NONE
        elif key := self._file(run, outline, rows):
            new = replace(new, placer_key=key)
        else:
            return outline, replace(new, placer_key="")
        if (rows.leaves == NONE).any():
            outline, rows.leaves[rows.leaves == NONE] = outline.with_spare_leaf()
        return outline, new

    def _is_learned(self, run: Run, old: Tree, new: Tree) -> bool:
        """Whether the draft's placer has nothing to add. It does not read the lens's metric."""
        if _replacement(run) or not old.placer_key or old.needs_refit():
            return False
        encoders = placers.load(self._context.blobs, old.placer_key)[0].encoders
        same = [e.key for e in encoders] == [e.key for e in self._context.encoders(run.catalog)]
        return same and not old.is_outgrown(new.built_count)

    def _file(self, run: Run, outline: Outline, rows: TreeRows) -> str:
        """Gives the new placer's key, which is empty if no row has features."""
        from likewise_hierarchy.filer import Filer

        filer = Filer(self._context, run, outline, only_new="restore" in run.params)
        if not len(pooled := filer.fit(rows)):
            return ""
        rest = np.setdiff1d(np.arange(len(rows.ids)), pooled)
        filer.file(rows, rest, 0, len(rest))
        return filer.key

    def _swap(self, run: Run, lens: Lens, old: Tree, new: Tree) -> None:
        with self._context.lock(*lens), run.write() as tx:
            now = trees.find(tx.sql, lens) or Tree()
            if (now.id, now.version) != (old.id, old.version):
                raise Aborted("the tree has just changed; try again")
            replacement = _replacement(run)
            if replacement and now.settlement != old.settlement:
                raise Aborted("people have just placed items; try again")
            if replacement:
                history.record_replacement(tx, lens, old, replacement)
                versions.put_away(tx.sql, lens, old, REPLACED)
            elif old.version:
                same_metric = old.metric_version == new.metric_version
                versions.put_away(tx.sql, lens, old, RETIRED if same_metric else SHELVED)
            # Items that were deleted meanwhile must not show up again, even until the catch-up.
            draft = placements.alias()
            still_there = sa.exists().where(
                draft.c.tree == old.id, draft.c.item_id == arrival_rows.c.item_id
            )
            gone = arrivals.waiting(lens).where(~still_there)
            with tallies.following(tx.sql, new.id, list(tx.sql.scalars(gone))):
                own = placements.delete().filter_by(tree=new.id)
                dropped = tx.sql.execute(own.where(placements.c.item_id.in_(gone)))
            if "restore" in run.params:
                choices.take_from(tx.sql, lens, new)
            trees.update(
                tx.sql,
                new,
                role=DRAFT,
                item_count=new.built_count - dropped.rowcount,
                provisional=new.provisional,
                unlearned=now.unlearned - old.unlearned * (new.placer_key != old.placer_key),
                strayed=now.strayed - old.strayed,
                settlement=now.settlement + bool(replacement),
                created=time.time(),
            )
            moves.record_replacement(tx, lens, old, new)
            tx.emit(Topic.TREE_BUILT, *lens)


def _plan(sql: sa.Connection, run: Run, old: Tree, metric_version: int) -> tuple[Tree, Tree]:
    """The tree to start from, and the row of the one to build."""
    lens = Lens(run.catalog, run.lens)
    base = versions.require(sql, lens, run.params["restore"]) if "restore" in run.params else old
    new = replace(base, **run.params.get("settings", {}), metric_version=metric_version)
    new = replace(new, role=STAGED, version=old.version + 1, placer_key="")
    if "adopt" in run.params:
        new = replace(new, adopted=True, filed=True, collections=run.params["adopt"])
    elif base is old and old.metric_version != metric_version:
        base = versions.shelved_for(sql, lens, new) or old
    return base, new


def _replacement(run: Run) -> str:
    """What a run that replaces the draft whole has done, in words."""
    if "restore" in run.params:
        return f"Restored version {run.params['restore']}"
    return "Adopted the shop's categories" if "adopt" in run.params else ""


def _stage(run: Run, tree: Tree, found: ArraySet, rows: TreeRows, distances: Floats) -> None:
    """Writes the placements in short transactions, so that other writers get their turn."""
    for start in range(0, len(found), ROWS_PER_WRITE):
        run.progress(start, len(found), "Storing the tree")
        values = [
            rows.values(row)
            | {
                "tree": tree.id,
                "distance": float(distances[row]),
                "photo": photo_of(found.hashes[row]),
                "lot": lot_of(found.ids[row]),
            }
            for row in range(start, min(start + ROWS_PER_WRITE, len(found)))
        ]
        with run.write(lazy=True) as tx:
            tx.sql.execute(placements.insert(), values)
    with run.write(lazy=True) as tx:
        tallies.count(tx.sql, tree.id)


def _inertia(run: Run, old: Tree, new: Tree) -> Inertia | None:
    if "restore" in run.params:
        return None
    reshaped = (old.method, old.depth, old.width) != (new.method, new.depth, new.width)
    if (
        run.params.get("fresh")
        or reshaped
        or old.provisional
        or new.built_count > 2 * old.built_count
    ):
        return Inertia.NONE
    if old.metric_version == new.metric_version and not old.is_outgrown(new.built_count):
        return Inertia.ITEMS
    # Moving items to the nearest centre serves Ward's objective, and no other method's.
    return Inertia.GROUPS if new.method == "ward" else Inertia.NONE
