"""A folder or zip of photos: a file is a product, its path the id and its folders the category."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
# Camera raw files start like a TIFF, so their name has to tell.
UNREAD_IMAGE = re.compile(
    r".+\.(psd|psb|svgz?|ai|eps|xcf|jxl|jp2|cr[23]|nef|arw|dng|pef|srw|raf|orf|rw2)", re.IGNORECASE
)
_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "thumbs.db", "system volume information"}


@dataclass(frozen=True)
class Naming:
    """How the paths of a zip's photos become ids and categories."""

    enclosing: str = ""
    """The folder, with its `/`, that every path starts with and that no id does."""
    prefix: str = ""
    """What every id starts with instead."""
    is_category: bool = False
    """Whether the enclosing folder is a category all the same."""
    as_written: bool = False
    """Whether ids are spelled as `Archive.as_written` has them."""


def enclosing_folder(paths: Sequence[str]) -> str:
    """With its `/`, or empty if the paths have none in common."""
    folder = "".join(paths[0].partition("/")[:2]) if paths and "/" in paths[0] else ""
    return folder if folder not in ("/", "../") and all(p.startswith(folder) for p in paths) else ""


def usual_naming(paths: Sequence[str], zip_name: str) -> Naming:
    """A folder that was zipped is no category, but one that sits alone in a zip may be."""
    folder = enclosing_folder(paths)
    stem, name = (re.sub(r"[\W\d_]", "", _composed(n).casefold()) for n in (zip_name, folder))
    is_the_zip = stem.startswith(name) or name in ("photos", "images", "pictures", "products")
    return Naming(folder if is_the_zip or any(path.count("/") > 1 for path in paths) else "")


def is_hidden(path: str) -> bool:
    names = path.lower().split("/")
    return any((n.startswith(".") and n != "..") or n in _SYSTEM_NAMES for n in names)


def starts_like_image(start: bytes) -> bool:
    return _IMAGE_START.match(start) is not None


def folder_photos(root: Path, skipped: list[str] | None = None) -> Iterator[str]:
    """Relative paths, sorted within each folder. `skipped` gains images that cannot be read."""
    return _walk(root, "", frozenset(), [] if skipped is None else skipped)


def archive_photos(archive: Archive) -> list[str]:
    return [
        name
        for name in sorted(archive.members, key=lambda name: name.split("/"))
        if not is_hidden(name) and _is_photo(name, partial(archive.open, name))
    ]


def photo_product(path: str, naming: Naming, written: str = "") -> Product:
    printable = os.fsencode(path).decode(errors="replace")
    if printable != path:
        return Product(printable, problem="its name is not UTF-8; rename it")
    if escapes(path):
        return Product(path, problem="its path leads outside the archive")
    *folders, name = _composed(path).split("/")
    item_id = written or path
    if naming.enclosing:
        item_id = naming.prefix + item_id.partition("/")[2]
        folders = folders if naming.is_category else folders[1:]
    else:
        item_id = naming.prefix + item_id
    title = name.rpartition(".")[0] if _IMAGE_NAME.fullmatch(name) else name
    return checked(Product(item_id, title, [path], categories=[folders] if folders else []))


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _walk(folder: Path, prefix: str, above: frozenset[Path], skipped: list[str]) -> Iterator[str]:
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
            yield from _walk(folder / name, f"{prefix}{name}/", above | {real}, skipped)
        elif UNREAD_IMAGE.fullmatch(name):
            skipped.append(prefix + name)
        elif _IMAGE_NAME.fullmatch(name) or (
            (folder / name).is_file() and _is_photo(name, file_opener(folder / name))
        ):
            yield prefix + name


def _is_photo(name: str, opener: Opener) -> bool:
    """By its name, so that a damaged photo is reported; else by its first bytes."""
    if _IMAGE_NAME.fullmatch(name):
        return True
    try:
        return not UNREAD_IMAGE.fullmatch(name) and starts_like_image(start_of(opener, 16))
    except (OSError, FormatError, *DAMAGE):
        return False
