"""Lists within a cell, as people write them."""

import re

from likewise_formats.products import is_url
from likewise_formats.tables import LinkCell, ListCell

# But not the one that ends &amp; or &#39;.
SEMICOLON = (
    r"(?<!&[gl]t)(?<!&(?:amp|reg|deg))(?<!&(?:quot|apos|nbsp|copy|.uml))"
    r"(?<!&#\d\d)(?<!&#\w{3})(?<!&#\w{4})(?<!&trade)(?<!&.(?:acute|grave));"
)
_TAG_SEPARATOR = re.compile(rf"[|\n,]|(?=;){SEMICOLON}")
_PATH_SEPARATOR = re.compile(rf"[|\n]|(?=;){SEMICOLON}")
# But not the comma in 1,5 l.
_VALUE_SEPARATOR = re.compile(rf"[|\n]|(?<!\d),|,(?!\d)|(?=;){SEMICOLON}")
_MAY_HOLD_SEVERAL = re.compile(r"[|,;\s]")
# A comma may be part of a URL or a file name, so it separates only where one ends or starts.
_BEFORE_URL = r"(?i)[|\n]|(?<![,;\s])[,;\s]++(?=https?://)"
_AFTER_FILE = r"(?:(?<=\.(?:jpg|png|gif|tif|bmp))|(?<=\.(?:jpeg|webp|tiff|avif|heic|heif)))\s*[,;]"
_FILE_SEPARATOR = re.compile(f"{_BEFORE_URL}|{_AFTER_FILE}")
_URL_SEPARATOR = re.compile(rf"{_BEFORE_URL}|{_AFTER_FILE}\s")  # a.jpg;width=300 is one URL.
_NO_PHOTO = re.compile(
    r"(?i)'?[-\u2013\u2014_.?/x0]{1,3}|[(\[<]?(n[/.]?a\.?|null|none|nil|nan|blank|empty)[)\]>]?"
    r"|no|false|undefined|missing|tb[acd]|\\N|not available|coming soon|k\. ?a\.|kein(e| bild)|нет"
    r"|no[ _](image|photo|picture|selection)( available)?|#(n/a|value!|ref!|name\?|nv|wert!)"
)


def split(cell: str, separator: re.Pattern[str]) -> list[str]:
    if not cell:
        return []
    pieces = cell.values if isinstance(cell, ListCell) else separator.split(cell)
    return [p for piece in pieces if (p := piece if type(piece) is ListCell else piece.strip())]


def split_tags(cell: str) -> list[str]:
    return [str(tag) for tag in split(cell, _TAG_SEPARATOR)]


def split_values(cell: str) -> list[str]:
    return split(cell, _VALUE_SEPARATOR)


def split_paths(cell: str) -> list[list[str]]:
    return [levels(path, ">" if ">" in path else "/") for path in split(cell, _PATH_SEPARATOR)]


def split_images(cell: str, separator: re.Pattern[str] | None = None) -> list[str]:
    if not cell:
        return []
    # A spreadsheet links a cell of several addresses to one of them, or to all as one.
    if type(cell) is LinkCell and cell.count("://") < 2:
        pieces = [cell.target]
    elif type(cell) is not ListCell and not _MAY_HOLD_SEVERAL.search(cell):
        pieces = [cell]
    else:
        pieces = split(cell, separator or (_URL_SEPARATOR if is_url(cell) else _FILE_SEPARATOR))
    return [
        str(piece) if is_url(piece) else piece.replace("\\", "/")
        for piece in pieces
        if len(piece) > 24 or not _NO_PHOTO.fullmatch(piece)
    ]


def levels(path: str, separator: str = ">") -> list[str]:
    pieces = path.values if isinstance(path, ListCell) else path.split(separator)
    return [level for piece in pieces if (level := piece.strip())]
