"""A menu as people type it: a path on each line, or an indented outline."""

import re
from collections.abc import Iterable

from likewise_formats.errors import FormatError
from likewise_formats.streams import ZIP_MAGIC, Opener, start_of
from likewise_formats.text import open_text

_BULLET = re.compile(r"^[-*\u2022]\s+")
_LEVELS = re.compile("[>\u203a\t]")
_HEADERS = ("category", "categories", "path", "paths")
_MOST_LINES = 20_000


def read_paths(opener: Opener, encoding: str = "") -> list[list[str]]:
    if start_of(opener).startswith(ZIP_MAGIC):
        raise FormatError("it is a workbook or an archive; save the list as text, a path on a line")
    return parse_paths(open_text(opener, encoding).lines())


def parse_paths(lines: Iterable[str]) -> list[list[str]]:
    """Levels are parted by `>` or by tabs. A line that is indented further continues the last."""
    paths: list[list[str]] = []
    above: list[tuple[int, list[str]]] = []
    for number, line in enumerate(lines, 1):
        if number > _MOST_LINES:
            raise FormatError(f"it has more than {_MOST_LINES:,} lines, which is no menu")
        text = _BULLET.sub("", line.strip())
        if len(text) > 1 and text[0] == text[-1] == '"':
            text = text[1:-1].replace('""', '"')
        if not text or text.startswith("# ") or (not paths and text.casefold() in _HEADERS):
            continue
        levels = [" ".join(level.split()) for level in _LEVELS.split(text)]
        if not all(levels):
            raise FormatError(f"line {number} has a level without a name: {text[:80]!r}")
        spaced = line.expandtabs(4)
        indent = len(spaced) - len(spaced.lstrip())
        # A stray blank before a line is no indentation.
        while above and above[-1][0] + 1 >= indent:
            above.pop()
        paths.append([*(above[-1][1] if above else ()), *levels])
        above.append((indent, paths[-1]))
    if not paths:
        raise FormatError("it has no paths; give one on each line, as in 'Home > Mugs'")
    return paths
