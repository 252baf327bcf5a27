"""The operation that proposes a category for each group of a draft, or for its items."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy

from likewise.v1 import standards_pb2 as pb
from likewise.v1.embedding_pb2 import Query
from likewise_core.arrays import Floats
from likewise_core.encoders import Encoder, of_kind
from likewise_core.standards.categories import NONE
from likewise_hierarchy.standards import lists
from likewise_hierarchy.standards.results import Results, filled_leaves
from likewise_hierarchy.tables import placements, standard_groups, standard_items
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View, Views
from likewise_runtime.errors import Aborted
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.blobs import BlobMissing
from likewise_runtime.storage.records import chunks

if TYPE_CHECKING:
    from likewise_core.standards.mapping import Group, Mapper, Products

MAP_STANDARD = "map-standard"

_BATCH = 500

Row = dict[str, Any]


def map_draft(views: Views, run: Run) -> pb.StandardMapping:
    context, lens = views.context, Lens(run.catalog, run.lens)
    with context.lock("standard", run.catalog):
        with views.reading(lens) as (sql, view):
            loaded = lists.find(sql, run.catalog, run.params["standard"])
        groups, items = _Proposer(views, run, view, loaded).rows()
        key = lens._asdict() | {"standard": loaded.name}
        with run.write() as tx:
            if lists.find(tx.sql, run.catalog, loaded.name).digest != loaded.digest:
                raise Aborted("another version of the list was loaded meanwhile")
            for table, rows in ((standard_groups, groups), (standard_items, items)):
                tx.sql.execute(table.delete().filter_by(**key))
                for some in chunks(rows, 10_000):
                    tx.sql.execute(table.insert(), [key | row for row in some])
    with views.reading(lens) as (sql, view):
        return Results(sql, lens, view, loaded).summary()


class _Proposer:
    def __init__(self, views: Views, run: Run, view: View, loaded: lists.Loaded) -> None:
        self._context, self._run, self._view, self._loaded = views.context, run, view, loaded
        self._encoders = self._context.encoders(run.catalog)
        self._model = of_kind(self._encoders, "words")

    def rows(self) -> tuple[list[Row], list[Row]]:
        from likewise_core.standards.mapping import Mapper
        from likewise_core.standards.scores import Scorer

        run, leaves = self._run, filled_leaves(self._view)
        groups = {}
        for done, leaf in enumerate(leaves):
            run.progress(done, len(leaves), "Reading the groups")
            if group := self._group(leaf):
                groups[leaf] = group
        if not groups:
            return [], []
        names = self._name_vectors(self._model) if self._model else None
        scorer = Scorer(self._loaded.standard, self._embed if self._model else None, names)
        run.progress(0, len(groups), "Finding the catalog's branches")
        mapper = Mapper(scorer, list(groups.values()), run.progress)
        group_rows, item_rows = [], []
        for number, (leaf, group) in enumerate(groups.items()):
            run.progress(number, len(groups), "Choosing categories")
            row, apart = self._proposal(mapper, number, leaf)
            group_rows.append(row | {"path": " > ".join(group.path), "size": group.size})
            item_rows += apart
        return group_rows, item_rows

    def _proposal(self, mapper: "Mapper", number: int, leaf: int) -> tuple[Row, list[Row]]:
        """The group's row, and those of the items that differ from it."""
        proposal, ids = mapper.proposal(number), self._loaded.standard.ids
        each: dict[str, int] = {}
        for some in chunks(self._members(leaf) if proposal.is_mixed else [], _BATCH):
            self._run.check()
            found, products, _ = self._products(some)
            if found:
                each.update(zip(found, mapper.categories(number, products).tolist(), strict=True))
        parts = Counter(each.values()).most_common()
        usual = parts[0][0] if parts else proposal.category
        others = [other for other in (proposal.category, *proposal.alternatives) if other != usual]
        row = {
            "node": leaf,
            "category": "" if usual == NONE else ids[usual],
            "confidence": proposal.confidence,
            "alternatives": [ids[other] for other in others],
            "parts": [[ids[part], count] for part, count in parts if len(parts) > 1],
        }
        apart = [(item, its) for item, its in each.items() if its != usual]
        return row, [{"item_id": item, "node": leaf, "category": ids[its]} for item, its in apart]

    def _group(self, leaf: int) -> "Group | None":
        from likewise_core.standards.mapping import SAMPLE, Group

        members = self._members(leaf)
        steps = np.linspace(0, len(members), min(SAMPLE, len(members)), endpoint=False)
        found, products, look = self._products([members[int(step)] for step in steps])
        path, size = self._view.outline.names(leaf), self._view.leaf_sizes[leaf]
        return Group(path, size, products, look) if found else None

    def _members(self, leaf: int) -> list[str]:
        """From the most typical to the least."""
        c = placements.c
        query = self._view.select(leaf, c.item_id).order_by(c.distance, c.item_id)
        with self._context.read() as sql:
            if members := list(sql.scalars(query)):
                return members
        raise Aborted("the tree has just changed")

    def _products(self, ids: Sequence[str]) -> tuple[list[str], "Products", Floats]:
        """Those that still exist, and their mean features."""
        from likewise_core.passages import passage
        from likewise_core.standards.mapping import Products

        context, catalog = self._context, self._run.catalog
        features = context.features(catalog, ids, encoders=self._encoders)
        titles = {
            item.id: item.title or passage("", item.description)
            for item in context.items(catalog, ids, descriptions=True)
        }
        blocks = features.blocks(encoder.main.name for encoder in self._encoders)
        look = np.hstack([rows.sum(axis=0) for rows in blocks.values()])
        sentences = blocks[self._model.main.name] if self._model else None
        products = Products([titles.get(item, "") for item in features.ids], sentences)
        return list(features.ids), products, look / max(float(np.linalg.norm(look)), 1e-9)

    def _embed(self, texts: list[str]) -> Floats:
        encoders = (self._model,) if self._model else ()
        queries = (Query(title=text) for text in texts)
        (rows,) = self._context.embed(self._run.catalog, encoders, queries).values()
        return rows

    def _name_vectors(self, model: Encoder) -> Floats:
        """They take tens of seconds, so they are kept until the list or the model changes."""
        blobs, loaded = self._context.blobs, self._loaded
        folder = f"{self._context.blob_prefix(self._run.catalog)}/standards/{loaded.name}"
        key = f"{folder}/{loaded.digest}-{model.key}"
        with suppress(BlobMissing):
            return safetensors.numpy.load(blobs.get(key))["names"].astype(np.float32)
        parts, names = [], loaded.standard.names
        for done, some in enumerate(chunks(names, _BATCH)):
            self._run.progress(done * _BATCH, len(names), "Reading the list's names")
            parts.append(self._embed(some).astype(np.float16))
        for earlier, _ in list(blobs.list(folder)):
            blobs.delete(earlier)
        blobs.put(key, safetensors.numpy.save({"names": np.concatenate(parts)}))
        return np.concatenate(parts).astype(np.float32)
