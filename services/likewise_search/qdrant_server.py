"""A Qdrant server, which any number of replicas can share."""

import ssl
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import QdrantException
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from likewise_core.arrays import Floats
from likewise_core.keywords import Keywords
from likewise_runtime.errors import FailedPrecondition, InvalidArgument, Unavailable
from likewise_runtime.storage.records import chunks
from likewise_search.vector_store import (
    KEYWORDS,
    Builder,
    Hit,
    Points,
    Target,
    by_tags,
    candidates,
    point_id,
)

# A request's body must stay under 32 MB.
_VALUES_PER_REQUEST = 400_000
_ITEMS_PER_REQUEST = 20_000
_CHANGES_PER_REQUEST = 256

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

    @property
    def builder(self) -> Builder:
        return self

    def build(
        self, name: str, dimension: int, batches: Iterable[Points], *, keywords: bool = False
    ) -> None:
        collection = self._collection(name)
        self.drop(name)
        with self._reaching() as client:
            vectors = models.VectorParams(size=dimension, distance=models.Distance.EUCLID)
            sparse = {KEYWORDS: models.SparseVectorParams(modifier=models.Modifier.IDF)}
            client.create_collection(collection, vectors, sparse if keywords else None)
            # Before the points, so that the graph gets links for filtered searches.
            for payload in ("item", "tags"):
                client.create_payload_index(collection, payload, models.PayloadSchemaType.KEYWORD)
        for points in batches:
            self._upsert(collection, points)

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
            client.delete(collection, models.Filter(must=[_of_items(item_ids)], must_not=[kept]))

    def set_tags(self, name: str, tags: Mapping[str, Sequence[str]]) -> None:
        collection = self._collection(name)
        changes = (
            models.SetPayload(
                payload={"tags": [*shared]}, filter=models.Filter(must=[_of_items(i)])
            )
            for shared, i in by_tags(tags).items()
        )
        for some in chunks(changes, _CHANGES_PER_REQUEST):
            with self._reaching() as client:
                operations = [models.SetPayloadOperation(set_payload=change) for change in some]
                client.batch_update_points(collection, operations)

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
        tags: Sequence[str] = (),
        among: Sequence[str] | None = None,
    ) -> list[Hit]:
        tagged = [models.FieldCondition(key="tags", match=models.MatchValue(value=t)) for t in tags]
        parts = (
            [[]] if among is None else [[_of_items(i)] for i in chunks(among, _ITEMS_PER_REQUEST)]
        )
        query, using, sign = (
            (_sparse(target), KEYWORDS, -1)
            if isinstance(target, Keywords)
            else (target.tolist(), None, 1)
        )
        hits: list[Hit] = []
        for part in parts:
            with self._reaching() as client:
                found = client.query_points(
                    self._collection(name),
                    query,
                    using,
                    query_filter=models.Filter(must=[*tagged, *part]) if tagged or part else None,
                    search_params=models.SearchParams(hnsw_ef=candidates(limit)),
                    limit=limit,
                    with_payload=["item", "hash"],
                ).points
            hits += (
                Hit(p["item"], p["hash"], sign * hit.score) for hit in found if (p := hit.payload)
            )
        return sorted(hits, key=lambda hit: hit.distance)[:limit]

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


def _of_items(item_ids: Sequence[str]) -> models.FieldCondition:
    return models.FieldCondition(key="item", match=models.MatchAny(any=list(item_ids)))
