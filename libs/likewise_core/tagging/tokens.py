"""Text as folded tokens that keep their places, and the forms in which a value may be written."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

STOP = "."
"""Stands for whatever ends a sentence or sets a phrase apart."""

KATAKANA = "ァ-ヺー"
HAN = "\u3400-\u9fff"
# Thai, Lao, Khmer, kana, Han and Hangul set no space after a word: each character is a token.
_UNSPACED = f"\u0e00-\u0eff\u1780-\u17ff\u3041-\u3096{KATAKANA}{HAN}\uac00-\ud7af\uff66-\uff9d"
_MARKS = "\u0300-\u036f\u0900-\u0963"
_TOKEN = re.compile(
    f"[{_UNSPACED}][\u3099\u309a\uff9e\uff9f]?|(?:[^\\W_{_UNSPACED}]+|[{_MARKS}])+"
    r"|[.!?;|\n()\[\],:/&+\u3001\u3002\u3010\u3011\uff01\uff08\uff09\uff0c\uff1a\uff1f]"
    r"|(?<= )[-\u2013\u2014](?= )"
)
_SIGNS = {",": ",", "\u3001": ",", ":": ":", "/": "/", "&": "and", "+": "+"}
_SPELLINGS = {"gray": "grey", "colour": "color", "fibre": "fiber", "aluminium": "aluminum"}

# Their endings would make other words of English values: `care` of `car`, `printer` of `print`.
_ADJECTIVES = {
    "e er es en em": "rot blau grun gelb schwarz weiss grau braun violett bunt turkis golden "
    "silbern gestreift kariert gepunktet geblumt",
    "e es": "noir bleu vert gris brun dore argente raye zwart blauw groen bruin",
    "he hes": "blanc",
    "te tes": "violet wit",
    "en": "wood gold silk",
    "en len": "wool",
    "ed": "multicolor",
}
_ENDINGS = {word: ends.split() for ends, words in _ADJECTIVES.items() for word in words.split()}
_ROMANCE = frozenset(
    "rojo negro blanco amarillo morado dorado plateado rosso nero bianco giallo grigio azzurro "  # noqa: SIM905
    "preto branco vermelho amarelo".split()
)


class Tokens(NamedTuple):
    words: list[str]
    spans: list[tuple[int, int]]


def tokenize(text: str) -> Tokens:
    """Hyphens and apostrophes only part tokens; signs that part phrases are tokens themselves."""
    found = list(_TOKEN.finditer(text))
    return Tokens([_folded(token[0]) for token in found], [token.span() for token in found])


@lru_cache(maxsize=1 << 16)
def _folded(token: str) -> str:
    word = unicodedata.normalize("NFKC", token).casefold()
    if len(word) == 1 and unicodedata.category(word)[0] not in "LMN":
        return _SIGNS.get(word, STOP)
    if not word.isascii():
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))
        word = unicodedata.normalize("NFC", bare) or word
    for variant, usual in _SPELLINGS.items():
        word = word.replace(variant, usual)
    return word


def joined(text: str) -> str:
    """Its tokens run together, so that `T-shirt`, `t shirt` and `Tshirt` are one."""
    return "".join(tokenize(text).words).strip(STOP)


def inflections(key: str) -> set[str]:
    """Other forms of a joined value: its plural or singular, and the endings of colours."""
    if len(key) < 3 or not (key[-1].isascii() and key[-1].isalpha()):
        return set()
    forms = {key + ending for ending in _ENDINGS.get(key, ())}
    if key in _ROMANCE:
        forms |= {key[:-1] + ending for ending in ("a", "as", "i", "e")}
    if key.endswith("ies"):
        forms |= {key[:-3] + "y", key[:-1]}
    elif re.search("(ss|[cs]h|x)es$", key):
        forms.add(key[:-2])
    elif re.search("([^s]s|aux)$", key):
        forms.add(key[:-1])
    elif re.search("[^aeiou]y$", key):
        forms.add(key[:-1] + "ies")
    elif key != "glass":
        forms.add(key + ("es" if re.search("(s|[cs]h|x)$", key) else "s"))
    return {form for form in forms if len(form) > 2}
