"""Small lists in the forms of Google's and Shopify's, and a shop to map to them."""

from likewise import NewItem

PATHS = {
    "1": "Home",
    "2": "Home > Drinkware",
    "3": "Home > Drinkware > Coffee & Tea Mugs",
    "4": "Home > Drinkware > Water Bottles",
    "5": "Home > Lamps",
    "6": "Home > Lamps > Lamp Shades",
    "7": "Apparel",
    "8": "Apparel > Shoes",
    "9": "Apparel > Watches",
    "10": "Electronics",
    "11": "Electronics > Laptop Batteries",
    "12": "Electronics > Mouse Pads",
    "13": "Electronics > <marquee>Cables",
}
GOOGLE = "# Google_Product_Taxonomy_Version: 2030-01-02\n" + "".join(
    f"{number} - {path}\n" for number, path in PATHS.items()
)
SHOPIFY = (
    "# Shopify Product Taxonomy - Categories: 2030-02\n# Format: {GID} : {name}\n\n"
    + "".join(
        f"gid://shopify/TaxonomyCategory/x-{number:<5}: {path}\n" for number, path in PATHS.items()
    )
)

_KINDS = {
    "mug": ("Kitchen", "Ceramic coffee mug"),
    "shoe": ("Footwear", "Leather sneakers"),
    "battery": ("Computer extras", "Laptop battery"),
    "pad": ("Computer extras", "Gaming mousepad"),
}


def shop_items(makers=("Acme", "Zenith", "Orion")):
    return [
        NewItem(f"{kind}-{maker}", title=f"{maker} {title}", categories=[[group]])
        for kind, (group, title) in _KINDS.items()
        for maker in makers
    ]


def adopt_shop(client):
    client.items.ingest(shop_items(), without_photos=True)
    client.operations.settle()
    client.operations.wait(client.tree.adopt())
    client.operations.settle()
