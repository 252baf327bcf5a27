"""What the runtime gives a service."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import sqlalchemy as sa
from google.protobuf.message import Message

from likewise.stubs import Stubs
from likewise.v1 import catalog_pb2, embedding_pb2, search_pb2
from likewise.v1.common_pb2 import RowSelection
from likewise_core.arrays import Floats
from likewise_core.encoders import IMAGE_TEXT, Encoders
from likewise_runtime.compute.processes import Compute
from likewise_runtime.errors import Aborted, InvalidArgument, Unavailable
from likewise_runtime.rpc.encoders import encoder_messages, encoders_of
from likewise_runtime.settings import Settings
from likewise_runtime.storage.blobs import Blobs
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.locations import MOST_IDS
from likewise_runtime.storage.records import Records, chunks
from likewise_runtime.storage.shards import ArraySet
from likewise_runtime.tables import replies
from likewise_runtime.transaction import Transaction

Reply = TypeVar("Reply", bound=Message)

_QUERIES_AT_ONCE = 200
_REPLY = sa.select(replies).where(*(c == sa.bindparam(c.name) for c in replies.primary_key))
_KEEP_REPLY = replies.insert()


@dataclass(frozen=True)
class Context:
    service: str
    settings: Settings
    records: Records
    blobs: Blobs
    compute: Compute
    peers: Stubs

    def read(self) -> AbstractContextManager[sa.Connection]:
        """One consistent snapshot."""
        return self.records.read()

    @contextmanager
    def write(self, *, lazy: bool = False) -> Iterator[Transaction]:
        """Commits on success. Other writers wait, so do no slow work and call no RPC inside."""
        with self.records.write(self.service, lazy=lazy) as sql:
            transaction = Transaction(sql, self.service, self.settings.delay_scale)
            yield transaction
            transaction.finish()
        if transaction.given_work:
            self.records.announce(*transaction.given_work)

    def once(
        self, request: Any, reply_type: type[Reply], act: Callable[[Transaction], Reply]
    ) -> Reply:
        """Runs `act` in a transaction, unless this `request_id` was served: then replays that."""
        if len(request.request_id) > 128:
            raise InvalidArgument("request_id is longer than 128 characters")
        if not request.request_id:
            with self.write() as tx:
                return act(tx)
        key = {
            "catalog": getattr(request, "catalog", ""),
            "request_type": request.DESCRIPTOR.full_name,
            "request_id": request.request_id,
        }
        digest = hashlib.sha256(request.SerializeToString(deterministic=True)).hexdigest()
        with self.write() as tx:
            earlier = tx.sql.execute(_REPLY, key).first()
            if earlier is None:
                reply = act(tx)
                stored = {"digest": digest, "reply": reply.SerializeToString()}
                tx.sql.execute(_KEEP_REPLY, key | stored | {"created": time.time()})
                return reply
        if earlier.digest != digest:
            raise InvalidArgument(f"request_id {request.request_id!r} was used for another request")
        return reply_type.FromString(earlier.reply)

    def lock(self, *name: str) -> AbstractContextManager[object]:
        """Keeps this service's other threads and replicas out of a block. Take it first."""
        return self.records.lock(self.service, *name)

    def blob_prefix(self, catalog: str) -> str:
        """Where this service keeps a catalog's blobs. They go when the catalog does."""
        return f"catalogs/{catalog}/{self.service}"

    def require_catalog(self, catalog: str) -> catalog_pb2.Catalog:
        """Fails with NOT_FOUND for an unknown catalog."""
        return self.peers.catalog.GetCatalog(catalog_pb2.GetCatalogRequest(catalog=catalog)).catalog

    def items(
        self,
        catalog: str,
        ids: Iterable[str] | None = None,
        *,
        descriptions: bool = False,
        attributes: bool = False,
        vectors: bool = False,
        labels: bool = True,
    ) -> Iterator[catalog_pb2.Item]:
        """Those of `ids` that exist, or all items by id, which always come with labels."""
        stub = self.peers.catalog
        parts: dict[str, Any] = {
            "with_descriptions": descriptions,
            "with_attributes": attributes,
            "with_vectors": vectors,
        }
        if ids is not None:
            for chunk in chunks(ids):
                batch = catalog_pb2.BatchGetItemsRequest(catalog=catalog, item_ids=chunk, **parts)
                batch.without_labels = not labels
                yield from stub.BatchGetItems(batch).items
            return
        request = catalog_pb2.ListItemsRequest(catalog=catalog, page_size=1000, **parts)
        while True:
            reply = stub.ListItems(request)
            yield from reply.items
            if not reply.next_page_token:
                return
            request.page_token = reply.next_page_token

    def encoders(self, catalog: str, *, first: bool = False) -> Encoders:
        """The catalog's encoders, or those that it began with. Empty until an item has features."""
        reply = self.peers.embedding.GetEncoders(embedding_pb2.GetEncodersRequest(catalog=catalog))
        return encoders_of(reply.first if first else reply.encoders)

    def features(
        self,
        catalog: str,
        ids: Iterable[str] | None = None,
        *,
        encoders: Encoders = (),
        sample: int = 0,
        seed: int = 0,
        all_images: bool = False,
        text: bool = False,
    ) -> FeatureRows:
        """The features of those `ids` that have any, of a sample, or of all items.

        They are those of `encoders`, or else of the catalog's. `text` is short for `IMAGE_TEXT`.
        Rows do not come in the order of `ids`: see `ArraySet.row_of`.
        """
        asked = encoder_messages(IMAGE_TEXT if text else encoders)
        replies: list[embedding_pb2.LocateFeaturesResponse] = []
        for selection in _selections(ids, sample, seed, all_images):
            replies += self.peers.embedding.LocateFeatures(
                embedding_pb2.LocateFeaturesRequest(
                    catalog=catalog, selection=selection, encoders=asked
                )
            )
            if not (replies and replies[0].encoders):
                raise Unavailable("the embedding service is yet to be upgraded")
            # The catalog may switch its encoders between two requests.
            asked = list(replies[0].encoders)
        return FeatureRows.located(self.blobs, replies)

    def embed(
        self, catalog: str, encoders: Encoders, queries: Iterable[embedding_pb2.Query]
    ) -> dict[str, Floats]:
        """Every block of `encoders`, with a row for each query, as a stored item's would be."""
        parts: dict[str, list[Floats]] = {}
        for some in chunks(queries, _QUERIES_AT_ONCE):
            request = embedding_pb2.EmbedQueriesRequest(
                catalog=catalog, encoders=encoder_messages(encoders), queries=some
            )
            for block in self.peers.embedding.EmbedQueries(request).blocks:
                rows = np.array(block.values, np.float32).reshape(len(some), -1)
                parts.setdefault(block.name, []).append(rows)
        return {name: np.concatenate(rows) for name, rows in parts.items()}

    def vectors(
        self,
        catalog: str,
        lens: str,
        ids: Iterable[str] | None = None,
        *,
        sample: int = 0,
        seed: int = 0,
    ) -> tuple[int, ArraySet]:
        """The same for a lens's vectors, with the version of the metric that made them."""
        parts = [
            part
            for selection in _selections(ids, sample, seed, False)
            for part in self.peers.search.LocateVectors(
                search_pb2.LocateVectorsRequest(catalog=catalog, lens=lens, selection=selection)
            )
        ]
        versions = {part.index.metric_version for part in parts}
        if len(versions) > 1:
            raise Aborted("the lens switched to another metric while its vectors were located")
        return max(versions, default=0), ArraySet.of(self.blobs, (p.locations for p in parts))


def _selections(
    ids: Iterable[str] | None, sample: int, seed: int, all_images: bool
) -> Iterator[RowSelection]:
    for chunk in [[]] if ids is None else chunks(sorted(set(ids)), MOST_IDS):
        yield RowSelection(
            item_ids=chunk, sample_size=sample, sample_seed=seed, all_images=all_images
        )
