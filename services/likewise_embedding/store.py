"""Keeps each item's features in step with its images."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import numpy as np
import sqlalchemy as sa

from likewise_domain.image_keys import preview_key
from likewise_embedding.inference import Inference, Kind
from likewise_embedding.recipes import Recipe, adopt, recipe_for, stored_recipe
from likewise_embedding.tables import computed_features, feature_rows
from likewise_runtime.context import Context
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.locations import location
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.storage.shards import write_shard
from likewise_runtime.transaction import Transaction

log = logging.getLogger(__name__)

TEXT_JOB = "embed-for-text"

_IMAGES_PER_SHARD = 256
_TEXT_BATCH = 32
_SHARDS = "features"
_UNUSED_SHARD_S = 3600

Places = dict[str, tuple[str, int]]
"""Shard and row, by image hash."""


class FeatureStore:
    def __init__(self, context: Context, inference: Inference) -> None:
        self._context = context
        self._inference = inference

    def follow(self, event: Event) -> None:
        """Handles stored and deleted items alike, by looking at what the catalog has now."""
        self._refresh(event.catalog, "image", event.item_ids, self._context.write)

    def embed_for_text(self, run: Run) -> None:
        """The text model is slow, so it follows behind and never delays look-alike search."""
        recipe = recipe_for(self._context, self._inference, run.catalog, "text")
        with run.write() as tx:
            adopt(tx.sql, run.catalog, "text", recipe)
        with self._context.read() as sql:
            ids = list(sql.scalars(_without_text(run.catalog)))
        for number, batch in enumerate(chunks(ids, _TEXT_BATCH)):
            run.progress(number * _TEXT_BATCH, len(ids), "Reading images for text search")
            self._refresh(run.catalog, "text", batch, run.write)

    def sweep(self) -> None:
        self._catch_up_on_text()
        old = time.time() - _UNUSED_SHARD_S
        shards = {key for key, written in self._context.blobs.list(_SHARDS) if written < old}
        if shards:
            self._drop_unused(shards)

    def _catch_up_on_text(self) -> None:
        if not (model := self._context.settings.text_model):
            return
        with self._context.read() as sql:
            behind = [
                catalog
                for catalog in sql.scalars(sa.select(feature_rows.c.catalog).distinct()).all()
                if getattr(stored_recipe(sql, catalog, "text"), "model", "") != model
                or sql.scalar(_without_text(catalog).limit(1)) is not None
            ]
        for catalog in behind:
            with self._context.write() as tx:
                tx.schedule(TEXT_JOB, catalog)

    def _drop_unused(self, shards: set[str]) -> None:
        used = sa.select(feature_rows.c.shard).distinct()
        with self._context.read() as sql:
            shards -= set(sql.scalars(used))
        if not shards:
            return
        with self._context.lock("shards"), self._context.write() as tx:
            shards -= set(tx.sql.scalars(used))
            for some in chunks(shards):
                tx.sql.execute(
                    computed_features.delete().where(computed_features.c.shard.in_(some))
                )
        for shard in shards:
            self._context.blobs.delete(shard)

    def _refresh(
        self,
        catalog: str,
        kind: Kind,
        ids: Sequence[str],
        write: Callable[[], AbstractContextManager[Transaction]],
    ) -> None:
        recipe = None
        if images := self._images(catalog, kind, ids):
            recipe = recipe_for(self._context, self._inference, catalog, kind)
            self._places(catalog, kind, recipe, images)
        # The slow part is done. Look again, under a lock, so that an older view never wins.
        with self._context.lock("shards"):
            images = self._images(catalog, kind, ids)
            if images and recipe is None:
                recipe = recipe_for(self._context, self._inference, catalog, kind)
            places = self._places(catalog, kind, recipe, images) if recipe else {}
            rows = [
                {"catalog": catalog, "kind": kind, **location(*image, *places[image[2]])}
                for image in images
                if image[2] in places
            ]
            with write() as tx:
                if recipe:
                    adopt(tx.sql, catalog, kind, recipe)
                self._replace(tx, catalog, kind, ids, rows)

    def _replace(
        self,
        tx: Transaction,
        catalog: str,
        kind: Kind,
        ids: Sequence[str],
        rows: list[dict[str, object]],
    ) -> None:
        # New images also outdate an item's text row.
        old = feature_rows.delete().filter_by(catalog=catalog)
        if kind == "text":
            old = old.filter_by(kind=kind)
        else:
            old = old.where(feature_rows.c.kind.in_(["image", "text"]))
        tx.sql.execute(old.where(feature_rows.c.item_id.in_(ids)))
        upsert(tx.sql, feature_rows, rows)
        tx.emit(Topic.ITEMS_EMBEDDED, catalog, item_ids=ids)
        if kind == "image" and rows and self._context.settings.text_model:
            tx.schedule(TEXT_JOB, catalog, delay=1)

    def _images(self, catalog: str, kind: Kind, ids: Sequence[str]) -> list[tuple[str, int, str]]:
        return [
            (item.id, position, image_hash)
            for item in self._context.items(catalog, ids)
            for position, image_hash in enumerate(item.image_hashes)
            if kind == "image" or position == 0
        ]

    def _places(
        self, catalog: str, kind: Kind, recipe: Recipe, images: list[tuple[str, int, str]]
    ) -> Places:
        hashes = list(dict.fromkeys(image_hash for _, _, image_hash in images))
        query = sa.select(computed_features).filter_by(recipe=recipe.key)
        with self._context.read() as sql:
            places = {
                row.hash: (row.shard, row.row)
                for some in chunks(hashes)
                for row in sql.execute(query.where(computed_features.c.hash.in_(some)))
            }
        for missing in chunks([h for h in hashes if h not in places], _IMAGES_PER_SHARD):
            places |= self._compute(catalog, kind, recipe, missing)
        return places

    def _compute(self, catalog: str, kind: Kind, recipe: Recipe, hashes: list[str]) -> Places:
        previews = [self._context.blobs.get(preview_key(catalog, h)) for h in hashes]
        embedded = self._inference.embed(kind, previews, recipe.token_budget)
        for place, cause in embedded.failures.items():
            log.error("the stored preview of image %s is damaged: %s", hashes[place], cause)
        good = [h for place, h in enumerate(hashes) if place not in embedded.failures]
        if not good:
            return {}
        halves = {name: block.astype(np.float16) for name, block in embedded.blocks.items()}
        shard = write_shard(self._context.blobs, f"{_SHARDS}/{recipe.key}", halves)
        rows = [
            {"recipe": recipe.key, "hash": image_hash, "shard": shard, "row": row}
            for row, image_hash in enumerate(good)
        ]
        with self._context.write() as tx:
            upsert(tx.sql, computed_features, rows, keep=True)
        return {image_hash: (shard, row) for row, image_hash in enumerate(good)}


def _without_text(catalog: str) -> sa.Select[str]:
    firsts = sa.select(feature_rows.c.item_id).filter_by(catalog=catalog, position=0)
    with_text = firsts.filter_by(kind="text").correlate(None)
    return firsts.filter_by(kind="image").where(feature_rows.c.item_id.not_in(with_text))
