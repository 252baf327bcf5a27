"""What the two sides of a store export agree on.

The catalog starts the operation and serves its files. Tagging performs it, being the one service
that may ask for listings, places in the tree, look-alikes and automatic tags alike.
"""

EXPORT = "export-store"
PERFORMER = "tagging"


def file_name(file: str, part: int) -> str:
    """Of an export's "update", "undo" or "preview". The preview has one part."""
    return file if part <= 1 else f"{file}-{part}"


def exports_prefix(catalog: str) -> str:
    return f"catalogs/{catalog}/catalog/exports"


def export_key(catalog: str, export_id: str, file: str) -> str:
    return f"{exports_prefix(catalog)}/{export_id}/{file}"
