"""A product's words as hashed character n-grams (Weinberger et al. 2009).

It needs no model and no spaces between words, and finds a word inside a compound or a plural.
"""

import re
import unicodedata
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from likewise_core.arrays import Floats
from likewise_core.passages import details

WIDTH = 512
VERSION = 2
"""Part of the settings that stored features record: raise it when the vectors change."""

_HEAD_WEIGHT = 2.0
"""More would suit English and German, and harm the languages that put the noun first."""
_DETAILS_LENGTH = 3.0
"""The most that a description adds to a vector. A title of six words gives about 8."""
_MOST_WORDS = 60
_LEAST_DETAIL_LETTERS = 4

_HAN, _HIRAGANA, _KATAKANA = "\u3400-\u9fff", "\u3041-\u309f", "\u30a1-\u30fa\u30fc"
_UNSPACED = re.compile(f"[{_HAN}{_HIRAGANA}{_KATAKANA}\uac00-\ud7a3]")
_VOWEL_SIGNS = "\u0900-\u0963\u0981-\u0eff"
_WORD = re.compile(
    rf"[{_HAN}]+|[{_HIRAGANA}]{{2,}}|[{_KATAKANA}]+|"
    rf"(?:[^\W_{_HAN}{_HIRAGANA}{_KATAKANA}]|[{_VOWEL_SIGNS}])+"
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_AFTER_HEAD = re.compile(
    r"[,(|]|\s[-\u2013\u2014]\s|\s(?:for|with|in|by|fur|mit|aus|von|pour|avec|en|de|para|con|per|di)\s"
)


def terms(words: Sequence[tuple[str, str]]) -> Floats:
    """A row for each title and description: of length 1, or zeros if they hold no term."""
    rows = np.zeros((len(words), WIDTH), np.float32)
    for row, (title, description) in zip(rows, words, strict=True):
        row += _hashed(weights := word_weights(title))
        told = details(title, description) or ("" if weights else description)
        more = (w for w in _words(_folded(told)) if w not in weights and _is_telling(w))
        added = _hashed(dict.fromkeys(list(more)[:_MOST_WORDS], 1.0))
        row += added * min(1, _DETAILS_LENGTH / max(float(np.linalg.norm(added)), 1))
    rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
    return rows


def head_phrase(title: str) -> list[str]:
    """A title runs from its brand to the noun that says what it is, and then qualifies that.

    These are its words up to that noun, in lower case and without accents or numbers.
    """
    start = _AFTER_HEAD.split(_folded(title), maxsplit=1)[0]
    return [word for word in _words(start) if _is_telling(word, 3)][:_MOST_WORDS]


def word_weights(title: str) -> dict[str, float]:
    """Its words in order, each weighing more the nearer it is to the noun."""
    weights, phrase = dict.fromkeys(_words(_folded(title))[:_MOST_WORDS], 1.0), head_phrase(title)
    for place, word in enumerate(phrase, 1):
        weights[word] = 1 + (_HEAD_WEIGHT - 1) * (place / len(phrase)) ** 2
    return weights


def _folded(text: str) -> str:
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return unicodedata.normalize("NFC", bare).casefold()


def _words(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text)))


def _is_code(word: str) -> bool:
    return any(map(str.isdigit, word))


def _is_telling(word: str, least: int = _LEAST_DETAIL_LETTERS) -> bool:
    return bool(_UNSPACED.match(word)) or (len(word) >= least and not _is_code(word))


def _grams(word: str) -> Iterable[str]:
    """A number or a model code stays whole: it is the same one, or it says nothing."""
    if _is_code(word):
        return [word]
    size, padded = 2 if _UNSPACED.match(word) else 3, f" {word} "
    return (padded[start : start + size] for start in range(len(padded) - size + 1))


def _hashed(weights: dict[str, float]) -> Floats:
    row = [0.0] * WIDTH
    for word, weight in weights.items():
        for gram in _grams(word):
            code = zlib.crc32(gram.encode())
            row[code % WIDTH] += weight if code >> 31 else -weight
    return np.array(row, np.float32)
