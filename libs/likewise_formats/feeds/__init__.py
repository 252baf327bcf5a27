"""Each store's conventions: a layout turns a table's rows into parts of products."""

from itertools import islice

from likewise_formats.errors import FormatError, quoted
from likewise_formats.feeds import generic, google, magento, shopify, woocommerce
from likewise_formats.feeds.layout import Layout
from likewise_formats.feeds.options import SourceOptions
from likewise_formats.tables import Table, column_key

LAYOUTS: dict[str, type[Layout]] = {
    "shopify": shopify.Shopify,
    "magento": magento.Magento,
    "google": google.Google,
    "woocommerce": woocommerce.WooCommerce,
    "generic": generic.Generic,
}


def expected_columns(options: SourceOptions) -> set[str]:
    """The names by which a header row is told from the title rows above it."""
    usual = (name for layout in LAYOUTS.values() for name in layout.usual_columns)
    named = *options.named_columns(), *options.added_columns()
    return {column_key(name) for name in (*usual, *named)}


def choose_layout(table: Table, options: SourceOptions) -> Layout:
    if options.format:
        if options.format not in LAYOUTS:
            raise FormatError(f"--format is one of {', '.join(LAYOUTS)}: {quoted(options.format)}")
        return LAYOUTS[options.format](table, options)
    if options.named_columns():
        return generic.Generic(table, options)
    sample = [cells for _, cells in islice(table.rows(), 20)]
    chosen = next(kind for kind in LAYOUTS.values() if kind.recognises(table, sample))
    if chosen is generic.Generic and not options.needs_images and not generic.image_columns(table):
        marked = (
            kind
            for kind in LAYOUTS.values()
            if sum(column_key(name) in table.keys for name in kind.hallmarks) > 1
        )
        chosen = next(marked, chosen)
    return chosen(table, options)
