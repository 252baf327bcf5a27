"""EmbeddingService."""

from collections.abc import Iterator

import grpc
import sqlalchemy as sa

from likewise.v1 import embedding_pb2 as pb
from likewise_core.encoders import IMAGE_TEXT, RELEASED, blocks_of
from likewise_embedding.inference import Inference, Kind, LocalInference
from likewise_embedding.metrics import Metered
from likewise_embedding.recipes import described, recipe_for, require_text_model, stored_recipe
from likewise_embedding.store import TEXT_JOB, FeatureStore
from likewise_embedding.tables import feature_rows, metadata
from likewise_formats.errors import FormatError
from likewise_formats.images import prepare
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.events.topics import Topic
from likewise_runtime.rpc.encoders import encoder_messages
from likewise_runtime.service import Service
from likewise_runtime.settings import Settings
from likewise_runtime.storage.locations import locate

Call = grpc.ServicerContext

_MOST_TEXTS = 1000


def build(context: Context) -> Service:
    inference = Metered(_inference(context.settings))
    store = FeatureStore(context, inference)
    return Service(
        EmbeddingServicer(context, inference),
        metadata,
        handlers={Topic.ITEMS_STORED: store.follow, Topic.ITEMS_DELETED: store.follow},
        jobs={TEXT_JOB: store.embed_for_text},
        batch_items=64,
        sweep=store.sweep,
    )


def _inference(settings: Settings) -> Inference:
    if not settings.torchserve_url:
        return LocalInference(settings.backbone, settings.text_model)
    from likewise_embedding.torchserve.client import TorchServeInference

    return TorchServeInference(settings.torchserve_url)


class EmbeddingServicer:
    def __init__(self, context: Context, inference: Inference) -> None:
        self._context = context
        self._inference = inference

    def GetFeatureSet(self, request: pb.GetFeatureSetRequest, _: Call) -> pb.GetFeatureSetResponse:
        self._context.require_catalog(request.catalog)
        settings = self._context.settings
        count = sa.select(sa.func.count()).select_from(feature_rows)
        count = count.filter_by(catalog=request.catalog, position=0)
        with self._context.read() as sql:
            recipe = stored_recipe(sql, request.catalog, "image")
            feature_set = pb.FeatureSet(
                backbone=recipe.model if recipe else settings.backbone,
                token_budget=recipe.token_budget if recipe else settings.token_budget,
                item_count=sql.execute(count.filter_by(kind="image")).scalar_one(),
                text_model=settings.text_model,
                text_item_count=sql.execute(count.filter_by(kind="text")).scalar_one(),
            )
        return pb.GetFeatureSetResponse(feature_set=feature_set)

    def GetEncoders(self, request: pb.GetEncodersRequest, _: Call) -> pb.GetEncodersResponse:
        self._context.require_catalog(request.catalog)
        encoders = encoder_messages(described(self._context, request.catalog, "image"))
        return pb.GetEncodersResponse(encoders=encoders, first=encoders)

    def EmbedQueries(self, request: pb.EmbedQueriesRequest, call: Call) -> pb.EmbedQueriesResponse:
        text = any(encoder.kind == "image_text" for encoder in request.encoders)
        names = {block.stored_name: block.name for block in blocks_of(IMAGE_TEXT)}
        blocks: dict[str, list[float]] = {}
        for query in request.queries:
            asked = pb.EmbedImageRequest(catalog=request.catalog, image=query.image, text=text)
            for block in self.EmbedImage(asked, call).blocks:
                blocks.setdefault(names.get(block.name, block.name), []).extend(block.values)
        return pb.EmbedQueriesResponse(
            blocks=[pb.FeatureBlock(name=name, values=values) for name, values in blocks.items()]
        )

    def EmbedImage(self, request: pb.EmbedImageRequest, _: Call) -> pb.EmbedImageResponse:
        self._context.require_catalog(request.catalog)
        try:
            preview = prepare(request.image).preview
        except FormatError as error:
            raise InvalidArgument(f"the image cannot be read: {error}") from None
        recipe = recipe_for(self._context, self._inference, request.catalog, "image")
        blocks = self._inference.embed("image", [preview], recipe.token_budget).blocks
        if request.text and self._context.settings.text_model:
            blocks |= self._inference.embed("text", [preview], 0).blocks
        return pb.EmbedImageResponse(
            blocks=[pb.FeatureBlock(name=name, values=rows[0]) for name, rows in blocks.items()]
        )

    def EmbedText(self, request: pb.EmbedTextRequest, _: Call) -> pb.EmbedTextResponse:
        require_text_model(self._context)
        if not 0 < len(request.texts) <= _MOST_TEXTS or not all(map(str.strip, request.texts)):
            raise InvalidArgument(f"give from 1 to {_MOST_TEXTS:,} texts, none of them blank")
        words = self._inference.embed_words(request.texts)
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
        text = request.text or any(encoder.kind == "image_text" for encoder in request.encoders)
        kind: Kind = "text" if text else "image"
        encoders = described(self._context, request.catalog, kind)
        yield pb.LocateFeaturesResponse(
            encoders=encoder_messages(encoders or (IMAGE_TEXT if text else RELEASED))
        )
        scope = sa.and_(feature_rows.c.catalog == request.catalog, feature_rows.c.kind == kind)
        with self._context.read() as sql:
            for locations in locate(sql, feature_rows, scope, request.selection):
                yield pb.LocateFeaturesResponse(locations=locations)
