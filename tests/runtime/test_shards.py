import numpy as np
import pytest

from likewise.v1.common_pb2 import RowLocations
from likewise_runtime.storage.blobs import FolderBlobs
from likewise_runtime.storage.shards import ArraySet, shard_widths, stored_rows, write_shard


@pytest.mark.parametrize("seed", range(5))
def test_any_rows_of_any_shards_come_back_in_the_order_asked(tmp_path, seed):
    rng, blobs = np.random.default_rng(seed), FolderBlobs(tmp_path)
    parts, expected = [], []
    for size in rng.integers(1, 30, 4):
        blocks = {"a": rng.normal(size=(size, 3)).astype(np.float16)}
        blocks["b"] = rng.normal(size=(size, 5)).astype(np.float32)
        for block in blocks.values():
            block[rng.random(block.shape) < rng.choice([0, 0.5, 1])] = 0
        rows = rng.integers(0, size, 7)
        parts.append(
            RowLocations(
                shards=[write_shard(blobs, "shards", blocks, packed=len(parts) > 0)],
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


def test_zeros_take_a_bit_each_and_every_number_comes_back(tmp_path):
    rng, blobs = np.random.default_rng(0), FolderBlobs(tmp_path)
    block = (rng.normal(size=(100, 245)) * (rng.random((100, 245)) < 0.2)).astype(np.float16)
    block[:, 1:] = np.abs(block[:, 1:])  # The first column keeps its negative zeros.
    key = write_shard(blobs, "shards", {"colour": block}, packed=True)
    assert blobs.size("shards") < 0.3 * block.nbytes
    assert shard_widths(blobs, key) == {"colour": 245}
    assert stored_rows(blobs, key, list(range(100)))["colour"].tobytes() == block.tobytes()
