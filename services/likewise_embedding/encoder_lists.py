"""Which encoders a catalog has. Features of different encoders never mix."""

from dataclasses import dataclass, fields
from typing import Any, Literal

import sqlalchemy as sa

from likewise_core.encoders import (
    IMAGE_TEXT,
    RELEASED,
    Encoder,
    Encoders,
    dinov2_encoder,
    dump_encoders,
    image_text_encoder,
    load_encoders,
    of_kind,
)
from likewise_embedding.tables import encoder_lists, feature_rows, feature_sets
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.storage.records import upsert
from likewise_runtime.storage.shards import shard_widths

FIRST_PHOTO_LABEL = "image"
IMAGE_TEXT_LABEL = "text"

PREVIOUS_KEPT_S = 7 * 24 * 3600

_LISTS = ("first", "live", "staged", "previous", "image_text")


@dataclass(frozen=True)
class EncoderLists:
    first: Encoders
    live: Encoders
    staged: Encoders = ()
    """Those that a change under way computes aside."""
    previous: Encoders = ()
    """Those before the last switch. Older indexes still read them, and a rollback needs them."""
    image_text: Encoders = ()
    switched: float = 0
    words: Literal["", "awaited", "wanted"] = ""
    """Word encoders are `awaited` until an item has words, and `wanted` until all are read."""
    lack: str = ""
    """Why the sentence model could not be used."""
    vector_width: int = 0
    """That of the vectors that came with items, if any did."""
    skipped: bool = False
    """Whether an item came that the live or the staged encoders could not read."""

    @property
    def kept(self) -> Encoders:
        """Those whose features follow the items, each once."""
        return tuple({e.key: e for e in (*self.previous, *self.staged, *self.live)}.values())

    def label(self, encoder: Encoder) -> str:
        """What marks its rows. The first release's rows keep their marks."""
        if encoder.kind == "image_text":
            return IMAGE_TEXT_LABEL
        is_first = encoder.kind == "photo" and encoder.key in (e.key for e in self.first)
        return FIRST_PHOTO_LABEL if is_first else encoder.key

    def resolve(self, asked: Encoders) -> Encoders:
        """The catalog's own description of each, so that a caller cannot name another model."""
        return tuple(map(self._resolved, asked)) or self.live

    def _resolved(self, asked: Encoder) -> Encoder:
        if asked.kind == "image_text":
            return (self.image_text or IMAGE_TEXT)[0]
        meant = asked if asked.fingerprint else of_kind(self.first, asked.kind) or asked
        for encoder in self.kept:
            if (encoder.kind, encoder.key) == (meant.kind, meant.key):
                return encoder
        name = f"{meant.kind} encoder {meant.model}".strip()
        raise FailedPrecondition(f"the catalog keeps no features of the {name}")


def stored_lists(sql: sa.Connection, catalog: str) -> EncoderLists | None:
    row = sql.execute(sa.select(encoder_lists).filter_by(catalog=catalog)).mappings().first()
    if row is None:
        return None
    values: dict[str, Any] = {field.name: row[field.name] for field in fields(EncoderLists)}
    values.update({name: load_encoders(row[name]) for name in _LISTS})
    return EncoderLists(**values)


def save_lists(sql: sa.Connection, catalog: str, lists: EncoderLists) -> None:
    values = vars(lists) | {name: dump_encoders(getattr(lists, name)) for name in _LISTS}
    upsert(sql, encoder_lists, [{"catalog": catalog, **values}])


def lists_of(context: Context, catalog: str) -> EncoderLists | None:
    """None until the catalog's first item."""
    with context.read() as sql:
        if lists := stored_lists(sql, catalog):
            return lists
        photo = _released(context, sql, catalog, FIRST_PHOTO_LABEL)
        if not photo:
            return None
        image_text = _released(context, sql, catalog, IMAGE_TEXT_LABEL)
    with context.write() as tx:
        if tx.sql.execute(feature_sets.delete().filter_by(catalog=catalog)).rowcount:
            save_lists(tx.sql, catalog, EncoderLists(photo, photo, image_text=image_text))
        return stored_lists(tx.sql, catalog)


def all_lists(context: Context) -> dict[str, EncoderLists]:
    names = sa.union(sa.select(encoder_lists.c.catalog), sa.select(feature_sets.c.catalog))
    with context.read() as sql:
        catalogs = sql.scalars(names).all()
    return {catalog: lists for catalog in catalogs if (lists := lists_of(context, catalog))}


def _released(context: Context, sql: sa.Connection, catalog: str, label: str) -> Encoders:
    place = {"catalog": catalog, "kind": label}
    recipe = sql.scalar(sa.select(feature_sets.c.settings).filter_by(**place))
    if recipe is None:
        return ()
    shard = sql.scalar(sa.select(feature_rows.c.shard).filter_by(**place).limit(1))
    main = (IMAGE_TEXT if label == IMAGE_TEXT_LABEL else RELEASED)[0].main
    width = shard_widths(context.blobs, shard)[main.stored_name] if shard else main.width
    if label == IMAGE_TEXT_LABEL:
        return (image_text_encoder(recipe["model"], recipe["fingerprint"], width),)
    return (dinov2_encoder(recipe["model"], recipe["fingerprint"], width, recipe["token_budget"]),)
