"""Random questions, drawn on the spot, so that nobody waits for an empty queue to fill."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from likewise_core.arrays import Features
from likewise_core.encoders import Encoders, blocks_of, supplied_encoder
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition
from likewise_triplets.identity import Scope, Shown, asked_keys, key_of, photo_of

_SAMPLE = 64
_ALL_OF_A_SMALL_CATALOG = 20_000

Photos = list[tuple[str, str]]


def draw_at_random(
    context: Context, scope: Scope, annotator: str, count: int, spare: int
) -> list[Shown]:
    """Up to `count` questions that are new to this person, and if possible to everyone.

    Up to `spare` more follow, which nobody has been asked.
    """
    from likewise_core.questions import random_questions

    items = context.require_catalog(scope.catalog).item_count
    if items < 3:
        raise FailedPrecondition(
            f"a question needs three items, and the catalog {scope.catalog!r} has {items}; "
            "ingest more first"
        )
    rng = np.random.default_rng()
    fresh: list[Shown] = []
    for photos, features, encoders in _pools(context, scope.catalog, items, rng):
        for draws in (4 * count + 20 + spare, _ALL_OF_A_SMALL_CATALOG):
            rows = random_questions(features, draws, rng, encoders=encoders).tolist()
            drawn = {key_of(shown): shown for shown in ([photos[i] for i in row] for row in rows)}
            with context.read() as sql:
                own = asked_keys(sql, scope, list(drawn), annotator)
                anyones = asked_keys(sql, scope, list(drawn))
            keys = sorted((key for key in drawn if key not in own), key=anyones.__contains__)
            fresh = [drawn[key] for key in keys[:count]]
            if len(fresh) == count:
                return fresh + [drawn[k] for k in keys[count : count + spare] if k not in anyones]
    return fresh


def _pools(
    context: Context, catalog: str, items: int, rng: np.random.Generator
) -> Iterator[tuple[Photos, Features, Encoders]]:
    sample = context.features(catalog, sample=_SAMPLE, seed=int(rng.integers(2**31)))
    # Features trail the catalog, and a question must not show what has just gone.
    now = {(item.id, photo_of(item)) for item in context.items(catalog, sample.ids)}
    photos = list(zip(sample.ids, sample.hashes, strict=True))
    rows = [row for row, photo in enumerate(photos) if photo in now]
    if len(rows) >= 3:
        telling = [block.name for block in blocks_of(sample.encoders) if block.role]
        yield [photos[row] for row in rows], sample.subset(rows).blocks(telling), sample.encoders
    if len(rows) < min(items, _SAMPLE):
        photos = [(item.id, photo_of(item)) for item in islice(context.items(catalog), 200)]
        # Without features, only copies of one file can be told to be near-identical.
        files = np.unique([image or f"item {item}" for item, image in photos], return_inverse=True)[
            1
        ]
        by_file = supplied_encoder(len(photos))
        yield photos, {by_file.main.name: np.eye(len(photos), dtype=np.float32)[files]}, (by_file,)
