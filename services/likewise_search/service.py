"""SearchService."""

from collections.abc import Iterator
from functools import partial

import grpc

from likewise.v1 import search_pb2 as pb
from likewise.v1.common_pb2 import RowSelection
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.operations.tidying import TIDY_JOB
from likewise_runtime.service import Service
from likewise_runtime.storage.shards import ArraySet
from likewise_runtime.transaction import caused_at
from likewise_search import duplicates, indexes, live_metrics
from likewise_search.duplicate_servicer import DuplicateServicer
from likewise_search.indexer import BUILD_JOB, Indexer
from likewise_search.lookalikes import Lookalikes
from likewise_search.lookups import Lookups
from likewise_search.rebuilds import Rebuilds
from likewise_search.related import RelatedItems
from likewise_search.spaces import WORDS, is_lens
from likewise_search.stores import open_store
from likewise_search.tables import metadata
from likewise_search.typed_search import TypedSearch
from likewise_search.upkeep import Upkeep

Call = grpc.ServicerContext

_EXPORT_BYTES = 2 << 20


def build(context: Context) -> Service:
    store = open_store(context.settings)
    indexer = Indexer(context, store)
    upkeep = Upkeep(context, store, indexer)

    def follow_items(event: Event) -> None:
        indexer.follow_items(event)
        duplicates.forget_changed(context, event.catalog, event.item_ids)
        if event.topic == Topic.ITEMS_EMBEDDED:
            duplicates.note_arrivals(context, event.catalog, event.item_ids)

    def sweep() -> None:
        upkeep.sweep()
        with context.read() as sql:
            live = indexes.find(sql, state=indexes.LIVE)
        for catalog in {index.catalog for index in live if index.attributes is None}:
            with context.write() as tx:
                is_going = tx.is_being_deleted(catalog)
            if not is_going:
                indexer.complete(catalog)

    return Service(
        SearchServicer(context, Lookups(context, store, indexer, upkeep)),
        metadata,
        handlers={
            Topic.ITEMS_EMBEDDED: follow_items,
            Topic.ITEMS_DELETED: follow_items,
            Topic.TAGS_CHANGED: indexer.follow_tags,
            Topic.ATTRIBUTES_CHANGED: indexer.follow_attributes,
            Topic.ENCODERS_CHANGED: lambda event: indexer.rebuild(event.catalog, WORDS),
            # Only the first release addressed these to search.
            Topic.METRIC_PROMOTED: lambda e: live_metrics.ask_for(context, e.catalog, e.lens),
            Topic.LENS_DELETED: lambda event: upkeep.discard_all(event.catalog, lens=event.lens),
            Topic.CATALOG_DELETED: lambda event: upkeep.discard_all(event.catalog),
        },
        jobs={
            BUILD_JOB: Rebuilds(context, store.builder, indexer, upkeep),
            duplicates.SCAN_JOB: partial(duplicates.scan, context),
            TIDY_JOB: upkeep.tidy,
        },
        direct=("SearchSimilar",),
        batch_items=1024,
        sweep=sweep,
        close=store.close,
    )


class SearchServicer(DuplicateServicer):
    def __init__(self, context: Context, lookups: Lookups) -> None:
        self._context = context
        self._related = RelatedItems(context, lookups)
        self._similar = Lookalikes(context, lookups)
        self._text = TypedSearch(context, lookups)

    def SearchSimilar(self, request: pb.SearchSimilarRequest, _: Call) -> pb.SearchSimilarResponse:
        return self._similar(request)

    def SearchText(self, request: pb.SearchTextRequest, _: Call) -> pb.SearchTextResponse:
        return self._text(request)

    def ExportRelated(
        self, request: pb.ExportRelatedRequest, _: Call
    ) -> Iterator[pb.ExportRelatedResponse]:
        return self._related(request)

    def GetIndex(self, request: pb.GetIndexRequest, call: Call) -> pb.GetIndexResponse:
        first = next(self._located(request.catalog, request.lens, RowSelection()))
        return pb.GetIndexResponse(index=first.index)

    def ExportVectors(
        self, request: pb.ExportVectorsRequest, _: Call
    ) -> Iterator[pb.ExportVectorsResponse]:
        parts = self._located(request.catalog, request.lens, RowSelection())
        index = next(parts).index
        yield pb.ExportVectorsResponse(index=index)
        step = _EXPORT_BYTES // (4 * max(index.dimension, 128))
        for part in parts:
            rows = ArraySet.of(self._context.blobs, [part.locations])
            vectors = rows.read().astype("<f4", copy=False)
            for start in range(0, len(rows), step):
                ids, values = rows.ids[start : start + step], vectors[start : start + step]
                yield pb.ExportVectorsResponse(index=index, item_ids=ids, vectors=values.tobytes())

    def LocateVectors(
        self, request: pb.LocateVectorsRequest, _: Call
    ) -> Iterator[pb.LocateVectorsResponse]:
        return self._located(request.catalog, request.lens, request.selection)

    def SetLiveMetric(self, request: pb.SetLiveMetricRequest, _: Call) -> pb.SetLiveMetricResponse:
        self._context.require_catalog(request.catalog)
        with self._context.write() as tx:
            if live_metrics.record(tx, request):
                with caused_at(live_metrics.promoted_at(tx.sql, request)):
                    tx.schedule(BUILD_JOB, request.catalog, request.lens)
        return pb.SetLiveMetricResponse()

    def _located(
        self, catalog: str, lens: str, selection: RowSelection
    ) -> Iterator[pb.LocateVectorsResponse]:
        with self._context.read() as sql:
            index = indexes.live(sql, catalog, lens) if is_lens(lens) else None
            if index is None:
                self._context.require_catalog(catalog)
            yield from indexes.located(sql, index, selection)
