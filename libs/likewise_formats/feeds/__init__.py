"""Each store's conventions: a layout turns a table's rows into parts of products."""

from functools import cache

from likewise_formats.errors import FormatError, quoted
from likewise_formats.feeds.described import Described
from likewise_formats.feeds.generic import GENERIC, Generic, image_columns
from likewise_formats.feeds.google import GOOGLE, META, Google
from likewise_formats.feeds.layout import Layout
from likewise_formats.feeds.magento import MAGENTO, Magento
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.feeds.shopify import SHOPIFY, Shopify
from likewise_formats.feeds.store import Store
from likewise_formats.feeds.stores import STORES
from likewise_formats.feeds.woocommerce import WOOCOMMERCE, WooCommerce
from likewise_formats.tables import Table, column_key

_IN_ORDER: list[tuple[Store, type[Layout]]] = [
    (SHOPIFY, Shopify),
    (MAGENTO, Magento),
    (META, Google),
    (GOOGLE, Google),
    (WOOCOMMERCE, WooCommerce),
    *((store, Described) for store in STORES),
    (GENERIC, Generic),
]
LAYOUTS = {store.name: (store, layout) for store, layout in _IN_ORDER}
FORMAT_LABELS = {name: store.label for name, (store, _) in LAYOUTS.items()} | {"folder": "Photos"}


def expected_columns(options: SourceOptions) -> set[str]:
    """The names by which a header row is told from the title rows above it."""
    named = *options.named_columns(), *options.added_columns()
    return _usual_columns() | set(map(column_key, named))


def choose_layout(table: Table, options: SourceOptions) -> Layout:
    if options.format and options.format not in LAYOUTS:
        raise FormatError(f"--format is one of {', '.join(LAYOUTS)}: {quoted(options.format)}")
    store, layout = LAYOUTS[options.format or _recognised(table, options)]
    return layout(store, table, options)


def _recognised(table: Table, options: SourceOptions) -> str:
    for store, layout in _IN_ORDER:
        if layout.recognises(store, table):
            return store.name
    if (options.image_columns or not options.needs_images) and not image_columns(table):
        for store, layout in _IN_ORDER:
            if layout.header_of(store, table).has_one_of(store.wordy_marks):
                return store.name
    return GENERIC.name


@cache
def _usual_columns() -> set[str]:
    return {column_key(name) for store, _ in _IN_ORDER for name in store.headers()}
