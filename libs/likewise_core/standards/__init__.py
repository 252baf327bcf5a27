"""Mapping a menu's groups and products to a standard taxonomy, such as Google's or Shopify's."""
