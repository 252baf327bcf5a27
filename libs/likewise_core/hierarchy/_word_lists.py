"""Words of shops' titles that are not kinds of product. All are case-folded."""

from collections.abc import Sequence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.casefold().split())


def _forms(spellings: dict[str, str]) -> dict[str, str]:
    return {word: shown for shown, text in spellings.items() for word in _words(text)}


PROMOTIONS = _words("""
    sale sales clearance outlet offer offers deal deals discount discounted bargain special specials
    new arrival arrivals bestseller bestsellers best seller sellers featured trending popular
    promo promotion promotions exclusive limited edition free shipping stock preorder pre-order
    default uncategorized uncategorised all misc miscellaneous
    angebot angebote aktion reduziert rabatt neu neue neuheit neuheiten versandkostenfrei gratis
    solde soldes nouveau nouveauté nouveautés offre offres déstockage livraison gratuite
    セール 送料無料 新作 新品 新着 人気 限定 特価 激安 訳あり ポイント クーポン 即納 在庫 公式
    正規品 おすすめ ランキング あす楽 アウトレット 割引 メール便
""")

_SURE_PROMOTIONS = _words("""
    sale sales clearance deals bestseller bestsellers promotions featured arrivals uncategorized
    uncategorised angebote reduziert neuheiten soldes nouveautés déstockage セール アウトレット
""")
_COLLECTIONS = _words("what's on collection collections brands marken marques products items")


def is_promotion(words: Sequence[str]) -> bool:
    """Of a category's name. "New Arrivals" is one, and "Stock Pots" and "Gluten Free" are not."""
    general = all(word in PROMOTIONS or word in _COLLECTIONS for word in words)
    return (general and bool(words)) or not _SURE_PROMOTIONS.isdisjoint(words)


FILLERS = _words("""
    a an the my your our this is it not no etc other others more product products item items
    mm cm km inch inches ft feet meter meters metre mg gm gms gram grams kg lb lbs oz ml cl ltr
    litre litres liter liters watt watts volt volts mah gb tb mb hz spf pa pc pcs piece pieces
    pair pairs pack packs qty size sizes xs xl xxl xxxl small medium large big mini extra
    regular single double one two three four five six color colors colour colours assorted multi
    premium quality original genuine luxury designer stylish classic basic essential essentials
    collection series style design model type pro plus max ultra super brand fit plain solid
    img image images photo photos dsc jpg jpeg png copy
    der die das ein eine stück stk paar größe gr farbe teilig tlg er hochwertig qualität
    le la les un une lot pièce pièces paire taille couleur coloris modèle
    おしゃれ オシャレ かわいい 可愛い シンプル サイズ 大きい 大きいサイズ 大容量 軽量 日本製 高級
    ギフト プレゼント 個 枚 本 点 足 入り 対応 付き 用 春 夏 秋 冬 春夏 秋冬 新生活 母の日 父の日
""")

RANGES = _words("design collection series edition range kollektion serie")

BUNDLES = _words("set sets kit kits combo combos bundle bundles ensemble coffret セット")
"""They name the kind only where no word says what is in them."""

QUALITIES = _words("""
    black white grey gray red blue green yellow orange pink purple violet brown beige navy maroon
    olive teal khaki ivory gold golden silver multicolor multicolour multicolored turquoise
    cotton polyester wool silk leather denim velvet satin nylon ceramic porcelain plastic metal
    steel stainless brass copper wood wooden bamboo rubber silicone vinyl acrylic aluminium
    floral striped checked printed abstract geometric casual formal
    schwarz weiß grau rot blau grün gelb rosa lila braun silber bunt oliv anthrazit dunkelblau
    baumwolle wolle leder seide leinen holz edelstahl metall keramik porzellan kunststoff
    noir noire blanc blanche gris grise rouge bleu bleue vert verte jaune rose marron argent doré
    coton laine cuir soie lin bois inox métal céramique porcelaine plastique
    ブラック ホワイト グレー レッド ブルー グリーン イエロー ピンク ブラウン ベージュ ネイビー
    黒 白 赤 青 緑 綿 コットン ウール レザー 本革 革 木製 ステンレス 陶器 半袖 長袖 無地 花柄 防水
""")

ENGLISH_AUDIENCES = _forms(
    {
        "Men's": "men mens men's man gents",
        "Women's": "women womens women's woman ladies",
        "Boys'": "boy boys boy's",
        "Girls'": "girl girls girl's",
        "Kids'": "kid kids kid's children children's",
        "Baby": "baby babies infant",
        "Unisex": "unisex",
    }
)
GERMAN_AUDIENCES = _forms(
    {
        "Herren": "herren männer",
        "Damen": "damen frauen",
        "Jungen": "jungen",
        "Mädchen": "mädchen",
        "Kinder": "kinder",
        "Babys": "baby babys",
        "alle": "unisex",
    }
)
FRENCH_AUDIENCES = _forms(
    {
        "homme": "homme hommes",
        "femme": "femme femmes",
        "garçon": "garçon garçons",
        "fille": "fille filles",
        "enfant": "enfant enfants",
        "bébé": "bébé bébés",
        "mixtes": "mixte unisexe",
    }
)
JAPANESE_AUDIENCES = _forms(
    {
        "メンズ": "メンズ 男性 男性用 紳士",
        "レディース": "レディース 女性 女性用 婦人",
        "キッズ": "キッズ 子供 子ども こども 子供用",
        "ベビー": "ベビー 赤ちゃん",
        "男女兼用": "男女兼用 ユニセックス",
    }
)

CONJUNCTIONS = _words("and or und oder et ou")
ENGLISH_LINKS = _words("for with without of in on by from to at")
GERMAN_LINKS = _words("für mit ohne aus von vom in im zum zur auf inkl")
FRENCH_LINKS = _words("pour avec sans en de du des à au aux par sur")

UNCOUNTED = _words("""
    art baby bath beauty bedding care clothing coffee cutlery decor equipment food furniture garden
    gear hair health home jewellery jewelry kitchen lighting linen lingerie luggage makeup
    office outdoor paper stationery storage tea water
    schmuck kleidung bekleidung wäsche geschirr besteck zubehör spielzeug tee kaffee deko
    vaisselle linge maquillage décoration
""")
"""Their plurals would be wrong, or mean something else."""

KIND_FACETS = _words("type kind category product_type producttype kategorie catégorie カテゴリ")
QUALITY_FACETS = _words("""
    colour color material fabric pattern style shape fit gender usage occasion sleeve finish
    farbe muster stil form couleur matière motif forme 色 カラー 素材 柄
""")
"""Tags of any other facet, such as `stock` or `supplier`, are the shop's own business."""
