"""The released place of `likewise_runtime.storage.shards`."""

from likewise_runtime.storage.shards import ArraySet, write_shard

__all__ = ["ArraySet", "write_shard"]
