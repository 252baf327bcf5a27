"""The stores whose exports need no code of their own. `Store` says what each field means."""

from likewise_formats.feeds.lists import SEMICOLON
from likewise_formats.feeds.offers import CURRENCY, SALE_PRICE
from likewise_formats.feeds.store import Store

_SLASH = r"(?<!\\)/"
_ANY = rf"[,|]|{SEMICOLON}"
_NUMBER = r"^[\d.,\s]+(E\+\d+)?$"  # A category's id, which says nothing without the store's list.

_WIX = Store(
    name="wix",
    label="Wix",
    marks=[("handleId", "fieldType"), ("handleId", "productImageUrl", "collection")],
    translations={"handleId": ["handle"]},
    key=["handleId"],
    ids=[["sku"], ["handleId"]],
    variant_id=["sku"],
    kind=["fieldType"],
    variant_kinds=["variant"],
    part_kinds=["media"],
    title=["name"],
    description=["description", "plainDescription"],
    images=["productImageUrl", "media"],
    category=["collection", "categorySlugs"],
    attributes={"brand": ["brand"], "price": ["price"], "in_stock": ["inventory"]},
    path_separator=rf"\||{SEMICOLON}",
    level_separator=">",
    image_separator="[;|]",
    image_noise=r"^wix:image://v1/|(?<=~mv2\.\w{3})/[^/]*#.*$|(?<=~mv2\.\w{4})/[^/]*#.*$",
    image_hint="for Wix's media names, give --image-root https://static.wixstatic.com/media",
)

_ETSY = Store(
    name="etsy",
    label="Etsy",
    marks=[
        ("TITLE", "IMAGE1", "VARIATION 1 TYPE"),
        ("TITLE", "IMAGE1", "TAGS", "MATERIALS"),
        ("TITLE", "IMAGE1", "TAGS", "CURRENCY_CODE"),
    ],
    foreign=["id", "product id", "item id", "handle", "category", "image", "brand"],
    translations={
        "TITLE": ["TITEL", "TITRE", "TÍTULO", "TITOLO"],
        "DESCRIPTION": ["BESCHREIBUNG", "DESCRIPCIÓN", "DESCRIZIONE"],
        "PRICE": ["PREIS", "PRIX", "PRECIO", "PREZZO"],
        "CURRENCY_CODE": ["WÄHRUNGSCODE", "CODE_DEVISE"],
        "QUANTITY": ["STÜCKZAHL", "QUANTITÉ", "CANTIDAD", "QUANTITÀ"],
        "MATERIALS": ["MATERIALIEN", "MATÉRIAUX", "MATERIALES", "MATERIALI"],
        "IMAGE1": ["BILD1"],
        "IMAGE{n}": ["BILD{n}"],
    },
    ids=[["SKU"], ["LISTING ID"], ["TITLE"], ["IMAGE1"]],
    title=["TITLE"],
    description=["DESCRIPTION"],
    images=["IMAGE{n}"],
    tags=["TAGS"],
    attributes={"price": ["PRICE"], CURRENCY: ["CURRENCY_CODE"], "in_stock": ["QUANTITY"]},
)

_SQUARESPACE = Store(
    name="squarespace",
    label="Squarespace",
    marks=[("Hosted Image URLs",), ("Product ID [Non Editable]",)],
    key=["Product ID [Non Editable]", "Product ID"],
    # Its SKUs belong to variants, which come and go.
    ids=[["Product ID [Non Editable]", "Product ID"], ["Product URL"], ["SKU"], ["Title"]],
    variant_id=["SKU", "Variant ID [Non Editable]"],
    continues=True,
    title=["Title"],
    description=["Description"],
    images=["Hosted Image URLs"],
    tags=["Tags"],
    category=["Categories"],
    attributes={"price": ["Price"], SALE_PRICE: ["Sale Price"], "in_stock": ["Stock"]},
    on_sale=["On Sale"],
    path_separator=_ANY,
)

_BIGCOMMERCE = Store(
    name="bigcommerce",
    label="BigCommerce",
    marks=[
        ("Product Code/SKU", "Item Type"),
        ("Product Image File - 1",),
        ("Product Image URL - 1", "Item Type"),
        ("Product Images", "Category Details"),
        ("Item", "Internal Image URL (Export)"),
        ("Item", "Image URL (Import)"),
    ],
    ids=[["Product Code/SKU", "SKU", "Code"], ["Product ID", "ID"], ["Product Name", "Name"]],
    variant_id=["Product Code/SKU", "SKU"],
    kind=["Item Type", "Item"],
    variant_kinds=["sku", "variant"],
    part_kinds=["rule", "image", "video"],
    title=["Product Name", "Name"],
    description=["Product Description", "Description"],
    images=[
        "Product Image URL - {n}",
        "Product Images",
        "Internal Image URL (Export)",
        "Variant Image URL",
    ],
    spare_images=["Product Image File - {n}", "Image URL (Import)"],
    image_position=["Image Sort Order"],
    main_image=["Image is Thumbnail"],
    category=["Category", "Category Details", "Categories"],
    attributes={
        "brand": ["Brand Name", "Brand"],
        "price": ["Price", "Calculated Price"],
        SALE_PRICE: ["Sale Price"],
        "in_stock": ["Current Stock Level", "Current Stock", "Stock Level"],
        "url": ["Product URL"],
    },
    stock_tracking=["Track Inventory", "Inventory Tracking"],
    path_separator=rf"\||{SEMICOLON}",
    level_separator=_SLASH,
    image_separator=r"\|",
    image_noise="^Product Image .*URL: ",
    category_noise=f"^Category .*Path: |{_NUMBER}",
    image_folders=["product_images", "product_images/import"],
)

