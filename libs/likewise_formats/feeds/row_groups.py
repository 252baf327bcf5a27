"""Gathers each product's rows, wherever in the feed they stand, on disk instead of in memory."""

import json
import re
import sqlite3
from collections.abc import Iterator
from itertools import groupby, islice

from likewise_formats import limits
from likewise_formats.descriptions import plain_text
from likewise_formats.errors import FormatError, quoted
from likewise_formats.feeds.layout import UNNAMED, Layout, Part
from likewise_formats.feeds.merges import merge
from likewise_formats.feeds.offers import Offers
from likewise_formats.products import Product, checked

_SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE parts (id TEXT, line INTEGER, part TEXT);
CREATE TABLE adoptions (child TEXT, parent TEXT, PRIMARY KEY (child, parent)) WITHOUT ROWID;
CREATE TABLE offered (key TEXT, is_variant INTEGER, ids TEXT);
CREATE TABLE names (product TEXT PRIMARY KEY, ids TEXT, id TEXT, refused TEXT) WITHOUT ROWID;
"""
# A row without an id is a product of its own, so that each is reported with its line.
_GROUP = """
CREATE TABLE members AS
    SELECT coalesce(parent, nullif(id, ''), parts.rowid) AS product, parts.rowid AS place
    FROM parts LEFT JOIN adoptions ON child = id ORDER BY 1, 2;
CREATE TABLE products AS
    SELECT product, min(rowid) AS first, max(rowid) AS last
    FROM members GROUP BY product ORDER BY min(place);
INSERT OR IGNORE INTO names
    SELECT key, ids, json_extract(ids, '$[0]'), '' FROM offered
    WHERE key IN (SELECT product FROM products)
    ORDER BY is_variant, rowid;
"""
_SHARED = """
SELECT id FROM (
    SELECT coalesce(id, product) AS id FROM products LEFT JOIN names USING (product)
    WHERE typeof(product) = 'text'
) GROUP BY id HAVING count(*) > 1
"""
# All who share an id give it up, so that the order of their rows does not decide.
_NEXT_ID = f"""
UPDATE names
SET refused = id, id = json_extract(ids, '$[1]'), ids = json_remove(ids, '$[0]')
WHERE id IN ({_SHARED}) AND json_array_length(ids) > 1
"""
_IN_ORDER = """
SELECT products.product, line, part FROM products
CROSS JOIN members ON members.rowid BETWEEN first AND last
CROSS JOIN parts ON parts.rowid = place
ORDER BY products.rowid, members.rowid
"""
_TOTAL = re.compile(
    r"(?i)(?:grand |sub-? ?)?(?:totals?|totale|totaal|totalt|sum|summe|summa|suma|gesamt\w*|razem"
    r"|итого|всего|合計|合计|总计)(?: (?:général|general|products|items))?[\s:.,()\d]*"
    r"(?:products|items|rows)?\)?"
)


class GroupedProducts:
    """Reads the whole feed once, so a malformed line stops it before any product comes out."""

    def __init__(self, layout: Layout) -> None:
        self._offers = Offers(layout.attribute_types, layout.options.decimal_mark)
        self._layout = layout
        self._has_names = False
        self._shared: set[str] = set()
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
            key = key if isinstance(key, str) else ""
            product = merge(key, rows[0][1], parts, self._offers, self._layout.store_fields)
            if self._layout.lists_parents and all(part.is_variant for part in parts):
                product.warnings.append(
                    f"the file has only variations of {quoted(key)}; check their Parent"
                )
            yield checked(self._named(product) if self._has_names else product)

    def ids(self) -> Iterator[str]:
        """Without reading the products."""
        query = "SELECT coalesce(id, product) FROM products LEFT JOIN names USING (product)"
        return (row[0] for row in self._db.execute(query) if isinstance(row[0], str))

    def close(self) -> None:
        self._db.close()

    def _named(self, product: Product) -> Product:
        query = "SELECT id, refused FROM names WHERE product = ?"
        product.id, refused = self._db.execute(query, (product.id,)).fetchone() or (product.id, "")
        if product.id in self._shared or product.id.startswith(UNNAMED):
            product.problem = product.problem or "another product has the same id; give each a SKU"
        elif refused:
            product.clash = (
                f"it shares {quoted(refused)} with another product, so that is not its id"
            )
        return product

    def _fill(self, layout: Layout) -> None:
        self._db.executescript(_SCHEMA)
        encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
        for line, cells in layout.table.rows():
            part = layout.read(cells)
            parent = str(part.product_id)
            has_words = layout.options.without_photos and part.title and part.description
            if not (parent or part.images or part.vector or has_words) or _is_total(part):
                continue  # A total or a note, not a product.
            if part.ids and parent:
                offer = parent, part.is_variant, encode(part.ids)
                self._db.execute("INSERT INTO offered VALUES (?, ?, ?)", offer)
                self._has_names = True
            self._offers.observe(part.attributes or {})
            self._db.execute("INSERT INTO parts VALUES (?, ?, ?)", (parent, line, encode(part)))
            if part.adopts and parent:
                pairs = ((child, parent) for child in part.adopts)
                self._db.executemany("INSERT OR IGNORE INTO adoptions VALUES (?, ?)", pairs)
        self._db.executescript(_GROUP)
        if self._has_names:
            while self._db.execute(_NEXT_ID).rowcount:
                pass
            self._shared = {row[0] for row in self._db.execute(_SHARED)}


def _is_total(part: Part) -> bool:
    """A label that is merged over several columns stands in each of them."""
    label = part.ids[0] if part.ids else part.product_id
    if part.vector or any(image != label and not image.isdigit() for image in part.images):
        return False
    if part.description not in ("", label):
        return False
    is_subtotal = label.endswith(" Total") and not part.title
    is_figure = part.title in ("", label) or part.title[0].isdigit()
    return is_subtotal or (is_figure and _TOTAL.fullmatch(label) is not None)
