"""Records in SQL, files in blobs and bulk arrays in shards, each with its adapters."""
