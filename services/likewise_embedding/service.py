"""The embedding service: its events, operations and tidying."""

import time
from functools import partial

from likewise_embedding import compaction
from likewise_embedding.cache import ROWS_PER_SHARD, FeatureCache
from likewise_embedding.changes import DROP_JOB, drop_features
from likewise_embedding.defaults import OFF, TERMS_ONLY, Defaults
from likewise_embedding.encoder_lists import PREVIOUS_KEPT_S, all_lists
from likewise_embedding.image_text import embed_for_text, is_behind
from likewise_embedding.inference import Inference, LocalInference
from likewise_embedding.metrics import Metered
from likewise_embedding.servicer import EmbeddingServicer
from likewise_embedding.store import TEXT_JOB, FeatureStore
from likewise_embedding.tables import metadata
from likewise_runtime.compute.gpus import require_gpu
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Topic
from likewise_runtime.operations.tidying import TIDY_JOB
from likewise_runtime.service import Service
from likewise_runtime.settings import Settings


def build(context: Context) -> Service:
    inference = Metered(_inference(context.settings))
    cache = FeatureCache(context, inference)
    store = FeatureStore(context, cache, Defaults(context.settings, inference))
    return Service(
        EmbeddingServicer(store),
        metadata,
        handlers={Topic.ITEMS_STORED: store.follow, Topic.ITEMS_DELETED: store.follow},
        jobs={
            TEXT_JOB: partial(embed_for_text, store),
            DROP_JOB: partial(drop_features, store),
            TIDY_JOB: partial(compaction.tidy, context),
        },
        batch_items=ROWS_PER_SHARD,
        sweep=partial(_sweep, context),
    )


def _inference(settings: Settings) -> Inference:
    if not settings.torchserve_url:
        if settings.require_gpu:
            require_gpu()
        word_model = "" if settings.word_model in (OFF, TERMS_ONLY) else settings.word_model
        return LocalInference(settings.backbone, settings.text_model, word_model)
    from likewise_embedding.torchserve.client import TorchServeInference

    return TorchServeInference(settings.torchserve_url, settings.backbone, settings.text_model)


def _sweep(context: Context) -> None:
    for catalog, lists in all_lists(context).items():
        if is_behind(context, catalog, lists):
            with context.write() as tx:
                tx.schedule(TEXT_JOB, catalog)
        expired = lists.previous and lists.switched + PREVIOUS_KEPT_S < time.time()
        if lists.words == "wanted" or lists.staged or expired:
            with context.write() as tx:
                tx.emit(Topic.ENCODERS_WANTED, catalog)
    compaction.sweep(context)
