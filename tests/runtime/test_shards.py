import numpy as np
import pytest

from likewise.v1.common_pb2 import RowLocations
from likewise_runtime.storage.blobs import FolderBlobs
from likewise_runtime.storage.shards import ArraySet, write_shard


@pytest.mark.parametrize("seed", range(5))
def test_any_rows_of_any_shards_come_back_in_the_order_asked(tmp_path, seed):
    rng, blobs = np.random.default_rng(seed), FolderBlobs(tmp_path)
    parts, expected = [], []
    for size in rng.integers(1, 30, 4):
        blocks = {"a": rng.normal(size=(size, 3)).astype(np.float16)}
        blocks["b"] = rng.normal(size=(size, 5)).astype(np.float32)
        rows = rng.integers(0, size, 7)
        parts.append(
            RowLocations(
                shards=[write_shard(blobs, "shards", blocks)],
                item_ids=[f"{len(parts)}-{n}" for n in range(7)],
                image_hashes=["h"] * 7,
                positions=[0] * 7,
                shard_indexes=[0] * 7,
                rows=rows,
            )
        )
        expected.append(np.hstack([blocks["a"][rows], blocks["b"][rows]]))
    whole, arrays = np.vstack(expected), ArraySet.of(blobs, parts)
    chosen = rng.permutation(28)[:11]

    read = arrays.subset(chosen).blocks()
    assert np.array_equal(np.hstack([read["a"], read["b"]]), whole[chosen])
    batches = list(arrays.batches(10))
    assert sorted(item for batch in batches for item in batch.ids) == sorted(arrays.ids)
    for batch in batches:
        assert np.array_equal(batch.read("b"), whole[[arrays.row_of[i] for i in batch.ids], 3:])
