"""Keeps each item's features in step with its photos, words and vector."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import sqlalchemy as sa

from likewise_core.encoders import Encoder, Encoders
from likewise_embedding.cache import LOCK, FeatureCache
from likewise_embedding.defaults import Defaults
from likewise_embedding.encoder_lists import (
    IMAGE_TEXT_LABEL,
    EncoderLists,
    lists_of,
    save_lists,
    stored_lists,
)
from likewise_embedding.inputs import Content
from likewise_embedding.tables import feature_rows
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.storage.locations import location
from likewise_runtime.storage.records import upsert
from likewise_runtime.transaction import Transaction

TEXT_JOB = "embed-for-text"

Contents = Mapping[str, Content]
Row = dict[str, Any]
Write = Callable[[], AbstractContextManager[Transaction]]


@dataclass(frozen=True)
class FeatureStore:
    """Each write does the slow part first. Then it looks at the items again, under a lock, so that
    an older view never wins.
    """

    context: Context
    cache: FeatureCache
    defaults: Defaults

    def follow(self, event: Event) -> None:
        """Handles stored and deleted items alike, by looking at what the catalog has now."""
        catalog, ids = event.catalog, event.item_ids
        failures: dict[str, str] = {}
        contents = self._contents(catalog, ids)
        if lists := self._lists(catalog, contents):
            self._kept_rows(catalog, lists, contents, failures)
        with self.context.lock(LOCK):
            contents = self._contents(catalog, ids)
            lists = lists_of(self.context, catalog) or lists or self._lists(catalog, contents)
            rows = self._kept_rows(catalog, lists, contents, failures) if lists else []
            with self.context.write() as tx:
                if lists:
                    _note(tx, catalog, lists, contents.values(), failures)
                    _replace(tx.sql, catalog, ids, contents, rows)
                tx.emit(Topic.ITEMS_EMBEDDED, catalog, item_ids=ids)
                if rows and self.context.settings.text_model:
                    tx.schedule(TEXT_JOB, catalog, delay=1)

    def fill(self, catalog: str, encoders: Encoders, ids: Sequence[str], write: Write) -> None:
        """Gives these items the rows of some of the catalog's encoders, and leaves the others."""
        contents = self._contents(catalog, ids)
        for encoder in encoders:
            inputs = [each for content in contents.values() for each in content.inputs(encoder)]
            self.cache.places(catalog, encoder, inputs)
        with self.context.lock(LOCK):
            contents, lists = self._contents(catalog, ids), lists_of(self.context, catalog)
            if lists is None:
                return
            rows = [
                r for e in lists.resolve(encoders) for r in self._rows(catalog, lists, e, contents)
            ]
            with write() as tx:
                # The catalog may have been deleted since.
                if not stored_lists(tx.sql, catalog):
                    return
                _add(tx, catalog, lists, ids, rows)
                if lists.staged and not lists.skipped and _skips(lists.staged, contents.values()):
                    save_lists(tx.sql, catalog, replace(lists, skipped=True))

    def _contents(self, catalog: str, ids: Sequence[str]) -> Contents:
        items = self.context.items(catalog, ids, descriptions=True, vectors=True, labels=False)
        return {item.id: Content.of(item) for item in items}

    def _lists(self, catalog: str, contents: Contents) -> EncoderLists | None:
        lists = lists_of(self.context, catalog)
        return self.defaults.first_lists(contents.values()) if contents and not lists else lists

    def _kept_rows(
        self, catalog: str, lists: EncoderLists, contents: Contents, failures: dict[str, str]
    ) -> list[Row]:
        """Items wait neither for the live sentence model nor for a previous encoder, whose rows
        can be filled in later. Their `failures` are noted by key.
        """
        rows = []
        spared = {encoder.key for encoder in lists.live if encoder.kind == "words"}
        needed = {encoder.key for encoder in (*lists.live, *lists.staged)} - spared
        for encoder in lists.kept:
            try:
                if encoder.key not in failures:
                    rows += self._rows(catalog, lists, encoder, contents)
            except FailedPrecondition as error:
                if encoder.key in needed:
                    raise
                failures[encoder.key] = str(error)
            if encoder.key in failures:
                rows += self._rows(catalog, lists, encoder, contents, compute=False)
        return rows

    def _rows(
        self,
        catalog: str,
        lists: EncoderLists,
        encoder: Encoder,
        contents: Contents,
        *,
        compute: bool = True,
    ) -> list[Row]:
        inputs = {
            (item, position): each
            for item, content in contents.items()
            for position, each in enumerate(content.inputs(encoder))
        }
        places = self.cache.places(catalog, encoder, inputs.values(), compute=compute)
        owner = {"catalog": catalog, "kind": lists.label(encoder)}
        return [
            owner | location(*slot, each.hash, *places[each.hash])
            for slot, each in inputs.items()
            if each.hash in places
        ]


