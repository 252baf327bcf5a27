"""Writes synthetic items straight into a stopped home, for the stages that follow an ingest.

The rows and feature shards are those of an ingest with words off. No photo is stored, and the
services build the first index, tree and tags themselves when they start.
"""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import sqlalchemy as sa

from benchmarks import synthetic
from likewise import NewItem
from likewise_catalog import catalogs, items, tables, tags
from likewise_core.encoders import Encoder
from likewise_embedding.encoder_lists import FIRST_PHOTO_LABEL, EncoderLists, save_lists
from likewise_embedding.tables import computed_features, feature_rows
from likewise_formats.images import content_hash
from likewise_runtime.names import DEFAULT
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_blobs, open_records
from likewise_runtime.storage.blobs import Blobs
from likewise_runtime.storage.locations import location
from likewise_runtime.storage.records import chunks, upsert
from likewise_runtime.storage.shards import write_shard
from likewise_runtime.transaction import Transaction
from likewise_search.indexer import BUILD_JOB
from likewise_search.tables import indexes
from likewise_tagging import taggers
from likewise_tagging.known import Known, spellings
from likewise_tagging.tables import tag_facts, tagged_items

_ITEMS_PER_SHARD = 64
_ITEMS_PER_WRITE = 15 * _ITEMS_PER_SHARD
_CACHE_KB = 2 << 20


def seed(home: Path, data: Path, count: int, categories=lambda _: [], tagged: bool = True) -> None:
    """The home's default catalog must exist, and be empty. `categories` go by an item's number."""
    settings, describe = Settings(home=home), synthetic.Features(data)
    records, blobs = open_records(settings), open_blobs(settings)
    encoder = synthetic.PHOTO
    with records.write() as sql:
        sql.exec_driver_sql(f"PRAGMA cache_size = -{_CACHE_KB}")
        save_lists(sql, DEFAULT, EncoderLists((encoder,), (encoder,)))
        for batch in chunks(enumerate(synthetic.items(data, count)), _ITEMS_PER_WRITE):
            hashes = {item.id: content_hash(item.images[0]) for _, item in batch}
            _store_items(sql, [replace(i, categories=categories(n)) for n, i in batch], hashes)
            for some in chunks(batch, _ITEMS_PER_SHARD):
                blocks = describe([number for number, _ in some])
                _store_features(sql, blobs, encoder, {i.id: hashes[i.id] for _, i in some}, blocks)
            if tagged:
                _copy_tags(sql, hashes)
        if tagged:
            taggers.change(sql, DEFAULT, outdated=1)
            Transaction(sql, "tagging").schedule(taggers.FIT, DEFAULT)
        sql.execute(indexes.delete())  # An empty index would pass for a whole one.
        Transaction(sql, "search").schedule(BUILD_JOB, DEFAULT, DEFAULT)
    records.close()


def _insert(sql: sa.Connection, table: sa.Table, rows: list[dict], **same: object) -> None:
    sql.execute(table.insert(), [row | same for row in rows])


def _store_items(sql: sa.Connection, batch: list[NewItem], hashes: dict[str, str]) -> None:
    rows = [
        {"id": i.id, "title": i.title, "image_hashes": [hashes[i.id]], "feed_tags": i.tags}
        | {"categories": i.categories}
        for i in batch
    ]
    _insert(sql, tables.items, rows, catalog=DEFAULT, image_sources={})
    photo = {"media_type": "image/png", "width": 2, "height": 2, "uses": 1, "touched": time.time()}
    _insert(sql, tables.images, [{"hash": h} for h in hashes.values()], catalog=DEFAULT, **photo)
    tags.set_given(sql, DEFAULT, {item.id: item.tags for item in batch if item.tags})
    catalogs.count_items(sql, DEFAULT, len(batch))


def _store_features(
    sql: sa.Connection,
    blobs: Blobs,
    encoder: Encoder,
    hashes: dict[str, str],
    blocks: dict[str, np.ndarray],
) -> None:
    halves = {name: block.astype(np.float16) for name, block in blocks.items()}
    shard = write_shard(blobs, f"features/{encoder.key}", halves, packed=True)
    rows = [location(item, 0, hashes[item], shard, row) for row, item in enumerate(hashes)]
    _insert(sql, feature_rows, rows, catalog=DEFAULT, kind=FIRST_PHOTO_LABEL)
    computed = [{"hash": row["hash"], "row": row["row"]} for row in rows]
    _insert(sql, computed_features, computed, recipe=encoder.key, shard=shard)


def _copy_tags(sql: sa.Connection, hashes: dict[str, str]) -> None:
    stored = items.get_many(sql, DEFAULT, list(hashes))
    rows = [
        {"item_id": item.id, "image_hash": hashes[item.id], "known": Known.of(item).as_json()}
        for item in stored
    ]
    unscored = {"has_text": False, "revision": time.time_ns(), "edition": "", "decided": 0}
    _insert(sql, tagged_items, rows, catalog=DEFAULT, **unscored)
    found = {tag: text for item in stored for tag, text in spellings(item).items()}
    facts = [{"catalog": DEFAULT, "tag": tag, "spelling": text} for tag, text in found.items()]
    upsert(sql, tag_facts, facts)
