"""Update files for stores: tags, categories and related products, and no other field."""

from likewise_formats.exports.files import ExportSummary, write_export
from likewise_formats.exports.google import Google
from likewise_formats.exports.magento import Magento
from likewise_formats.exports.shopify import Shopify
from likewise_formats.exports.store import Store, Update
from likewise_formats.exports.woocommerce import WooCommerce

__all__ = ["STORES", "ExportSummary", "Store", "Update", "write_export"]

STORES: dict[str, type[Store]] = {
    store.name: store for store in (Shopify, WooCommerce, Magento, Google)
}
