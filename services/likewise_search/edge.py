"""Qdrant Edge: each collection is a folder that only one process may have open."""

import shutil
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import qdrant_edge as edge

from likewise_core.arrays import Floats
from likewise_core.keywords import Keywords
from likewise_formats.attributes import NUMBER, TEXT
from likewise_runtime.errors import Unavailable
from likewise_runtime.storage.records import chunks
from likewise_search.edge_filters import Filters, of_items
from likewise_search.payloads import (
    ITEM,
    TAGS,
    Condition,
    Payloads,
    Types,
    key_of,
)
from likewise_search.vector_store import (
    GRAPH_FROM_POINTS,
    KEYWORDS,
    Builder,
    Hit,
    Points,
    Target,
    alike,
    candidates,
    hit_of,
    point_id,
)

_HALVES = edge.VectorStorageDatatype.Float16
_LINKS = 16
# With fewer, some of the tight clusters that a learned metric makes cannot be reached.
_BUILD_CANDIDATES = 128
# Edge holds the GIL, so long work is cut into pieces that searches can get between.
_POINTS_AT_ONCE = 256


@dataclass(frozen=True)
class EdgeBuilder:
    root: Path

    def build(
        self,
        name: str,
        dimension: int,
        batches: Iterable[Points],
        types: Types,
        *,
        keywords: bool = False,
        halves: bool = False,
    ) -> None:
        folder = self.root / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        sparse = edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)
        # Whatever is smaller than a graph would be, such as a filter's points, is scanned.
        scan_below_kb = GRAPH_FROM_POINTS * dimension * (2 if halves else 4) // 1024
        config = edge.EdgeConfig(
            edge.EdgeVectorParams(
                dimension, edge.Distance.Euclid, datatype=_HALVES if halves else None
            ),
            {KEYWORDS: sparse} if keywords else None,
            hnsw_config=edge.HnswIndexConfig(_LINKS, _BUILD_CANDIDATES, scan_below_kb),
            # The graph is built and walked on a copy in bytes, and a search rescores in floats.
            quantization_config=edge.ScalarQuantizationConfig(edge.ScalarType.Int8),
            optimizers=edge.EdgeOptimizersConfig(default_segment_number=1, indexing_threshold=1),
            # Sharing a search between threads takes longer than the search.
            max_search_threads=1,
            # Every change is flushed before its event counts as handled.
            wal_enabled=False,
        )
        shard = edge.EdgeShard.create(str(folder), config)
        try:
            for field in (ITEM, TAGS):
                _index(shard, field, TEXT)
            _index_attributes(shard, types)
            count = sum(_upsert(shard, points) for points in batches)
            if count >= GRAPH_FROM_POINTS:
                shard.optimize()
            shard.flush()
        finally:
            shard.close()


