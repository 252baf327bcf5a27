"""Checks images, and writes them and their previews to the blobs. It may run in a child process."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from likewise_domain.image_keys import original_key, preview_key
from likewise_formats.errors import FormatError
from likewise_formats.images import prepare
from likewise_runtime.compute.cpus import usable_cpus
from likewise_runtime.storage.blobs import Blobs, FolderBlobs

Row = dict[str, Any]

# Decoding is what takes memory, and more of it at once than there are cores gains nothing.
_DECODED_AT_ONCE = min(8, usable_cpus())
_decoding = threading.Semaphore(_DECODED_AT_ONCE + 1)
# Thumbnails take more Python than decoding, so threads would only wait for each other.
_THUMBNAIL_BYTES = 8192


def stage(blobs: Blobs, catalog: str, data: bytes) -> Row:
    """Returns the row that makes an image known. Flush the blobs before recording it."""
    with _decoding:
        image = prepare(data)
    blobs.stage(original_key(catalog, image.hash), data)
    blobs.stage(preview_key(catalog, image.hash), image.preview)
    size = {"width": image.width, "height": image.height}
    return {"catalog": catalog, "hash": image.hash, "media_type": image.media_type, **size}


def stage_all(
    progress: Callable[[int, int], None], blobs: Blobs, catalog: str, files: Sequence[bytes]
) -> list[Row | FormatError]:
    """Flushes the blobs too."""
    outcomes: dict[int, Row | FormatError] = {}
    waiting = enumerate(files)

    def stage_some(_: int) -> None:
        for number, data in waiting:
            progress(len(outcomes), len(files))
            try:
                outcomes[number] = stage(blobs, catalog, data)
            except FormatError as error:
                outcomes[number] = error.with_traceback(None)  # Its frames hold the image.

    are_small = sum(map(len, files)) < _THUMBNAIL_BYTES * len(files)
    threads = 1 if are_small and isinstance(blobs, FolderBlobs) else _DECODED_AT_ONCE
    with ThreadPoolExecutor(threads, thread_name_prefix="intake") as pool:
        list(pool.map(stage_some, range(threads)))
    blobs.flush()
    return [outcomes[number] for number in range(len(files))]
