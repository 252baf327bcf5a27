"""A description as plain text, with a line to a paragraph."""

import html
import re
import unicodedata
from html.parser import HTMLParser

from likewise_formats import limits

_BLOCKS = (
    "address|article|aside|blockquote|br|caption|center|dd|details|div|dl|dt|figcaption|figure"
    "|footer|h[1-6]|header|hr|li|ol|p|pre|section|summary|table|tr|ul"
)
_UNSEEN = "iframe|noscript|script|style|svg|template|title|xml"
_INLINE = "a|b|big|body|code|em|font|html|i|img|link|mark|meta|small|span|strong|su[bp]|t[dh]|u"
_NAME = f"/?(?:{_BLOCKS}|{_UNSEEN}|{_INLINE})"
# Only real tags make a text HTML: "<Limited>" and "a <b and c> d" are words.
_TAG = re.compile(rf"<(?:{_NAME}(?:\s*/?>|\s+[\w:-]+\s*=)|!--)", re.IGNORECASE)
_ESCAPED_TAG = re.compile(rf"&lt;{_NAME}(?:\s*/?&gt;|\s+[\w:-]+\s*=)", re.IGNORECASE)
_ENTITY = re.compile(r"&#?\w{1,32};")
# Embedded photos would use up the limit, and the parser raises on Word's `<![...]>`.
_BALLAST = re.compile(r";base64,[\w+/=]+|<!\[CDATA\[|\]\]>|<!\[[^<>]*>?")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f\xad\u200b\ufeff]")
_BLOCK_NAME, _UNSEEN_NAME = re.compile(_BLOCKS), re.compile(_UNSEEN)


def is_html(text: str) -> bool:
    return _TAG.search(text) is not None


def plain_text(cell: str) -> str:
    if not cell:
        return ""
    if not is_html(cell) and _ESCAPED_TAG.search(cell):  # Feed plug-ins often escape it twice.
        cell = _unescaped(cell)
    if is_html(cell):
        parser = _Text()
        # Not closed: that would keep a tag that an export cut in two, and can take quadratic time.
        parser.feed(_BALLAST.sub("", cell)[: limits.MARKUP_CHARACTERS] + "<br>")
        text = "".join(parser.pieces)
    else:
        text = _unescaped(cell[: limits.MARKUP_CHARACTERS])
    text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    lines = (" ".join(line.split()) for line in text.splitlines())
    return shortened("\n".join(filter(None, lines)))


def shortened(description: str) -> str:
    return description[: limits.DESCRIPTION_CHARACTERS].replace("\0", "").strip()


def _unescaped(text: str) -> str:
    """Only entities with their semicolon: in plain text, "salt&notes" holds no `&not`."""
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._inside_unseen = ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if not self._inside_unseen and _UNSEEN_NAME.fullmatch(tag):
            self._inside_unseen = tag
        self._separate(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag == self._inside_unseen:
            self._inside_unseen = ""
        self._separate(tag)

    def handle_data(self, data: str) -> None:
        if not self._inside_unseen:
            self.pieces.append(data.replace("\n", " ").replace("\r", " "))

    def _separate(self, tag: str) -> None:
        if _BLOCK_NAME.fullmatch(tag):
            self.pieces.append("\n")
        elif tag in ("td", "th", "img"):
            self.pieces.append(" ")
