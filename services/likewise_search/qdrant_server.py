"""A Qdrant server, which any number of replicas can share."""

import ssl
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from likewise_core.arrays import Floats
from likewise_core.keywords import Keywords
from likewise_formats.attributes import NUMBER
from likewise_formats.filters import And, Not, Or
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, Unavailable
from likewise_runtime.storage.records import chunks
from likewise_search.payloads import (
    ITEM,
    TAGS,
    Among,
    Condition,
    Missing,
    OfPoints,
    Payloads,
    Range,
    Types,
    key_of,
)
from likewise_search.vector_store import (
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

# A request's body must stay under 32 MB.
_VALUES_PER_REQUEST = 400_000
_POINTS_PER_PAGE = 8192
_CHANGES_PER_REQUEST = 256
_GRAPH_POLL_S = 0.5

Connect = Callable[[], QdrantClient]
"""Can be pickled, and gives the same client each time within a process."""


@dataclass(frozen=True)
class Endpoint:
    url: str
    api_key: str = field(repr=False)
    ca_file: str

    def __call__(self) -> QdrantClient:
        return _client(self)


@cache
def _client(endpoint: Endpoint) -> QdrantClient:
    if not endpoint.url.startswith(("http://", "https://")):
        raise InvalidArgument("LIKEWISE_QDRANT_URL must look like https://HOST:6333")
    try:
        trusted = ssl.create_default_context(cafile=endpoint.ca_file or None)
    except OSError as error:
        raise FailedPrecondition(f"LIKEWISE_QDRANT_CA_FILE cannot be used: {error}") from None
    key = endpoint.api_key or None
    return QdrantClient(
        endpoint.url, port=None, api_key=key, timeout=60, check_compatibility=False, verify=trusted
    )


@dataclass(frozen=True)
class ServerStore:
    """An index is the collection PREFIX.ID. A live one has the alias PREFIX.CATALOG.LENS.

    Likewise itself searches by id: a query's vector is of one metric, and an alias may move on.
    """

    connect: Connect
    prefix: str
    mends_graphs = True
    scans_up_to = 0

    @property
    def builder(self) -> Builder:
        return self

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
        collection = self._collection(name)
        self.drop(name)
        with self._reaching() as client:
            vectors = models.VectorParams(size=dimension, distance=models.Distance.EUCLID)
            sparse = {KEYWORDS: models.SparseVectorParams(modifier=models.Modifier.IDF)}
            # The graph is walked without filters, so it needs no links for any.
            graph = models.HnswConfigDiff(payload_m=0)
            client.create_collection(
                collection, vectors, sparse if keywords else None, hnsw_config=graph
            )
            for payload in (ITEM, TAGS):
                client.create_payload_index(collection, payload, models.PayloadSchemaType.KEYWORD)
        self.index_attributes(name, types)
        for points in batches:
            self._upsert(collection, points)
        self._await_graph(collection)

    def count(self, name: str) -> int | None:
        with self._reaching() as client:
            if not client.collection_exists(collection := self._collection(name)):
                return None
            return client.count(collection, exact=True).count

    def replace(self, name: str, item_ids: Sequence[str], points: Points) -> None:
        collection = self._collection(name)
        self._upsert(collection, points)
        kept = models.HasIdCondition(has_id=[*map(point_id, points.item_ids, points.positions)])
        with self._reaching() as client:
            theirs = _part(Among(ITEM, tuple(item_ids)))
            client.delete(collection, models.Filter(must=[theirs], must_not=[kept]))

    def set_payloads(self, names: Sequence[str], payloads: Payloads) -> None:
        changes = (
            models.SetPayload(payload=payload, filter=_filter(Among(ITEM, tuple(items))))
            for payload, items in alike(payloads)
        )
        for some in chunks(changes, _CHANGES_PER_REQUEST):
            operations = [models.SetPayloadOperation(set_payload=change) for change in some]
            for name in names:
                with self._reaching() as client:
                    client.batch_update_points(self._collection(name), operations)

    def index_attributes(self, name: str, types: Types) -> None:
        collection = self._collection(name)
        with self._reaching() as client:
            for attribute, kind in types.items():
                schema = models.PayloadSchemaType("float" if kind == NUMBER else "keyword")
                client.create_payload_index(collection, key_of(attribute), schema)

    def vector(self, name: str, item_id: str) -> Floats | None:
        ids = [point_id(item_id, 0)]
        with self._reaching() as client:
            found = client.retrieve(self._collection(name), ids, False, with_vectors=True)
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
        query, using, sign = (
            (_sparse(target), KEYWORDS, -1)
            if isinstance(target, Keywords)
            else (target.tolist(), None, 1)
        )
        params = models.SearchParams(hnsw_ef=candidates(limit), exact=exact)
        with self._reaching() as client:
            found = client.query_points(
                self._collection(name),
                query,
                using,
                query_filter=_filter(where) if where else None,
                search_params=params,
                limit=limit,
                with_payload=[ITEM, "hash", *filter(None, [key])],
            ).points
        return [hit_of(p, sign * hit.score, key) for hit in found if (p := hit.payload)]

    def neighbours(self, name: str, vector: Floats, count: int) -> Sequence[Any]:
        params = models.SearchParams(hnsw_ef=max(count, candidates(0)))
        with self._reaching() as client:
            found = client.query_points(
                self._collection(name),
                vector.tolist(),
                search_params=params,
                limit=count,
                with_payload=False,
            )
        return [hit.id for hit in found.points]

    def estimate(self, name: str, where: Condition) -> int:
        with self._reaching() as client:
            return client.count(self._collection(name), _filter(where), exact=False).count

    def select(self, name: str, where: Condition | None, key: str = "") -> Iterator[Hit]:
        chosen, keys = _filter(where) if where else None, [ITEM, "hash", *filter(None, [key])]
        offset = None
        while True:
            with self._reaching() as client:
                found, offset = client.scroll(
                    self._collection(name), chosen, _POINTS_PER_PAGE, None, offset, keys
                )
            yield from (hit_of(p, 0, key) for point in found if (p := point.payload))
            if offset is None:
                return

    def publish(self, name: str, catalog: str, lens: str) -> None:
        alias = f"{self.prefix}.{catalog}.{lens.replace('#', '_')}"
        with self._reaching() as client:
            now = {a.alias_name: a.collection_name for a in client.get_aliases().aliases}.get(alias)
            if now == (collection := self._collection(name)):
                return
            new = models.CreateAlias(collection_name=collection, alias_name=alias)
            old = models.DeleteAliasOperation(delete_alias=models.DeleteAlias(alias_name=alias))
            client.update_collection_aliases(
                [*([old] if now else []), models.CreateAliasOperation(create_alias=new)]
            )

    def names(self) -> list[str]:
        with self._reaching() as client:
            every = [collection.name for collection in client.get_collections().collections]
        ours = self._collection("")
        return [name.removeprefix(ours) for name in every if name.startswith(ours)]

    def drop(self, name: str) -> None:
        if self.count(name) is not None:
            with self._reaching() as client:
                client.delete_collection(self._collection(name))

    def close(self) -> None:
        """The client belongs to the process."""

    def _collection(self, name: str) -> str:
        return f"{self.prefix}.{name}"

    def _await_graph(self, collection: str) -> None:
        """Until the server has built it, every search would scan every point."""
        while True:
            with self._reaching() as client:
                info = client.get_collection(collection)
                if info.status == models.CollectionStatus.GREY:
                    # A restart has put the work off until the next change.
                    client.update_collection(collection, models.OptimizersConfigDiff())
            if info.status == models.CollectionStatus.GREEN:
                return
            if info.status == models.CollectionStatus.RED:
                raise Unavailable(f"Qdrant could not build an index: {info.optimizer_status}")
            time.sleep(_GRAPH_POLL_S)

    def _upsert(self, collection: str, points: Points) -> None:
        size = max(1, min(1024, _VALUES_PER_REQUEST // max(1, points.vectors.shape[1])))
        for some in chunks(points.described(_sparse), size):
            made = [models.PointStruct(id=i, vector=v, payload=payload) for i, v, payload in some]
            with self._reaching() as client:
                client.upsert(collection, made, wait=True)

    @contextmanager
    def _reaching(self) -> Iterator[QdrantClient]:
        """A refused key counts as an outage too, so that events wait for it to be mended."""
        try:
            yield self.connect()
        except UnexpectedResponse as error:
            said = f"{error.status_code} {error.content.decode(errors='replace')[:300]}"
            if error.status_code in (401, 403):
                raise Unavailable(f"Qdrant refuses LIKEWISE_QDRANT_API_KEY: {said}") from error
            if error.status_code in (400, 422):
                raise FailedPrecondition(f"Qdrant refused a request: {said}") from error
            raise Unavailable(f"Qdrant is not available: {said}") from error
        # ValueError is an answer that is no JSON, and local mode's word for a missing collection.
        except (ResponseHandlingException, QdrantException, ValueError) as error:
            raise Unavailable(f"Qdrant is not available: {error}") from error


def _sparse(keywords: Keywords) -> models.SparseVector:
    return models.SparseVector(indices=keywords.indices, values=keywords.values)


def _filter(where: Condition) -> models.Filter:
    if isinstance(where, Or):
        return models.Filter(should=[*map(_part, where.parts)])
    parts = where.parts if isinstance(where, And) else (where,)
    must = [_part(part) for part in parts if not isinstance(part, Not)]
    must_not = [_part(part.part) for part in parts if isinstance(part, Not)]
    return models.Filter(must=must or None, must_not=must_not or None)


def _part(where: Condition) -> models.Condition:
    match where:
        case Among(key, texts):
            return models.FieldCondition(key=key, match=models.MatchAny(any=list(texts)))
        case Range(key, gt, gte, lt, lte):
            bounds = models.Range(gt=gt, gte=gte, lt=lt, lte=lte)
            return models.FieldCondition(key=key, range=bounds)
        case OfPoints(ids):
            return models.HasIdCondition(has_id=list(ids))
        case Missing(key):
            return models.IsEmptyCondition(is_empty=models.PayloadField(key=key))
    return _filter(where)
