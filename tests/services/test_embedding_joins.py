import pickle

import numpy as np
import pytest
import sqlalchemy as sa

from likewise.v1.common_pb2 import RowSelection
from likewise.v1.embedding_pb2 import LocateFeaturesResponse
from likewise_core.encoders import Block, Encoder
from likewise_embedding.joins import locate_joined
from likewise_embedding.tables import feature_rows
from likewise_runtime.rpc.encoders import encoder_messages
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_blobs
from likewise_runtime.storage.features import FeatureRows
from likewise_runtime.storage.locations import location
from likewise_runtime.storage.shards import write_shard

KINDS = ("photo", "words", "supplied")
ENCODERS = tuple(Encoder(kind, "", kind, (Block(kind, 2, role="main"),)) for kind in KINDS)


@pytest.fixture(params=range(4))
def stored(request, tmp_path):
    """Items with any mix of inputs. A row's features spell its item's number and its position."""
    rng, blobs = np.random.default_rng(request.param), open_blobs(Settings(home=tmp_path))
    counts = rng.integers(0, [4, 2, 2], (60, 3))
    counts[:, request.param % 3] *= request.param > 0
    with sa.create_engine("sqlite://").begin() as sql:
        feature_rows.create(sql)
        for kind, column in zip(KINDS, counts.T, strict=True):
            slots = [(item, place) for item, count in enumerate(column) for place in range(count)]
            shard = write_shard(blobs, kind, {kind: np.array(slots, np.float16).reshape(-1, 2) + 1})
            for row, (item, place) in enumerate(slots):
                values = location(str(item), place, f"{kind}{item}.{place}", shard, row)
                sql.execute(feature_rows.insert().values(values | {"catalog": "c", "kind": kind}))

        def locate(**selection):
            first = LocateFeaturesResponse(encoders=encoder_messages(ENCODERS))
            parts = locate_joined(sql, "c", KINDS, RowSelection(**selection))
            return FeatureRows.located(blobs, [first, *parts])

        yield counts, locate


def test_every_item_with_any_input_has_its_own_features_and_zeros_for_the_rest(stored):
    counts, locate = stored
    rows = pickle.loads(pickle.dumps(locate(all_images=True)))
    slots = list(zip(map(int, rows.ids), rows.positions.tolist(), strict=True))
    assert sorted(slots) == [
        (item, place) for item, its in enumerate(counts) for place in range(max(its[0], any(its)))
    ]
    for batch in rows.batches(7):
        blocks = batch.blocks()
        for row, (item, place) in enumerate(zip(map(int, batch.ids), batch.positions, strict=True)):
            for encoder, count in zip(ENCODERS, counts[item], strict=True):
                own = [item + 1, place + 1 if encoder.kind == "photo" else 1]
                assert blocks[encoder.kind][row].tolist() == (own if count else [0, 0])
                assert batch.has(encoder)[row] == bool(count)
            assert batch.hashes[row] == (f"photo{item}.{place}" if counts[item, 0] else "")
    assert len(set(rows.contents)) == len(rows)


def test_a_sample_draws_on_items_with_and_without_photos(stored):
    counts, locate = stored
    everything = locate(sample_size=100, sample_seed=3).ids
    assert sorted(map(int, everything)) == np.flatnonzero(counts.any(axis=1)).tolist()
    for size in (1, 10, 30):
        assert locate(sample_size=size, sample_seed=3).ids == everything[:size]
    assert set(locate(item_ids=[*everything[:5], "unknown"]).ids) == set(everything[:5])
