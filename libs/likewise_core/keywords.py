"""The exact words of a text, as sparse vectors for an inverted index."""

import re
import unicodedata
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

_UNSPACED = "\u0e00-\u0e7f\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Thai, kana, Han and Hangul, where a space does not end every word."""
_PIECE = rf"[^\W_{_UNSPACED}]+"
_WORD = re.compile(rf"([{_UNSPACED}]+)|({_PIECE}(?:[-_./]{_PIECE})*)")
_PIECES = re.compile(_PIECE)
_RUNS = re.compile(r"\d+|\D+")
_ACCENTS = re.compile("[\u0300-\u036f]")
_ENDING = re.compile("(?<=[a-z]{3})[es]{1,4}$")

_IN_DESCRIPTION = 0.4
_CODE = 2.0
_TITLE_WORDS = 10


@dataclass(frozen=True)
class Keywords:
    """A weight for the hash of each keyword."""

    indices: list[int]
    values: list[float]

    @classmethod
    def of(cls, weights: Mapping[str, float]) -> "Keywords":
        hashed = {zlib.crc32(keyword.encode()): weight for keyword, weight in weights.items()}
        return cls(list(hashed), list(hashed.values()))


def words_of(text: str) -> Iterator[list[str]]:
    """Each word's keywords: itself, and for a model number the parts that people also type.

    `LCS-4032` gives lcs4032, lcs and 4032. Case, accents and plural endings do not count.
    """
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    for unspaced, word in _WORD.findall(unicodedata.normalize("NFC", plain)):
        if unspaced:
            for start in range(max(1, len(unspaced) - 1)):
                yield [*dict.fromkeys([pair := unspaced[start : start + 2], *pair])]
        elif word.isalpha():
            yield [_stem(word)]
        elif (whole := "".join(pieces := _PIECES.findall(word))).isalpha():
            yield from ([_stem(piece)] for piece in pieces)
        else:
            parts = [*pieces, *(run for piece in pieces for run in _RUNS.findall(piece))]
            yield [*dict.fromkeys([whole, *(_stem(p) if p.isalpha() else p for p in parts)])]


def _stem(word: str) -> str:
    return _ENDING.sub("", word)


def is_code(keyword: str) -> bool:
    """Whether it looks like a model number, and not like a size such as 12 or 500ml."""
    return (
        len(keyword) > 3 and not keyword.isalpha() and not re.fullmatch(r"\d{1,4}\D{0,4}", keyword)
    )


def item_keywords(item_id: str, title: str, description: str) -> Keywords:
    """A word counts once however often it is repeated, and a little less in a long title."""
    named = list(words_of(title))
    weights = {keyword: _IN_DESCRIPTION for word in words_of(description) for keyword in word}
    in_title = 0.8 + 0.2 * _TITLE_WORDS / (_TITLE_WORDS + len(named))
    weights |= {keyword: in_title for word in named for keyword in word}
    weights |= {word[0]: 1.0 for word in words_of(item_id) if is_code(word[0])}
    return Keywords.of(weights)


def query_keywords(text: str) -> Keywords:
    """The weights sum to 1. Half of a word's goes to its parts, and a model number has more."""
    weights: dict[str, float] = {}
    for whole, *parts in words_of(text):
        share = (_CODE if is_code(whole) else 1.0) / (2 if parts else 1)
        for keyword, weight in [(whole, share), *((part, share / len(parts)) for part in parts)]:
            weights[keyword] = max(weight, weights.get(keyword, 0))
    total = sum(weights.values())
    return Keywords.of({keyword: weight / total for keyword, weight in weights.items()})