_PRESTASHOP = Store(
    name="prestashop",
    label="PrestaShop",
    marks=[("Image URLs (x,y,z...)",), ("Categories (x,y,z...)", "Name")],
    translations={
        "Name": ["Nom", "Nombre", "Nome", "Nazwa"],
        "Reference #": ["Référence", "Referencia", "Referencia nº", "Riferimento", "Artikel-Nr."],
        "Image URLs (x,y,z...)": [
            "URL des images (x,y,z{...}",
            "URLs de las imágenes (x,y,z{...}",
            "URL immagini (x,y,z{...}",
            "Bild-URLs (x,y,z{...}",
        ],
        "Categories (x,y,z...)": [
            "Categorías (x,y,z...)",
            "Categorie (x,y,z...)",
            "Kategorien (x,y,z...)",
        ],
        "Tags (x,y,z...)": ["Mots-clés (x,y,z...)", "Etiquetas (x,y,z...)"],
    },
    key=["Product ID", "ID"],
    ids=[["Reference #"], ["Product ID", "ID"], ["Name"]],
    title=["Name"],
    description=["Description", "Summary", "Short description"],
    images=["Image URLs (x,y,z...)"],
    tags=["Tags (x,y,z...)"],
    category=["Categories (x,y,z...)"],
    attributes={
        "brand": ["Brand", "Manufacturer"],
        "price": ["Price tax included", "Price tax excluded{...}"],
        "in_stock": ["Quantity"],
    },
    path_separator=_ANY,
    category_noise=_NUMBER,
)

_AMAZON = Store(
    name="amazon",
    label="Amazon",
    marks=[
        ("item_sku", "main_image_url"),
        ("item_sku", "feed_product_type", "item_name"),
        ("seller-sku", "listing-id"),
        ("SKU", "main_image_url", "Parentage Level"),
        ("sku", "main-image-url", "product-id-type"),
    ],
    translations={
        "item_sku": ["Seller SKU", "contribution_sku{n}value"],
        "item_name": ["Product Name", "item_name[marketplace{...}"],
        "main_image_url": ["main_product_image_locator{...}"],
        "other_image_url{n}": ["other_product_image_locator{...}"],
        "parent_sku": ["child_parent_sku_relationship{...}parent_sku"],
    },
    key=["item_sku", "SKU"],
    ids=[["item_sku", "SKU"]],
    variant_id=["item_sku", "SKU"],
    parent=["parent_sku"],
    title=["item_name", "title"],
    description=["product_description", "item-description", "product_description[{...}"],
    images=["main_image_url", "image-url", "other_image_url{n}"],
    category=["item_type", "item_type_keyword", "feed_product_type", "Product Type"],
    attributes={
        "brand": ["brand_name", "brand"],
        "price": ["standard_price", "Your Price", "price", "list_price"],
        CURRENCY: ["currency"],
        "in_stock": ["quantity"],
    },
    level_separator=">",
)

_EBAY = Store(
    name="ebay",
    label="eBay",
    marks=[("Action(SiteID{...}",), ("PicURL",), ("Item photo URL",)],
    wordy_marks=[("Item number", "Custom label (SKU)")],
    translations={"CustomLabel": ["Custom label (SKU)"], "ItemID": ["Item number"]},
    key=["ItemID"],
    ids=[["CustomLabel", "SKU"], ["ItemID"], ["Title"]],
    variant_id=["CustomLabel"],
    kind=["Relationship"],
    variant_kinds=["variation"],
    part_kinds=["compatibility"],
    title=["Title"],
    description=["Description"],
    images=["PicURL", "Item photo URL"],
    category=["Category name", "eBay category 1 name", "Category"],
    attributes={
        "brand": ["C:Brand"],
        "price": ["StartPrice", "Current price", "Price"],
        "in_stock": ["Quantity", "Available quantity"],
    },
    image_separator=r"\||;(?=[^;/]*https?://)",
    image_noise="^[^=]*=(?=https?://)",  # A variation's photos follow its value: Red=https://...
    category_noise=_NUMBER,
)

_MAGENTO_1 = Store(
    name="magento1",
    label="Magento 1",
    marks=[
        ("sku", "media_gallery"),
        ("sku", "_media_image"),
        ("sku", "_root_category"),
        ("sku", "image", "small_image", "thumbnail"),
    ],
    foreign=["id", "image 2"],
    key=["sku"],
    ids=[["sku"]],
    continues=True,
    adopts=["_super_products_sku", "simples_skus"],
    title=["name", "title"],
    description=["description", "short_description"],
    images=["image", "_media_image", "media_gallery", "gallery"],
    spare_images=["small_image", "thumbnail"],
    tags=["tags"],
    category=["_category", "categories"],
    attributes={
        "brand": ["brand", "manufacturer"],
        "price": ["price"],
        SALE_PRICE: ["special_price"],
        "in_stock": ["is_in_stock", "qty"],
    },
    path_separator=rf"\||{SEMICOLON}|,(?!\s)",
    image_separator=r"[;|]|,\s*(?=[+-]?(?:/|https?://))|(?<=\.(?:jpg|png|gif)),|(?<=\.jpeg),",
    # Magmi's marks for "show" and "hide", the = that Excel puts before them, and its labels.
    image_noise=r"^'?=?[+-]|::.*$",
    category_noise=f"^Default Category(/|$)|::[01]|{_NUMBER}",
    image_folders=["images", "media/catalog/product", "catalog/product", "media/import"],
)

STORES = (_WIX, _SQUARESPACE, _BIGCOMMERCE, _PRESTASHOP, _AMAZON, _EBAY, _ETSY, _MAGENTO_1)
