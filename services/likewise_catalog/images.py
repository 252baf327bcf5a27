"""Storing and serving images."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import catalogs
from likewise_catalog.tables import images
from likewise_formats.images import PREVIEW_SIDE, prepare, render, rendered_media_type
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument, NotFound
from likewise_runtime.image_keys import original_key, preview_key
from likewise_runtime.records import chunks

_LARGEST_SIDE = 2048


def known(context: Context, catalog: str, hashes: Iterable[str]) -> set[str]:
    query = sa.select(images.c.hash).filter_by(catalog=catalog)
    with context.read() as sql:
        catalogs.require(sql, catalog)
        return {
            h for some in chunks(hashes) for h in sql.scalars(query.where(images.c.hash.in_(some)))
        }


def store(context: Context, catalog: str, data: bytes) -> dict[str, Any]:
    """Writes an image's blobs, and returns the row that makes it known. Raises FormatError."""
    image = prepare(data)
    context.blobs.put(original_key(catalog, image.hash), data)
    context.blobs.put(preview_key(catalog, image.hash), image.preview)
    size = {"width": image.width, "height": image.height}
    return {"catalog": catalog, "hash": image.hash, "media_type": image.media_type, **size}


def get(context: Context, catalog: str, image_hash: str, max_side: int) -> pb.GetImageResponse:
    if not 0 <= max_side <= _LARGEST_SIDE:
        raise InvalidArgument(f"max_side is {max_side}; it must be from 0 to {_LARGEST_SIDE}")
    if not known(context, catalog, [image_hash]):
        raise NotFound(f"the catalog {catalog!r} has no image {image_hash!r}")
    key = original_key if max_side > PREVIEW_SIDE else preview_key
    data = context.blobs.get(key(catalog, image_hash))
    if max_side not in (0, PREVIEW_SIDE):
        data = render(data, max_side)
    return pb.GetImageResponse(data=data, media_type=rendered_media_type(data))
