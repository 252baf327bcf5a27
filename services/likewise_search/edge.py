"""Qdrant Edge: each collection is a folder that only one process may have open."""

import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import qdrant_edge as edge

from likewise_core.arrays import Floats
from likewise_core.keywords import Keywords
from likewise_runtime.errors import Unavailable
from likewise_search.vector_store import (
    GRAPH_FROM_POINTS,
    KEYWORDS,
    Builder,
    Hit,
    Points,
    Target,
    by_tags,
    candidates,
    point_id,
)

_LINKS = 16
# With fewer, some of the tight clusters that a learned metric makes cannot be reached.
_BUILD_CANDIDATES = 128
_SCAN_BELOW_KB = 10_000


@dataclass(frozen=True)
class EdgeBuilder:
    root: Path

    def build(
        self, name: str, dimension: int, batches: Iterable[Points], *, keywords: bool = False
    ) -> None:
        folder = self.root / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        sparse = edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)
        config = edge.EdgeConfig(
            edge.EdgeVectorParams(dimension, edge.Distance.Euclid),
            {KEYWORDS: sparse} if keywords else None,
            hnsw_config=edge.HnswIndexConfig(_LINKS, _BUILD_CANDIDATES, _SCAN_BELOW_KB),
            # The graph is built and walked on a copy in bytes, and a search rescores in floats.
            quantization_config=edge.ScalarQuantizationConfig(edge.ScalarType.Int8),
            optimizers=edge.EdgeOptimizersConfig(default_segment_number=1, indexing_threshold=1),
            # Every change is flushed before its event counts as handled.
            wal_enabled=False,
        )
        shard = edge.EdgeShard.create(str(folder), config)
        try:
            for field in ("item", "tags"):
                keyword = edge.KeywordIndexParams(enable_hnsw=field == "tags")
                shard.update(edge.UpdateOperation.create_field_index(field, keyword))
            count = sum(_upsert(shard, points) for points in batches)
            if count >= GRAPH_FROM_POINTS:
                shard.optimize()
            shard.flush()
        finally:
            shard.close()


class EdgeStore:
    def __init__(self, root: Path) -> None:
        self.builder: Builder = EdgeBuilder(root)
        self._root = root
        self._shards: dict[str, edge.EdgeShard] = {}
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
        others = edge.Filter(must=[_of_items(item_ids)], must_not=[kept])
        with self._open(name) as shard:
            _upsert(shard, points)
            shard.update(edge.UpdateOperation.delete_points_by_filter(others))
            shard.flush()

    def set_tags(self, name: str, tags: Mapping[str, Sequence[str]]) -> None:
        for shared, items in by_tags(tags).items():
            chosen = edge.Filter(must=[_of_items(items)])
            with self._open(name) as shard:
                shard.update(
                    edge.UpdateOperation.set_payload_by_filter(chosen, {"tags": [*shared]})
                )
        with self._open(name) as shard:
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
        tags: Sequence[str] = (),
        among: Sequence[str] | None = None,
    ) -> list[Hit]:
        must = [edge.FieldCondition("tags", match=edge.MatchValue(tag)) for tag in tags]
        if among is not None:
            must.append(_of_items(among))
        rescored = edge.QuantizationSearchParams(False, True, candidates(limit) / limit)
        if isinstance(target, Keywords):
            query, sign = edge.Query.Nearest(_sparse(target), KEYWORDS), -1
        else:
            query, sign = edge.Query.Nearest(target.tolist()), 1
        request = edge.SearchRequest(
            query,
            limit,
            filter=edge.Filter(must=[*must]) if must else None,
            params=edge.SearchParams(hnsw_ef=candidates(limit), quantization=rescored),
            with_payload=["item", "hash"],
        )
        with self._open(name) as shard:
            found = shard.search(request)
        return [Hit(p["item"], p["hash"], sign * hit.score) for hit in found if (p := hit.payload)]

    def publish(self, name: str, catalog: str, lens: str) -> None:
        """No other program can open these collections, so they have no aliases."""

    def names(self) -> list[str]:
        return [folder.name for folder in self._root.glob("*")]

    def drop(self, name: str) -> None:
        with self._lock:
            if shard := self._shards.pop(name, None):
                shard.close()
            shutil.rmtree(self._root / name, ignore_errors=True)

    def close(self) -> None:
        with self._lock:
            while self._shards:
                self._shards.popitem()[1].close()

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
            yield self._shards[name]


def _upsert(shard: edge.EdgeShard, points: Points) -> int:
    made = [edge.Point(*point) for point in points.described(_sparse)]
    if made:
        shard.update(edge.UpdateOperation.upsert_points(made))
    return len(made)


def _sparse(keywords: Keywords) -> edge.SparseVector:
    return edge.SparseVector(keywords.indices, keywords.values)


def _of_items(item_ids: Sequence[str]) -> edge.FieldCondition:
    return edge.FieldCondition("item", match=edge.MatchAny(list(item_ids)))
