"""Each lens's latest dendrogram, which is computed only when its items or its metric changed."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import sqlalchemy as sa

from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.arrays import Ints, Progress
from likewise_core.hierarchy.dendrogram import Join
from likewise_core.hierarchy.groups import group_rows
from likewise_hierarchy.build_tasks import StoredDendrogram, write_dendrogram
from likewise_hierarchy.tables import dendrograms, placements
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import View, node_id
from likewise_runtime.compute.processes import Task
from likewise_runtime.context import Context
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.storage.shards import ArraySet

_TIP_ITEMS = 4


class Dendrograms:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._loaded = lru_cache(2)(self._load)

    def ensure(
        self,
        lens: Lens,
        method: str,
        located: tuple[int, ArraySet],
        progress: Progress,
        check: Callable[[], None],
    ) -> str:
        """The blob key of the dendrogram of these vectors."""
        version, vectors = located
        digest = hashlib.sha256(f"{method} {version}".encode())
        # New words give an item a new vector, in a new shard, under the same photo hash.
        shards = (vectors.shards[index] for index in vectors.shard_indexes)
        for chunk in chunks(zip(vectors.ids, vectors.hashes, shards, strict=True)):
            digest.update(json.dumps(chunk).encode())
        folder = f"{self._context.blob_prefix(lens.catalog)}/{lens.lens}"
        key, blobs = f"{folder}/{digest.hexdigest()}.safetensors", self._context.blobs
        with self._context.lock("dendrogram", *lens):
            # Deeper keys are another's, if the lens is named like a folder of this service.
            stored = {name for name, _ in blobs.list(folder) if name.rpartition("/")[0] == folder}
            if key not in stored:
                task = Task(write_dendrogram, (vectors, method, key), {})
                self._context.compute.run(task, progress, check)
            with self._context.write() as tx:
                upsert(tx.sql, dendrograms, [lens._asdict() | {"blob_key": key}])
            for older in stored - {key}:
                blobs.delete(older)
        return key

    def layout(
        self, sql: sa.Connection, lens: Lens, view: View, node: int, max_tips: int
    ) -> pb.GetDendrogramResponse:
        """The top of the latest dendrogram over a node's items."""
        c = placements.c
        items = sql.execute(view.select(node, c.item_id, c.leaf, c.distance)).all()
        if not items:
            return pb.GetDendrogramResponse()
        latest = sa.select(dendrograms.c.blob_key).where(lens.rows_of(dendrograms))
        key = sql.execute(latest).scalar_one()
        stored, row_of = self._loaded(key)
        ids, leaves, distances = (np.array(column, object) for column in zip(*items, strict=True))
        leaves, distances = leaves.astype(np.int64), distances.astype(float)
        rows = np.array([row_of.get(item, -1) for item in ids])
        tips = np.zeros(len(ids), np.int64)
        joins: list[Join] = []
        if (known := rows >= 0).any():
            tips[known], joins = stored.dendrogram.layout(rows[known], max_tips)
        for members in group_rows(leaves).values():
            usual = np.bincount(tips[members[known[members]]], minlength=1).argmax()
            tips[members[~known[members]]] = usual
        reply = pb.GetDendrogramResponse(joins=[pb.DendrogramJoin(**j._asdict()) for j in joins])
        for members in group_rows(tips).values():
            holder = _holder(view, leaves[members])
            central = members[np.argsort(distances[members], kind="stable")]
            reply.tips.add(
                size=len(members),
                representative_item_ids=ids[
                    central[_from_each_leaf_first(leaves[central])]
                ].tolist(),
                node_id=node_id(holder),
                name=view.outline.nodes[holder].name,
            )
        return reply

    def _load(self, key: str) -> tuple[StoredDendrogram, dict[str, int]]:
        stored = StoredDendrogram.read(self._context.blobs, key)
        return stored, {item: row for row, item in enumerate(stored.ids)}


def _holder(view: View, leaves: Ints) -> int:
    """The deepest node that holds most of the items in these leaves."""
    counts = Counter(leaves.tolist())
    held: Counter[int] = Counter()
    for leaf, count in counts.items():
        held.update(dict.fromkeys(view.outline.path(leaf), count))
    majority = (node for node, count in held.items() if 2 * count > len(leaves))
    return max(majority, key=lambda node: len(view.outline.path(node)))


def _from_each_leaf_first(leaves: Ints) -> Ints:
    """A few early positions, shared among the leaves in proportion to how often they occur."""
    priority = np.empty(len(leaves))
    for members in group_rows(leaves).values():
        priority[members] = (np.arange(len(members)) + 0.5) / len(members)
    return np.argsort(priority, kind="stable")[:_TIP_ITEMS]
