"""A product's words as a vector of hashed character trigrams. It needs no model, and no spaces."""

import re
import unicodedata
import zlib
from collections.abc import Sequence

import numpy as np

from likewise_core.arrays import Floats
from likewise_core.passages import passage

WIDTH = 512
VERSION = 1
"""Part of the settings that stored features record: raise it when the vectors change."""


def terms(words: Sequence[tuple[str, str]]) -> Floats:
    """A row for each title and description: of length 1, or zeros if they hold no term."""
    rows = np.zeros((len(words), WIDTH), np.float32)
    for row, (title, description) in zip(rows, words, strict=True):
        text = unicodedata.normalize("NFKC", passage(title, description)).casefold()
        for word in dict.fromkeys(re.findall(r"[^\W\d_]+", text)):
            for start in range(len(word)):
                code = zlib.crc32(f" {word} "[start : start + 3].encode())
                row[code % WIDTH] += (1 if code >> 31 else -1) / len(word) ** 0.5
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return rows
