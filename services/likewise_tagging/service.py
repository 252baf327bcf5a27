"""TaggingService."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING

import grpc

from likewise.v1 import tagging_pb2 as pb
from likewise_domain.store_exports import EXPORT
from likewise_formats import limits
from likewise_formats.tags import distinct_tags
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.service import Service
from likewise_runtime.storage.records import chunks
from likewise_tagging import review, taggers
from likewise_tagging.inputs import has_text_model, reads_words
from likewise_tagging.store_exports import export_store
from likewise_tagging.tables import metadata

if TYPE_CHECKING:
    from likewise_tagging.engine import Engine

Call = grpc.ServicerContext

_MOST_WORDS = 1000
_MOST_TOP = 1000
_TAGS_PER_MESSAGE = 1000


def build(context: Context) -> Service:
    @cache
    def engine() -> "Engine":
        from likewise_tagging.engine import Engine

        return Engine(context)

    def refit(event: Event) -> None:
        with context.write() as tx:
            taggers.outdate(tx, event.catalog)

    topics = (Topic.ITEMS_EMBEDDED, Topic.ITEMS_DELETED, Topic.TAGS_CHANGED)
    return Service(
        TaggingServicer(context, engine),
        metadata,
        handlers={
            **dict.fromkeys(topics, lambda event: engine().follow(event)),
            Topic.ENCODERS_CHANGED: refit,
        },
        jobs={
            taggers.FIT: lambda run: engine().jobs.fit(run),
            taggers.TEACH: lambda run: engine().jobs.teach(run),
            taggers.WORDS: lambda run: engine().jobs.suggest_from_words(run),
            taggers.EVALUATE: lambda run: engine().jobs.evaluate(run),
            EXPORT: lambda run: export_store(context, run),
        },
        sweep=lambda: taggers.sweep(context),
    )


def _check_top(top: int) -> None:
    if not 0 <= top <= _MOST_TOP:
        raise InvalidArgument(f"top is {top}; give from 1 to {_MOST_TOP:,}")


class TaggingServicer:
    def __init__(self, context: Context, engine: Callable[[], "Engine"]) -> None:
        self._context = context
        self._engine = engine

    def GetTagger(self, request: pb.GetTaggerRequest, _: Call) -> pb.GetTaggerResponse:
        self._context.require_catalog(request.catalog)
        with self._context.read() as sql:
            return pb.GetTaggerResponse(tagger=taggers.read(sql, request.catalog).as_message())

    def UpdateTagger(self, request: pb.UpdateTaggerRequest, _: Call) -> pb.UpdateTaggerResponse:
        self._context.require_catalog(request.catalog)
        method = request.method if request.HasField("method") else None
        precision = request.precision if request.HasField("precision") else None
        return self._context.once(
            request,
            pb.UpdateTaggerResponse,
            lambda tx: pb.UpdateTaggerResponse(
                tagger=taggers.update(tx, request.catalog, method, precision).as_message()
            ),
        )

    def FitTagger(self, request: pb.FitTaggerRequest, _: Call) -> pb.FitTaggerResponse:
        self._context.require_catalog(request.catalog)
        return self._context.once(
            request,
            pb.FitTaggerResponse,
            lambda tx: pb.FitTaggerResponse(operation=tx.start(taggers.FIT, request.catalog)),
        )

    def SuggestFromWords(
        self, request: pb.SuggestFromWordsRequest, _: Call
    ) -> pb.SuggestFromWordsResponse:
        self._context.require_catalog(request.catalog)
        words = distinct_tags(request.words)
        if len(words) > _MOST_WORDS or any(len(word) > limits.TAG_CHARACTERS for word in words):
            raise InvalidArgument(
                f"give at most {_MOST_WORDS:,} words of at most {limits.TAG_CHARACTERS} characters"
            )
        if words:
            self._require_words_or_text_model(request.catalog)
        return self._context.once(
            request,
            pb.SuggestFromWordsResponse,
            lambda tx: pb.SuggestFromWordsResponse(
                operation=tx.start(taggers.WORDS, request.catalog, params={"words": words})
            ),
        )

    def _require_words_or_text_model(self, catalog: str) -> None:
        context = self._context
        if not reads_words(context.encoders(catalog)) and not has_text_model(context, catalog):
            raise FailedPrecondition(
                "listed words are looked for in titles and descriptions, which this catalog does "
                "not read (see `likewise encoders`), and in photos by the text model, which is "
                "off. To turn that on, start Likewise with "
                "LIKEWISE_TEXT_MODEL=google/siglip2-base-patch16-224 (a 1.4 GB download)"
            )

    def EvaluateTagger(
        self, request: pb.EvaluateTaggerRequest, _: Call
    ) -> pb.EvaluateTaggerResponse:
        self._context.require_catalog(request.catalog)
        if request.method:
            taggers.check_method(request.method)
        params = {"method": request.method}
        return self._context.once(
            request,
            pb.EvaluateTaggerResponse,
            lambda tx: pb.EvaluateTaggerResponse(
                operation=tx.start(taggers.EVALUATE, request.catalog, params=params)
            ),
        )

    def ListTagSummaries(
        self, request: pb.ListTagSummariesRequest, _: Call
    ) -> pb.ListTagSummariesResponse:
        self._context.require_catalog(request.catalog)
        return review.summaries(self._context, request)

    def ListTaggedItems(
        self, request: pb.ListTaggedItemsRequest, _: Call
    ) -> pb.ListTaggedItemsResponse:
        self._context.require_catalog(request.catalog)
        return review.grid(self._context, request)

    def GetItemTags(self, request: pb.GetItemTagsRequest, _: Call) -> pb.GetItemTagsResponse:
        tags = review.item_tags(self._context, request.catalog, request.item_id)
        return pb.GetItemTagsResponse(tags=tags)

    def GetTagEvidence(
        self, request: pb.GetTagEvidenceRequest, _: Call
    ) -> pb.GetTagEvidenceResponse:
        return self._engine().evidence(request)

    def ListDoubtfulTags(
        self, request: pb.ListDoubtfulTagsRequest, _: Call
    ) -> pb.ListDoubtfulTagsResponse:
        self._context.require_catalog(request.catalog)
        return review.doubtful(self._context, request)

    def TagImage(self, request: pb.TagImageRequest, _: Call) -> pb.TagImageResponse:
        _check_top(request.top)
        return pb.TagImageResponse(tags=self._engine().photo_tags(request))

    def ExportTags(self, request: pb.ExportTagsRequest, _: Call) -> Iterator[pb.ExportTagsResponse]:
        self._context.require_catalog(request.catalog)
        _check_top(request.top)
        tags = self._engine().catalog_tags(request.catalog, request.top)
        for some in chunks(tags, _TAGS_PER_MESSAGE):
            yield pb.ExportTagsResponse(tags=some)
