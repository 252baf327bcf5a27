"""Answers as rows of a pool of items. Choosing questions and training read them the same way."""

from collections.abc import Iterable

from likewise.v1.triplets_pb2 import Answer
from likewise_core.encoders import Encoders
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.shards import ArraySet

METHODS = ("default", "resnet20", "resnet110", "finetune")

Rows = tuple[int, int, int]


def check_method(method: str) -> None:
    if method not in METHODS:
        raise InvalidArgument(f"unknown method {method!r}; use {', '.join(METHODS)}")


def items_of(answers: Iterable[Answer]) -> set[str]:
    return {shown.item_id for a in answers for shown in (a.anchor, a.near, a.far)}


def pool_of(
    context: Context,
    catalog: str,
    ids: set[str],
    sample: int,
    seed: int = 0,
    encoders: Encoders = (),
) -> FeatureRows:
    """The features of those `ids` that have any and of a sample of the catalog, by id."""
    sampled = context.features(catalog, encoders=encoders, sample=sample, seed=seed)
    pool = context.features(catalog, ids.union(sampled.ids), encoders=sampled.encoders)
    return pool.subset(sorted(range(len(pool)), key=pool.ids.__getitem__))


def rows_of_photos(pool: ArraySet) -> dict[tuple[str, str], int]:
    """By item id and photo. An item that was shown by its words alone is the same with a photo."""
    row_of = {photo: row for row, photo in enumerate(zip(pool.ids, pool.hashes, strict=True))}
    return row_of | {(item_id, ""): row for item_id, row in pool.row_of.items()}


def about_current_photos(pool: ArraySet, answers: Iterable[Answer]) -> list[tuple[Answer, Rows]]:
    """The answers whose three items still have the photos shown, each with those items' rows."""
    row_of = rows_of_photos(pool)
    current = []
    for answer in answers:
        shown = answer.anchor, answer.near, answer.far
        anchor, near, far = (row_of.get((item.item_id, item.image_hash), -1) for item in shown)
        if min(anchor, near, far) >= 0:
            current.append((answer, (anchor, near, far)))
    return current
