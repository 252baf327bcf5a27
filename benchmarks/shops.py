"""The two shops with titles, ingested into a home that is kept between runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.data import CACHE, catalog_rows
from likewise import Client, NewItem
from likewise_cli.system import System
from likewise_runtime.settings import Settings

_LEVELS = {
    "marketplace": ("department", "kind"),
    "fashion-products": ("department", "family", "type"),
}
SHOPS = tuple(_LEVELS)
_MOST_ROWS = 3000

Row = Mapping[str, str]


def shop_rows(name: str, data: Path) -> list[dict[str, str]]:
    return catalog_rows(name, data)[:_MOST_ROWS]


def true_path(name: str, row: Row) -> tuple[str, ...]:
    return tuple(row[level] for level in _LEVELS[name])


@contextmanager
def shop(name: str, data: Path, photos: bool = True) -> Iterator[Client]:
    """Its products with their words and brands, and no categories or tags."""
    catalog = name if photos else f"{name}-words"
    settings = Settings(home=CACHE.parent / "shops")
    with System(settings) as system, Client(system.address, catalog=catalog) as client:
        if catalog not in [known.name for known in client.catalogs.list()]:
            client.catalogs.create(catalog)
        ingest(client, shop_rows(name, data), data / name if photos else None)
        yield client


def ingest(client: Client, rows: Sequence[Row], folder: Path | None) -> None:
    items = (
        NewItem(
            row["id"],
            [(folder / row["image"]).read_bytes()] if folder else [],
            title=row["title"],
            description=row.get("description", ""),
            attributes={"brand": row["brand"]} if row.get("brand") else {},
        )
        for row in rows
    )
    client.items.ingest(items, without_photos=folder is None)
    client.operations.settle()
