"""A folder or zip of photos: a file is a product, its path the id and its folders the category."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from likewise_formats.archives import Archive, escapes
from likewise_formats.errors import FormatError
from likewise_formats.products import Product, checked
from likewise_formats.streams import DAMAGE, Opener, file_opener, start_of

_IMAGE_NAME = re.compile(
    r".+\.(jpe?g|jpe|jfif|mpo|a?png|webp|gif|tiff?|bmp|avif|hei[cf]|hif)", re.IGNORECASE | re.DOTALL
)
_IMAGE_START = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}"
    rb"|....ftyp(avi[fs]|hei[cxms]|mif1)",
    re.DOTALL,
)
# Camera raw files start like a TIFF, and usually lie beside their JPEG.
_RAW_NAME = re.compile(r".+\.(cr2|nef|arw|dng|pef|srw)", re.IGNORECASE)
_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "system volume information"}


def is_hidden(path: str) -> bool:
    names = path.lower().split("/")
    return any((n.startswith(".") and n != "..") or n in _SYSTEM_NAMES for n in names)


def starts_like_image(start: bytes) -> bool:
    return _IMAGE_START.match(start) is not None


def folder_photos(root: Path) -> Iterator[str]:
    """Relative paths, sorted within each folder."""
    return _walk(root, "", frozenset())


def archive_photos(archive: Archive) -> list[str]:
    return [
        name
        for name in sorted(archive.members, key=lambda name: name.split("/"))
        if not is_hidden(name) and _is_photo(name, partial(archive.open, name))
    ]


def photo_product(path: str) -> Product:
    *folders, name = path.split("/")
    printable = os.fsencode(path).decode(errors="replace")
    if printable != path:
        return Product(printable, problem="its name is not UTF-8; rename it")
    if escapes(path):
        return Product(path, problem="its path leads outside the archive")
    title = name.rpartition(".")[0] if _IMAGE_NAME.fullmatch(name) else name
    return checked(Product(path, title, [path], categories=[folders] if folders else []))


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[str]:
    if (real := folder.resolve()) in above:  # A link back to a parent.
        return
    try:
        with os.scandir(folder) as entries:
            found = sorted((e.name, e.is_dir()) for e in entries if not is_hidden(e.name))
    except OSError as error:
        # Skipping it would look like its products were dropped.
        raise FormatError(f"the folder {folder} cannot be read ({error.strerror})") from None
    for name, is_folder in found:
        if is_folder:
            yield from _walk(folder / name, f"{prefix}{name}/", above | {real})
        elif _IMAGE_NAME.fullmatch(name) or (
            (folder / name).is_file() and _is_photo(name, file_opener(folder / name))
        ):
            yield prefix + name


def _is_photo(name: str, opener: Opener) -> bool:
    """By its name, so that a damaged photo is reported; else by its first bytes."""
    if _IMAGE_NAME.fullmatch(name):
        return True
    try:
        return not _RAW_NAME.fullmatch(name) and starts_like_image(start_of(opener, 16))
    except (OSError, FormatError, *DAMAGE):
        return False
