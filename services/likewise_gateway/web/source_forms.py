"""The form fields that say how a source is read."""

import re
from typing import Any

from likewise.v1.catalog_pb2 import SourceOptions
from likewise_formats.feeds import FORMAT_LABELS
from likewise_gateway.web.visit import Visit

LABELS = {
    "id_column": "Id column",
    "title_column": "Title column",
    "description_column": "Description column",
    "image_columns": "Image column",
    "tags_column": "Tags column",
    "category_column": "Category column",
    "vector_column": "Vector column",
    "tag_columns": "Make tags from it",
    "attribute_columns": "Keep as an attribute",
    "decimal_mark": "Decimal mark",
    "without_photos": "Import products without a photo",
    "image_root": "Image folder or address",
    "format": "Format",
    "encoding": "Encoding",
    "delimiter": "Delimiter",
    "sheet": "Sheet",
    "feed": "Feed in the zip",
}
_LISTS = ("image_columns", "tag_columns", "attribute_columns")


def options_in(visit: Visit) -> dict[str, Any]:
    """By the field names of SourceOptions, which are also those of the form."""
    options: dict[str, Any] = {name: visit.text(name) for name in LABELS}
    for name in _LISTS:
        options[name] = list(dict.fromkeys(filter(None, visit.texts(name))))
    return options | {"without_photos": bool(options["without_photos"])}


def form_values(options: SourceOptions) -> dict[str, Any]:
    """What a template needs to show these options."""
    shown = {name: getattr(options, name) for name in LABELS}
    return {
        "options": shown | {name: list(shown[name]) for name in _LISTS},
        "labels": LABELS,
        "formats": FORMAT_LABELS,
        "in_form_terms": in_form_terms,
    }


def in_form_terms(message: str) -> str:
    """The readers' messages name the command line's options."""

    def label(flag: re.Match[str]) -> str:
        name = flag[1].replace("-", "_")
        known = LABELS.get(name) or LABELS.get(f"{name}s")
        return f"“{known}”" if known else flag[0]

    message = re.sub(r"^pruning (would delete .*) items,", r"it \1 products,", message)
    message = message.replace("--format folder", "the format “Photos”")
    return re.sub(r"--([a-z]+(?:-[a-z]+)*)", label, message)
