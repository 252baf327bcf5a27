"""The settings that make a catalog's features. Features of different recipes never mix."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any

import sqlalchemy as sa

from likewise_core import descriptors
from likewise_core.encoders import (
    IMAGE_TEXT,
    RELEASED,
    Encoders,
    dinov2_encoder,
    image_text_encoder,
)
from likewise_embedding.inference import Inference, Kind
from likewise_embedding.tables import feature_rows, feature_sets
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.storage.records import upsert
from likewise_runtime.storage.shards import shard_widths


@dataclass(frozen=True)
class Recipe:
    model: str
    fingerprint: str
    token_budget: int = 0
    descriptors: int = 0

    @property
    def key(self) -> str:
        """The same for one model under its hub name and in a folder."""
        identity = json.dumps([self.fingerprint, self.token_budget, self.descriptors])
        return hashlib.sha256(identity.encode()).hexdigest()[:16]


def stored_recipe(sql: sa.Connection, catalog: str, kind: Kind) -> Recipe | None:
    query = sa.select(feature_sets.c.settings).filter_by(catalog=catalog, kind=kind)
    settings: dict[str, Any] | None = sql.scalar(query)
    return Recipe(**settings) if settings else None


def require_text_model(context: Context) -> None:
    if not context.settings.text_model:
        raise FailedPrecondition(
            "the text model is off. To turn it on, start Likewise with "
            "LIKEWISE_TEXT_MODEL=google/siglip2-base-patch16-224 (a 1.4 GB download)"
        )


def recipe_for(context: Context, inference: Inference, catalog: str, kind: Kind) -> Recipe:
    """The catalog's own recipe, or the one that it would get now."""
    settings, fingerprint = context.settings, inference.fingerprint(kind)
    if kind == "text":
        return Recipe(settings.text_model, fingerprint)
    with context.read() as sql:
        stored = stored_recipe(sql, catalog, kind)
    if stored is None:
        return Recipe(settings.backbone, fingerprint, settings.token_budget, descriptors.VERSION)
    if stored.fingerprint != fingerprint:
        raise FailedPrecondition(
            f"the catalog {catalog!r} was embedded with {stored.model}, and its metrics fit no "
            f"other weights, but the backbone is now {settings.backbone}. Set LIKEWISE_BACKBONE "
            "back, or ingest into a new catalog"
        )
    return stored


def adopt(sql: sa.Connection, catalog: str, kind: Kind, recipe: Recipe) -> None:
    """Makes `recipe` the catalog's, dropping rows of any other. Only the text model can change."""
    stored = stored_recipe(sql, catalog, kind)
    if stored is None or stored.key != recipe.key:
        sql.execute(feature_rows.delete().filter_by(catalog=catalog, kind=kind))
        row = {"catalog": catalog, "kind": kind, "recipe": recipe.key, "settings": asdict(recipe)}
        upsert(sql, feature_sets, [row])


def described(context: Context, catalog: str, kind: Kind) -> Encoders:
    """The stored recipe as an encoder, whose width only a shard tells."""
    with context.read() as sql:
        recipe = stored_recipe(sql, catalog, kind)
        shard = sql.scalar(
            sa.select(feature_rows.c.shard).filter_by(catalog=catalog, kind=kind).limit(1)
        )
    if recipe is None:
        return ()
    main = (IMAGE_TEXT if kind == "text" else RELEASED)[0].main
    width = shard_widths(context.blobs, shard)[main.stored_name] if shard else main.width
    if kind == "text":
        return (image_text_encoder(recipe.model, recipe.fingerprint, width),)
    return (dinov2_encoder(recipe.model, recipe.fingerprint, width, recipe.token_budget),)
