"""What only S3 has: local copies, and credentials."""

import os

import pytest

from likewise_runtime.errors import Unavailable
from likewise_runtime.storage.s3 import S3Blobs

pytestmark = pytest.mark.programs


def test_the_copies_used_longest_ago_make_room(settings, tmp_path):
    blobs = S3Blobs(settings.blob_url, tmp_path, cache_bytes=2500)
    for age, key in ((100, "recent"), (900, "old"), (0, "new")):
        blobs.put(key, key.encode().ljust(1000))
        used = (copy := blobs.path(key)).stat().st_mtime - age
        os.utime(copy, (used, used))
    assert {file.name for file in tmp_path.iterdir()} == {"recent", "new"}
    assert blobs.path("old").read_bytes().strip() == b"old"


def test_a_wrong_secret_is_named_without_being_shown(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    with pytest.raises(Unavailable, match="403") as raised:
        S3Blobs(settings.blob_url, tmp_path, 1000).put("a", b"a")
    assert "wrong-secret" not in str(raised.value)
