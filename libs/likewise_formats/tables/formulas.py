"""The formulas that put a link or a picture in a cell: HYPERLINK and IMAGE."""

import re
from collections.abc import Callable

from likewise_formats.tables.table import LinkCell

LINK = re.compile(r"(?i)(?:of:)?=?\s*(?:_xlfn\.|COM\.MICROSOFT\.)?(HYPERLINK|IMAGE)\(")
_TERM = re.compile(
    r'(?i)\s*(?:"(?P<text>(?:[^"]|"")*+)"'
    r"|(?:\[\.)?\$?(?P<column>[A-Z]{1,3})(?P<fixed>\$?)(?P<row>[0-9]{1,7})\]?"
    r"|(?P<join>(?:_xlfn\.|COM\.MICROSOFT\.)?CONCAT(?:ENATE)?\())\s*"
)
_LONGEST = 8192

Lookup = Callable[[int, int, bool], str | None]
"""The cell at a column (from 0) and a row (from 1, and fixed by `$` or not), if it is known."""


def column_number(letters: str) -> int:
    if len(letters) > 3:
        raise ValueError(f"column {letters[:10]}")
    return sum((ord(c) - 64) * 26**place for place, c in enumerate(reversed(letters))) - 1


def linked(formula: str, shown: str, lookup: Lookup = lambda *_: None) -> str:
    """The cell with its target. Of formulas, it can work out texts and cells that are joined."""
    if len(formula) > _LONGEST or not (call := LINK.match(formula)):
        return shown
    target, end = _joined(formula, call.end(), lookup)
    if not target:
        return shown
    if not shown and call[1].upper() == "HYPERLINK" and formula[end : end + 1] in (",", ";"):
        shown = _joined(formula, end + 1, lookup)[0]
    return LinkCell(shown.strip() or target.strip(), target.strip())


def _joined(formula: str, at: int, lookup: Lookup) -> tuple[str, int]:
    """One argument, and where it ends. It is empty if it cannot be worked out."""
    pieces, depth = [], 0
    while term := _TERM.match(formula, at):
        at = term.end()
        if term["join"]:
            depth += 1
            continue
        if term["column"]:
            place = column_number(term["column"].upper()), int(term["row"]), bool(term["fixed"])
            if not (cell := lookup(*place)):
                break
            pieces.append(cell)
        else:
            pieces.append(term["text"].replace('""', '"'))
        while depth and formula[at : at + 1] == ")":
            depth, at = depth - 1, at + 1
        sign = formula[at : at + 1]
        if sign in (",", ";", ")") and not depth:
            return "".join(pieces), at
        if sign not in ("&", ",", ";"):
            break
        at += 1
    return "", at
