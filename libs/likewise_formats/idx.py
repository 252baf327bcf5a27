"""The gzipped IDX arrays that Fashion-MNIST is published in."""

import gzip
import math
import struct
import zlib

import numpy as np
from numpy.typing import NDArray

from likewise_formats.errors import FormatError

_UNSIGNED_BYTES = b"\0\0\x08"


def read_idx(data: bytes) -> NDArray[np.uint8]:
    """The array of unsigned bytes in a gzipped IDX file."""
    try:
        raw = gzip.decompress(data)
        rank = raw[3]
        shape = struct.unpack_from(f">{rank}I", raw, 4)
    except (OSError, EOFError, IndexError, zlib.error, struct.error) as error:
        raise FormatError(f"not a gzipped IDX file: {error}") from error
    start = 4 + 4 * rank
    if raw[:3] != _UNSIGNED_BYTES or len(raw) - start != math.prod(shape):
        raise FormatError("not an IDX file of unsigned bytes, or one that was cut short")
    return np.frombuffer(raw, np.uint8, offset=start).reshape(shape)
