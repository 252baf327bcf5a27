"""The image-text model is slow, so it follows behind and never delays look-alike search."""

from dataclasses import replace

import sqlalchemy as sa

from likewise_core.encoders import of_kind, same_features
from likewise_embedding.cache import LOCK
from likewise_embedding.encoder_lists import IMAGE_TEXT_LABEL, EncoderLists, lists_of, save_lists
from likewise_embedding.store import FeatureStore
from likewise_embedding.tables import feature_rows
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import chunks

_BATCH = 32


def embed_for_text(store: FeatureStore, run: Run) -> None:
    context, encoders = store.context, (store.defaults.image_text(),)
    with context.lock(LOCK):
        if (lists := lists_of(context, run.catalog)) is None:
            return
        with run.write() as tx:
            if not same_features(lists.image_text, encoders):
                old = feature_rows.delete().filter_by(catalog=run.catalog, kind=IMAGE_TEXT_LABEL)
                tx.sql.execute(old)
            save_lists(tx.sql, run.catalog, replace(lists, image_text=encoders))
    with context.read() as sql:
        ids = list(sql.scalars(_unread(run.catalog, lists)))
    for number, batch in enumerate(chunks(ids, _BATCH)):
        run.progress(number * _BATCH, len(ids), "Reading images for text search")
        store.fill(run.catalog, encoders, batch, run.write)


def is_behind(context: Context, catalog: str, lists: EncoderLists) -> bool:
    if not (model := context.settings.text_model):
        return False
    if [encoder.model for encoder in lists.image_text] != [model]:
        return True
    with context.read() as sql:
        return sql.scalar(_unread(catalog, lists).limit(1)) is not None


def _unread(catalog: str, lists: EncoderLists) -> sa.Select[str]:
    photo = of_kind(lists.live, "photo")
    firsts = sa.select(feature_rows.c.item_id).filter_by(catalog=catalog, position=0)
    read = firsts.filter_by(kind=IMAGE_TEXT_LABEL).correlate(None)
    with_photo = firsts.filter_by(kind=lists.label(photo) if photo else None)
    return with_photo.where(feature_rows.c.item_id.not_in(read))
