"""Gathers each product's rows, wherever in the feed they stand, on disk instead of in memory."""

import json
import sqlite3
from collections.abc import Iterator
from itertools import groupby, islice

from likewise_formats import limits
from likewise_formats.descriptions import plain_text
from likewise_formats.errors import FormatError
from likewise_formats.feeds.layout import Layout, Part
from likewise_formats.feeds.merges import merge
from likewise_formats.feeds.offers import Offers
from likewise_formats.products import Product

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE parts (id TEXT, line INTEGER, part TEXT);
CREATE TABLE adoptions (child TEXT, parent TEXT, PRIMARY KEY (child, parent)) WITHOUT ROWID;
"""
# A row without an id is a product of its own, so that each is reported with its line.
_GROUP = """
CREATE TABLE members AS
    SELECT coalesce(parent, nullif(id, ''), parts.rowid) AS product, parts.rowid AS place
    FROM parts LEFT JOIN adoptions ON child = id ORDER BY 1, 2;
CREATE TABLE products AS
    SELECT product, min(rowid) AS first, max(rowid) AS last
    FROM members GROUP BY product ORDER BY min(place);
"""
_IN_ORDER = """
SELECT products.product, line, part FROM products
CROSS JOIN members ON members.rowid BETWEEN first AND last
CROSS JOIN parts ON parts.rowid = place
ORDER BY products.rowid, members.rowid
"""


class GroupedProducts:
    """Reads the whole feed once, so a malformed line stops it before any product comes out."""

    def __init__(self, layout: Layout) -> None:
        self._offers = Offers(layout.attribute_types, layout.options.decimal_mark)
        # An empty name is a temporary file that SQLite removes, even if we are killed.
        self._db = sqlite3.connect("", check_same_thread=False)
        try:
            self._fill(layout)
        except sqlite3.OperationalError as error:
            self.close()
            raise FormatError(f"there is no room to sort it ({error}); set TMPDIR") from None
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM products").fetchone()[0])

    def __iter__(self) -> Iterator[Product]:
        """In the order of their first rows."""
        for product in self.unconverted():
            product.description = plain_text(product.description)
            yield product

    def unconverted(self) -> Iterator[Product]:
        """With their descriptions as written, which is several times quicker."""
        for key, group in groupby(self._db.execute(_IN_ORDER), key=lambda row: row[0]):
            rows = list(islice(group, limits.ROWS_PER_PRODUCT + 1))
            parts = [Part(*json.loads(part)) for _, _, part in rows]
            yield merge(key if isinstance(key, str) else "", rows[0][1], parts, self._offers)

    def close(self) -> None:
        self._db.close()

    def _fill(self, layout: Layout) -> None:
        self._db.executescript(_SCHEMA)
        encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
        for line, cells in layout.table.rows():
            part = layout.read(cells)
            parent = str(part.product_id)
            has_words = layout.options.without_photos and part.title and part.description
            if not (parent or part.images or part.vector or has_words):
                continue  # A total or a note, not a product.
            self._offers.observe(part.attributes or {})
            self._db.execute("INSERT INTO parts VALUES (?, ?, ?)", (parent, line, encode(part)))
            if part.adopts and parent:
                pairs = ((child, parent) for child in part.adopts)
                self._db.executemany("INSERT OR IGNORE INTO adoptions VALUES (?, ?)", pairs)
        self._db.executescript(_GROUP)
