"""What the two sides of a store export agree on.

The catalog starts the operation and serves its files. Tagging performs it, being the one service
that may ask for listings, places in the tree and automatic tags alike.
"""

EXPORT = "export-store"
PERFORMER = "tagging"
FILES = ("update", "undo", "preview")


def exports_prefix(catalog: str) -> str:
    return f"catalogs/{catalog}/catalog/exports"


def export_key(catalog: str, export_id: str, file: str) -> str:
    return f"{exports_prefix(catalog)}/{export_id}/{file}"
