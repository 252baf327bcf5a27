"""The catalog service: catalogs, items, images, given tags and people's tag decisions."""
