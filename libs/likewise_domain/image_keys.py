"""Where the catalog service keeps images. Other services read previews straight from the blobs."""


def original_key(catalog: str, image_hash: str) -> str:
    return f"catalogs/{catalog}/catalog/originals/{image_hash[:2]}/{image_hash}"


def preview_key(catalog: str, image_hash: str) -> str:
    return f"catalogs/{catalog}/catalog/previews/{image_hash[:2]}/{image_hash}"
