"""A folder and S3."""

import os
import pickle
import random
import time

import pytest

from likewise_runtime.storage.adapters import open_blobs
from likewise_runtime.storage.blobs import BlobMissing, FolderBlobs


@pytest.fixture
def blobs(settings):
    return open_blobs(settings)


def keys(blobs, prefix=""):
    return sorted(key for key, _ in blobs.list(prefix))


@pytest.mark.parametrize("size", [0, 100, 11 << 20])
def test_content_comes_back_as_bytes_and_as_a_file(blobs, tmp_path, size):
    content = random.Random(size).randbytes(size)
    (tmp_path / "file").write_bytes(content)
    blobs.put("a/direct", content)
    blobs.put_file("a/b/from-file.bin", tmp_path / "file")
    blobs.stage("a/staged", content)
    blobs.flush()
    elsewhere = pickle.loads(pickle.dumps(blobs))
    for key in ("a/direct", "a/staged", "a/b/from-file.bin"):
        assert elsewhere.get(key) == content
        assert elsewhere.path(key).read_bytes() == content


def test_staging_replaces_what_a_crash_left(blobs):
    for content in (b"first", b"half", b"whole, and longer"):
        blobs.stage("a/same", content)
        blobs.stage(f"a/{len(content)}", content)
    blobs.flush()
    assert blobs.get("a/same") == blobs.get("a/17") == b"whole, and longer"
    assert keys(blobs) == ["a/17", "a/4", "a/5", "a/same"]


def test_without_syncfs_a_batch_syncs_its_own_files_and_not_the_machine(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr("likewise_runtime.storage.blobs._syncfs", None)
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    monkeypatch.delattr(os, "sync")
    blobs = FolderBlobs(tmp_path)
    blobs.stage("a/b", b"1")
    blobs.flush()
    assert synced == [(tmp_path / name).stat().st_ino for name in ("a/b", "a", "")]


def test_a_prefix_is_a_whole_folder(blobs):
    for key in ("shop/a", "shop/x/b", "shop2/a", "shop.txt"):
        blobs.put(key, b"1")
    assert keys(blobs, "shop") == ["shop/a", "shop/x/b"]
    assert keys(blobs, "nothing") == []
    assert all(abs(written - time.time()) < 600 for _, written in blobs.list("shop"))
    blobs.delete("shop")
    blobs.delete("never/there")
    assert keys(blobs) == ["shop.txt", "shop2/a"]


def test_a_deleted_blob_is_missing(blobs):
    blobs.put("a/b", b"1")
    blobs.path("a/b")
    blobs.delete("a/b")
    for read in (blobs.get, blobs.path):
        with pytest.raises(BlobMissing, match="a/b"):
            read("a/b")


def test_keys_cannot_leave_the_store(blobs):
    for key in ("", "/etc", "../x", "a/../b", "a//b", "a/", "a b"):
        for act in (blobs.get, blobs.path, blobs.delete, lambda key: blobs.put(key, b"")):
            with pytest.raises(ValueError, match="not a blob key"):
                act(key)
