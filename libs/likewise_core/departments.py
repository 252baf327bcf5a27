"""Broad kinds of product.

They name the groups that hold too many kinds to list, and lead to a standard category where the
standard has no word for the narrow kind.
"""

from collections.abc import Callable, Sequence

import numpy as np

from likewise_core.arrays import Floats

Embed = Callable[[Sequence[str]], Floats]
"""A word encoder."""

# Its name in English, German, French and Japanese, and some of what it sells.
_DEPARTMENTS = {
    "Clothing|Kleidung|Vêtements|衣類": "shirt, t-shirt, dress, trousers, jeans, jacket, skirt, "
    "shorts, sweater, tunic, leggings, romper, top, blouse, bodysuit, vest",
    "Underwear|Unterwäsche|Sous-vêtements|下着": "bra, briefs, boxers, nightdress, socks, lingerie",
    "Footwear|Schuhe|Chaussures|靴": "shoes, sandals, boots, heels, flip flops, sneakers, flats",
    "Bags|Taschen|Sacs|バッグ": "handbag, backpack, suitcase, clutch bag, wallet",
    "Accessories|Accessoires|Accessoires|ファッション小物": "belt, scarf, cap, necktie, "
    "sunglasses, gloves, wrist watch",
    "Jewellery|Schmuck|Bijoux|ジュエリー": "necklace, earrings, ring, bracelet, pendant",
    "Beauty Products|Kosmetik|Produits de beauté|化粧品": "lipstick, nail polish, eyeliner, "
    "face cream, shampoo, soap, sunscreen, body lotion, essential oil",
    "Fragrances|Düfte|Parfums|香水": "perfume, deodorant spray, eau de toilette, fragrance set",
    "Health Products|Gesundheitsartikel|Produits de santé|健康用品": "vitamins, thermometer, "
    "bandage, medical device",
    "Baby Supplies|Babybedarf|Articles de puériculture|ベビー用品": "diapers, stroller, "
    "feeding bottle, bib",
    "Home Textiles|Heimtextilien|Linge de maison|寝具・ファブリック": "bedsheet, blanket, quilt, "
    "towel, curtain, cushion cover, rug, tablecloth",
    "Home Decor|Wohndeko|Décoration|インテリア雑貨": "vase, figurine, ornament, painting, "
    "wall art, picture frame, candle, wall clock, wall sticker, artificial plant",
    "Lighting|Beleuchtung|Luminaires|照明": "table lamp, light bulb, ceiling light, string lights",
    "Furniture|Möbel|Meubles|家具": "sofa, chair, dining table, bed frame, wardrobe, bookshelf",
    "Kitchenware|Küchenartikel|Articles de cuisine|キッチン用品": "frying pan, cooking pot, "
    "kitchen knife, mug, plate, water bottle, food container, wine glass, kitchen utensil",
    "Appliances|Haushaltsgeräte|Électroménager|家電": "vacuum cleaner, blender, washing machine, "
    "kettle, refrigerator",
    "Electronics|Elektronik|Électronique|電子機器": "laptop, smartphone, headphones, camera, "
    "charger, adapter, battery, USB cable, router, television",
    "Tools|Werkzeuge|Outils|工具": "drill, screwdriver, hammer, screws, wrench",
    "Garden Supplies|Gartenbedarf|Articles de jardin|園芸用品": "seeds, garden hose, lawn mower, "
    "plant pot",
    "Toys|Spielzeug|Jouets|おもちゃ": "doll, board game, jigsaw puzzle, building blocks, plush toy",
    "Sports Equipment|Sportartikel|Articles de sport|スポーツ用品": "football, yoga mat, dumbbell, "
    "bicycle, tent, tennis racket",
    "Stationery|Schreibwaren|Papeterie|文房具": "pen, notebook, envelope, greeting card",
    "Books|Bücher|Livres|本": "novel, paperback book, cookbook",
    "Groceries|Lebensmittel|Épicerie|食品": "chocolate, pasta, coffee beans, snack, sauce, wine",
    "Pet Supplies|Tierbedarf|Articles pour animaux|ペット用品": "dog food, cat litter, dog leash",
    "Car Parts|Autoteile|Pièces auto|カー用品": "tyre, brake pads, wiper blade, motor oil",
}
_LANGUAGES = ("en", "de", "fr", "ja")
_EXAMPLES = [(names, e) for names, text in _DEPARTMENTS.items() for e in text.split(", ")]
EXAMPLES = {example: names.partition("|")[0] for names, example in _EXAMPLES}
"""The English name of each example's department."""

_LEAST_LIKENESS = 0.42


def departments_of(nouns: Sequence[str], language: str, embed: Embed) -> dict[str, str]:
    """The department of each noun that is much like one of the examples."""
    if language not in _LANGUAGES or not nouns:
        return {}
    vectors = embed([example for _, example in _EXAMPLES] + [noun.lower() for noun in nouns])
    # Some encoders find all single words alike. Without their mean, one threshold suits them all.
    vectors = vectors - vectors[: len(_EXAMPLES)].mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    likeness = vectors[len(_EXAMPLES) :] @ vectors[: len(_EXAMPLES)].T
    return {
        noun: _EXAMPLES[row.argmax()][0].split("|")[_LANGUAGES.index(language)]
        for noun, row in zip(nouns, likeness, strict=True)
        if row.max() >= _LEAST_LIKENESS
    }