def _note(
    tx: Transaction,
    catalog: str,
    lists: EncoderLists,
    contents: Collection[Content],
    failures: Mapping[str, str],
) -> None:
    """Records what these items have that the live encoders did not read."""
    if lists.words == "awaited" and any(content.has_words for content in contents):
        lists = replace(lists, words="wanted")
        tx.emit(Topic.ENCODERS_WANTED, catalog)
    if lack := next((failures[e.key] for e in lists.live if e.key in failures), ""):
        lists = replace(lists, words="wanted", lack=lack)
    if width := max((len(content.vector) for content in contents), default=0):
        lists = replace(lists, vector_width=width)
    if _skips(lists.live, contents):
        lists = replace(lists, skipped=True)
    if lists != stored_lists(tx.sql, catalog):
        save_lists(tx.sql, catalog, lists)


def _skips(encoders: Encoders, contents: Collection[Content]) -> bool:
    return not all(any(map(content.inputs, encoders)) for content in contents)


def _replace(
    sql: sa.Connection, catalog: str, ids: Sequence[str], contents: Contents, rows: list[Row]
) -> None:
    """Rows that wait to be dropped go too, so that a later change finds none out of date."""
    c = feature_rows.c
    its = sa.and_(c.catalog == catalog, c.item_id.in_(ids))
    others = [label for label in labels_in_use(sql, catalog) if label != IMAGE_TEXT_LABEL]
    sql.execute(feature_rows.delete().where(its, c.kind.in_(others)))
    upsert(sql, feature_rows, rows)
    slow = sa.and_(c.catalog == catalog, c.kind == IMAGE_TEXT_LABEL)
    firsts = {item: content.photos[0].hash for item, content in contents.items() if content.photos}
    read = sql.execute(sa.select(c.item_id, c.hash).where(slow, its))
    if outdated := [item for item, image_hash in read if firsts.get(item) != image_hash]:
        sql.execute(feature_rows.delete().where(slow, c.item_id.in_(outdated)))


def _add(
    tx: Transaction, catalog: str, lists: EncoderLists, ids: Sequence[str], rows: list[Row]
) -> None:
    c = feature_rows.c
    query = sa.select(c.kind, c.item_id, c.position, c.hash).filter_by(catalog=catalog)
    query = query.where(c.kind.in_({row["kind"] for row in rows}), c.item_id.in_(ids))
    had = set(map(tuple, tx.sql.execute(query)))
    new = [r for r in rows if (r["kind"], r["item_id"], r["position"], r["hash"]) not in had]
    upsert(tx.sql, feature_rows, new)
    read = {lists.label(encoder) for encoder in (*lists.live, *lists.image_text)}
    if changed := dict.fromkeys(row["item_id"] for row in new if row["kind"] in read):
        tx.emit(Topic.ITEMS_EMBEDDED, catalog, item_ids=changed)


def labels_in_use(sql: sa.Connection, catalog: str) -> list[str]:
    """Found by a step through the key for each, where DISTINCT would read every row."""
    least = sa.select(sa.func.min(feature_rows.c.kind)).where(feature_rows.c.catalog == catalog)
    labels = [""]
    while label := sql.scalar(least.where(feature_rows.c.kind > labels[-1])):
        labels.append(label)
    return labels[1:]
