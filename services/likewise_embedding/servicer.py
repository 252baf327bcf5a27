"""EmbeddingService."""

from collections.abc import Iterator

import grpc
import sqlalchemy as sa

from likewise.v1 import embedding_pb2 as pb
from likewise_core.encoders import IMAGE_TEXT, RELEASED, Encoders, blocks_of, of_kind
from likewise_embedding.changes import Change
from likewise_embedding.encoder_lists import (
    IMAGE_TEXT_LABEL,
    PREVIOUS_KEPT_S,
    EncoderLists,
    lists_of,
)
from likewise_embedding.joins import locate_joined
from likewise_embedding.queries import MOST_QUERIES, embed_queries
from likewise_embedding.store import FeatureStore
from likewise_embedding.tables import feature_rows
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.rpc.encoders import encoder_messages, encoders_of
from likewise_runtime.transaction import caused_at

Call = grpc.ServicerContext


class EmbeddingServicer:
    def __init__(self, store: FeatureStore) -> None:
        self._store = store
        self._context = store.context
        self._defaults = store.defaults
        self._inference = store.defaults.inference

    def GetFeatureSet(self, request: pb.GetFeatureSetRequest, _: Call) -> pb.GetFeatureSetResponse:
        settings, lists = self._context.settings, self._lists(request.catalog)
        photo = of_kind(lists.live, "photo")
        budget = photo.preprocessing.get("token_budget", 0) if photo else settings.token_budget
        feature_set = pb.FeatureSet(
            backbone=photo.model if photo else settings.backbone,
            token_budget=budget,
            item_count=self._count(request.catalog, lists.label(photo)) if photo else 0,
            text_model=settings.text_model,
            text_item_count=self._count(request.catalog, IMAGE_TEXT_LABEL),
        )
        return pb.GetFeatureSetResponse(feature_set=feature_set)

    def GetEncoders(self, request: pb.GetEncodersRequest, _: Call) -> pb.GetEncodersResponse:
        lists = self._lists(request.catalog)
        return pb.GetEncodersResponse(
            encoders=encoder_messages(lists.live),
            first=encoder_messages(lists.first),
            staged=encoder_messages(lists.staged),
            previous=encoder_messages(lists.previous),
            drop_time=timestamp(lists.switched + PREVIOUS_KEPT_S) if lists.previous else None,
            change_time=timestamp(lists.switched) if lists.switched else None,
            warnings=_warnings(lists),
            vector_width=lists.vector_width,
        )

    def EmbedQueries(self, request: pb.EmbedQueriesRequest, _: Call) -> pb.EmbedQueriesResponse:
        encoders = self._for_queries(request.catalog, encoders_of(request.encoders))
        blocks = embed_queries(self._inference, encoders, request.queries)
        return pb.EmbedQueriesResponse(
            blocks=[pb.FeatureBlock(name=n, values=b.ravel().tolist()) for n, b in blocks.items()]
        )

    def EmbedImage(self, request: pb.EmbedImageRequest, _: Call) -> pb.EmbedImageResponse:
        live = self._for_queries(request.catalog, ())
        encoders = tuple(encoder for encoder in live if encoder.reads == "photo")
        if request.text and self._context.settings.text_model:
            encoders += (self._defaults.image_text(),)
        if not request.image:
            raise InvalidArgument("the image cannot be read: the file is empty")
        blocks = embed_queries(self._inference, encoders, [pb.Query(image=request.image)])
        return pb.EmbedImageResponse(
            blocks=[
                pb.FeatureBlock(name=block.stored_name, values=blocks[block.name][0])
                for block in blocks_of(encoders)
            ]
        )

    def EmbedText(self, request: pb.EmbedTextRequest, _: Call) -> pb.EmbedTextResponse:
        encoder = self._defaults.image_text()
        if not 0 < len(request.texts) <= MOST_QUERIES or not all(map(str.strip, request.texts)):
            raise InvalidArgument(f"give from 1 to {MOST_QUERIES:,} texts, none of them blank")
        words = self._inference.embed_phrases(encoder, request.texts)
        return pb.EmbedTextResponse(
            vectors=[
                pb.FeatureBlock(name=text, values=vector)
                for text, vector in zip(request.texts, words.vectors, strict=True)
            ],
            logit_scale=words.logit_scale,
            logit_bias=words.logit_bias,
        )

    def LocateFeatures(
        self, request: pb.LocateFeaturesRequest, _: Call
    ) -> Iterator[pb.LocateFeaturesResponse]:
        asked = IMAGE_TEXT if request.text else encoders_of(request.encoders)
        lists = lists_of(self._context, request.catalog)
        encoders = lists.resolve(asked) if lists else asked or RELEASED
        yield pb.LocateFeaturesResponse(encoders=encoder_messages(encoders))
        if lists:
            labels = list(map(lists.label, encoders))
            with self._context.read() as sql:
                yield from locate_joined(sql, request.catalog, labels, request.selection)

    def StageEncoders(self, request: pb.StageEncodersRequest, _: Call) -> pb.StageEncodersResponse:
        change = Change(self._store, request.catalog)
        chosen = request.HasField("choice")
        staged = change.stage(request.choice) if chosen else change.stage_wanted()
        return pb.StageEncodersResponse(encoders=encoder_messages(staged))

    def ComputeStagedFeatures(
        self, request: pb.ComputeStagedFeaturesRequest, _: Call
    ) -> pb.ComputeStagedFeaturesResponse:
        with caused_at(request.origin):
            return Change(self._store, request.catalog).compute(request.page_token)

    def SwitchEncoders(
        self, request: pb.SwitchEncodersRequest, _: Call
    ) -> pb.SwitchEncodersResponse:
        with caused_at(request.origin):
            Change(self._store, request.catalog).switch(encoders_of(request.encoders))
        return pb.SwitchEncodersResponse()

    def DropFeatures(self, request: pb.DropFeaturesRequest, _: Call) -> pb.DropFeaturesResponse:
        with caused_at(request.origin):
            Change(self._store, request.catalog).drop_previous()
        return pb.DropFeaturesResponse()

    def _lists(self, catalog: str) -> EncoderLists:
        self._context.require_catalog(catalog)
        return lists_of(self._context, catalog) or EncoderLists((), ())

    def _for_queries(self, catalog: str, asked: Encoders) -> Encoders:
        """A query needs no stored features, so an empty catalog lends it the settings' models."""
        lists = self._lists(catalog)
        stored = tuple(encoder for encoder in asked if encoder.kind != "image_text")
        image_text = (self._defaults.image_text(),) if stored != asked else ()
        if image_text and not stored:
            return image_text
        return (lists.resolve(stored) if lists.live else (self._defaults.photo(),)) + image_text

    def _count(self, catalog: str, label: str) -> int:
        query = sa.select(sa.func.count()).select_from(feature_rows)
        query = query.filter_by(catalog=catalog, kind=label, position=0)
        with self._context.read() as sql:
            return sql.execute(query).scalar_one()


def _warnings(lists: EncoderLists) -> Iterator[str]:
    reads = {encoder.reads for encoder in lists.live}
    if lists.lack:
        yield (
            "Words are matched by their spelling only, not by their meaning, until the sentence "
            f"model is at hand: {lists.lack.rstrip('.')}. Likewise tries again every ten minutes."
        )
    if lists.live and "photo" not in reads:
        yield (
            "Photos are not read, because the image model was not at hand when the first items "
            "came. `likewise encoders set --photo default` turns them on."
        )
    if lists.skipped and "words" not in reads and lists.words != "wanted":
        yield (
            "Products without a photo are left out of search, tags and the menu, because this "
            "catalog does not read words. `likewise encoders set --words default` turns them on."
        )
    if lists.vector_width and "vector" not in reads:
        yield (
            "The items' own vectors are stored but not used. "
            "`likewise encoders set --vectors` turns them on."
        )