class EdgeStore:
    mends_graphs = False
    # An estimate is too low where the parts of a filter go together.
    scans_up_to = GRAPH_FROM_POINTS // 8

    def __init__(self, root: Path) -> None:
        self.builder: Builder = EdgeBuilder(root)
        self._root = root
        self._shards: dict[str, edge.EdgeShard] = {}
        self._filters: dict[str, Filters] = {}
        # Edge holds the GIL for each call anyway; the lock keeps a shard from closing in use.
        self._lock = threading.RLock()

    def count(self, name: str) -> int | None:
        try:
            with self._open(name) as shard:
                return shard.count(edge.CountRequest(exact=True))
        except Unavailable:
            return None

    def replace(self, name: str, item_ids: Sequence[str], points: Points) -> None:
        kept = edge.HasIdCondition(set(map(point_id, points.item_ids, points.positions)))
        others = edge.Filter(must=[of_items(list(item_ids))], must_not=[kept])
        with self._open(name) as shard:
            self._filters[name] = Filters(shard)
            _upsert(shard, points)
            shard.update(edge.UpdateOperation.delete_points_by_filter(others))
            shard.flush()

    def set_payloads(self, names: Sequence[str], payloads: Payloads) -> None:
        for some in chunks(alike(payloads), _POINTS_AT_ONCE):
            # Making a change takes longer than applying it, so all collections share them.
            changes = [
                edge.UpdateOperation.set_payload_by_filter(of_items(items), payload)
                for payload, items in some
            ]
            for name in names:
                with self._open(name) as shard:
                    for change in changes:
                        shard.update(change)
        for name in names:
            with self._open(name) as shard:
                shard.flush()

    def index_attributes(self, name: str, types: Types) -> None:
        with self._open(name) as shard:
            _index_attributes(shard, types)
            shard.flush()

    def vector(self, name: str, item_id: str) -> Floats | None:
        with self._open(name) as shard:
            found = shard.retrieve([point_id(item_id, 0)], with_payload=False, with_vector=True)
        return np.array(found[0].vector, np.float32) if found else None

    def search(
        self,
        name: str,
        target: Target,
        limit: int,
        where: Condition | None = None,
        *,
        key: str = "",
        exact: bool = False,
    ) -> list[Hit]:
        rescored = edge.QuantizationSearchParams(False, True, candidates(limit) / limit)
        if isinstance(target, Keywords):
            query, sign = edge.Query.Nearest(_sparse(target), KEYWORDS), -1
        else:
            query, sign = edge.Query.Nearest(target.tolist()), 1
        request = edge.SearchRequest(
            query,
            limit,
            filter=self._filter(name, where) if where else None,
            params=edge.SearchParams(candidates(limit), exact, rescored),
            with_payload=[ITEM, "hash", key] if key else [ITEM, "hash"],
        )
        with self._open(name) as shard:
            found = shard.search(request)
        return [hit_of(p, sign * hit.score, key) for hit in found if (p := hit.payload)]

    def neighbours(self, name: str, vector: Floats, count: int) -> Sequence[Any]:
        kept = max(count, candidates(0))
        rescored = edge.QuantizationSearchParams(False, True, kept / count)
        params = edge.SearchParams(kept, quantization=rescored)
        request = edge.SearchRequest(edge.Query.Nearest(vector.tolist()), count, params=params)
        with self._open(name) as shard:
            return [hit.id for hit in shard.search(request)]

    def estimate(self, name: str, where: Condition) -> int:
        with self._open(name) as shard:
            return shard.count(edge.CountRequest(False, self._filter(name, where)))

    def select(self, name: str, where: Condition | None, key: str = "") -> Iterator[Hit]:
        chosen = self._filter(name, where) if where else None
        keys, offset = [ITEM, "hash", *filter(None, [key])], None
        while True:
            with self._open(name) as shard:
                found, offset = shard.scroll(edge.ScrollRequest(offset, 8192, chosen, keys, False))
            yield from (hit_of(p, 0, key) for point in found if (p := point.payload))
            if offset is None:
                return

    def publish(self, name: str, catalog: str, lens: str) -> None:
        """No other program can open these collections, so they have no aliases."""

    def names(self) -> list[str]:
        return [folder.name for folder in self._root.glob("*")]

    def drop(self, name: str) -> None:
        with self._lock:
            self._close(name)
            shutil.rmtree(self._root / name, ignore_errors=True)

    def close(self) -> None:
        with self._lock:
            for name in list(self._shards):
                self._close(name)

    def _close(self, name: str) -> None:
        if shard := self._shards.pop(name, None):
            del self._filters[name]
            shard.close()

    def _filter(self, name: str, where: Condition) -> edge.Filter:
        with self._open(name):
            return self._filters[name](where)

    @contextmanager
    def _open(self, name: str) -> Iterator[edge.EdgeShard]:
        with self._lock:
            if name not in self._shards:
                try:
                    if not (self._root / name).is_dir():
                        raise FileNotFoundError("it is missing")
                    self._shards[name] = edge.EdgeShard.load(str(self._root / name))
                except Exception as error:  # Edge raises plain Exception.
                    raise Unavailable(f"the search index cannot be opened: {error}") from error
                self._filters[name] = Filters(self._shards[name])
            yield self._shards[name]


def _upsert(shard: edge.EdgeShard, points: Points) -> int:
    made = [edge.Point(*point) for point in points.described(_sparse)]
    if made:
        shard.update(edge.UpdateOperation.upsert_points(made))
    return len(made)


def _sparse(keywords: Keywords) -> edge.SparseVector:
    return edge.SparseVector(keywords.indices, keywords.values)


def _index_attributes(shard: edge.EdgeShard, types: Types) -> None:
    for name, kind in types.items():
        _index(shard, key_of(name), kind)


def _index(shard: edge.EdgeShard, key: str, kind: str) -> None:
    """The graph is walked without filters, so it needs no links for any."""
    params = edge.FloatIndexParams if kind == NUMBER else edge.KeywordIndexParams
    shard.update(edge.UpdateOperation.create_field_index(key, params(enable_hnsw=False)))
