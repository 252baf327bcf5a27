"""Puts rows together as a store's description says."""

import re
import unicodedata

from likewise_formats.feeds.layout import UNNAMED, Layout, Part
from likewise_formats.feeds.lists import split_tags
from likewise_formats.feeds.offers import SALE_PRICE, Cells
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.feeds.store import Store
from likewise_formats.products import is_url
from likewise_formats.tables import Table, column_key

_YES = {"1", "y", "yes", "true", "wahr", "vrai", "verdadero", "vero", "waar"}
_UNPLACED = 1e9
_NOTE = re.compile(r"#(?:INFO| )|contribution_sku#")


class Described(Layout):
    def __init__(self, store: Store, table: Table, options: SourceOptions) -> None:
        super().__init__(store, table, options)
        first = self.header.first
        self._ids = [at for names in store.ids if (at := self._id_column(*names)) >= 0]
        self._require_id(store.ids[0][0])
        self._key = self.header.only(*store.key)
        self._variant_id = first(*store.variant_id)
        self._parent = self._use("variants", first(*store.parent))
        self._kind = self._use("variants", first(*store.kind))
        self._adopts = self._use("variants", first(*store.adopts))
        self._own_title = first(*store.title)
        self._position, self._main = first(*store.image_position), first(*store.main_image)
        self._on_sale, self._tracking = first(*store.on_sale), first(*store.stock_tracking)
        spelled = (s for name in store.key for s in (name, *store.translations.get(name, ())))
        self._key_headers = set(map(column_key, spelled))
        self._above = Part("", "", [], [], {}, [])
        self._rows = 0

    def _placed(self, part: Part, cells: list[str]) -> Part:
        self._rows += 1
        key, kind, store = cells[self._key], cells[self._kind].lower(), self.store
        # Templates repeat their header in other words, and explain their columns.
        if _NOTE.match(key or cells[0]) or (
            self._rows < 4 and column_key(key) in self._key_headers
        ):
            return Part("", "", [], [], {}, [])
        part = part._replace(
            adopts=split_tags(cells[self._adopts]), image_ranks=self._ranks(part, cells)
        )
        variant = cells[self._variant_id]
        if (parent := cells[self._parent]) and parent != key:
            return part._replace(product_id=parent, variant_id=variant, is_variant=True)
        above = self._above.product_id
        if kind in store.part_kinds:
            return Part(key or above, "", part.images, [], {}, [], image_ranks=part.image_ranks)
        if kind in store.variant_kinds:
            return part._replace(
                product_id=key or above,
                title="",
                attributes=self._inherited(key) | (part.attributes or {}),
                variant_id=variant,
                is_variant=True,
            )
        if store.continues and not key and (not cells[self._own_title] or self._is_view(cells)):
            return part._replace(product_id=above, title="", variant_id=variant)
        ids = [_steady(cells[at]) if at == self._own_title else cells[at] for at in self._ids]
        ids = list(filter(None, ids))
        if not key and not (ids and (part.title or part.images)):
            return part._replace(product_id=next(iter(ids), ""))
        self._above = part._replace(
            product_id=key or f"{UNNAMED}{self._rows}",
            ids=None if ids == [key] else ids,
            variant_id=variant if store.continues else "",
        )
        return self._above

    def _is_view(self, cells: list[str]) -> bool:
        """A titled row without any id translates the product above."""
        return not any(cells[at] for at in self._ids)

    def _inherited(self, key: str) -> Cells:
        """A variant without a price of its own costs what its product does."""
        above = self._above.attributes or {}
        if key and key != self._above.product_id:
            return {}
        return {name: cell for name, cell in above.items() if name != "in_stock"}

    def _ranks(self, part: Part, cells: list[str]) -> list[float] | None:
        if self._position < 0 and self._main < 0:
            return None
        digits = re.match(r"[0-9]{1,8}", cells[self._position])
        rank = -1 if cells[self._main].lower() in _YES else int(digits[0]) if digits else _UNPLACED
        return [rank] * len(part.images)

    def _attributes(self, cells: list[str]) -> Cells:
        found = super()._attributes(cells)
        if self._on_sale >= 0 and cells[self._on_sale].lower() not in _YES:
            found.pop(SALE_PRICE, None)
        if "in_stock" not in self._kept and (
            cells[self._tracking].lower() == "none"
            or found.get("in_stock", "").lower() == "unlimited"
        ):
            found["in_stock"] = "yes"
        if "url" not in self._kept and not is_url(found.get("url", "")):
            found.pop("url", None)
        return found


def _steady(title: str) -> str:
    """As an id, it must not depend on how its accents and spaces were saved."""
    return " ".join(unicodedata.normalize("NFC", title).split())
