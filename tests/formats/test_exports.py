"""From a store's feed, through people's decisions, back to the store."""

import csv
import io
import random
from types import SimpleNamespace

import pytest

from likewise_formats.errors import FormatError
from likewise_formats.exports import STORES, Update, write_export
from likewise_formats.exports.links import plan_links
from likewise_formats.exports.rules import RULES, Checks
from likewise_formats.exports.store import StandardCategory
from likewise_formats.products import Product, Variant

RELATED = (
    "Related products (product.metafields.shopify--discovery--product_recommendation"
    ".related_products)"
)
SHOPIFY = (
    "Handle,Title,Tags,Type,Product Category,Option1 Name,Option1 Value,Status,Image Src,"
    f"{RELATED}\n"
    'jug,Jug,"CLAY,Old",Jugs,,Size,S,draft,http://h/1,\n'
    "cup,Cup,Tin,Cups,Home & Garden > Mugs,Title,Default Title,active,http://h/3,pot\n"
    "jug,,,,,,+1.5,,http://h/2,\njug,,,,,,,,http://h/6,\n"
    "sum,=1+1,,,,Title,Default Title,active,http://h/4,\n"
    "pot,Pot,,,,Title,Default Title,active,http://h/5,\n"
)
WOOCOMMERCE = (
    "ID,Type,SKU,Name,Published,Tags,Categories,Images,Parent,Upsells\n"
    '1,variable,jug,Jug,1,"\'+size, R&amp;B","Home > Jugs\\, pots, Sale",http://h/1,,\'-x\n'
    "2,variation,jug-b,Jug,1,,,,jug,\n3,simple,,Cup,1,Grey,Uncategorized,http://h/2,,\n"
    "4,simple,'-x,X,1,,,http://h/3,,\n5,simple,new,New,-1,,,http://h/4,,id:3\n"
)
MAGENTO = (
    "sku,product_type,categories,base_image,additional_attributes,configurable_variations,"
    "related_skus,related_position\n"
    'J,configurable,"Default Category/Home,Default Category/Pots, pans",/j.jpg,'
    '"has_options=1,material=Clay&reg;|Tin,sale=No","sku=R,color=R",C,4\n'
    "R,simple,,/j.jpg,color=Red,,,\n"
    'C,simple,,/c.jpg,"pattern=Plain,color=Blue,material=Oak|Lycra&reg;,sale=Yes",,,\n'
    "D,simple,Outlet/Cups,/d.jpg,pattern=Dots,,,\n"
)
GOOGLE = (
    "id\titem_group_id\timage_link\tcolor\tgender\tcustom_label_0\tproduct_type\t"
    "google_product_category\n"
    "s\tj\thttp://h/1\tOlive\t\tbest\tSale,Home > Cups\t1\n"
    "m\tj\thttp://h/1\tOlive\t\t\tSale,Home > Cups\t1\n"
    "r\tj\thttp://h/2\tRed\t\t\tSale,Home > Cups\t1\nc\t\thttp://h/3\t\tmale\t\t\t\n"
)
FEEDS = {"shopify": SHOPIFY, "woocommerce": WOOCOMMERCE, "magento": MAGENTO, "google": GOOGLE}


@pytest.fixture
def export(read):
    def export(name, decisions, feed="", tags_field=""):
        products = read(feed or FEEDS[name])
        updates = [Update(product, **decisions.get(product.id, {})) for product in products]
        files, store = [io.StringIO() for _ in range(3)], STORES[name](products, tags_field)
        summary = write_export(store, updates, *files)
        update, undo, preview = (file.getvalue() for file in files)
        notes = list(csv.DictReader(io.StringIO(preview)))
        held, by_hand = (
            " / ".join(note[column] for note in notes if note[column])
            for column in ("held_back", "by_hand")
        )
        assert summary.rows == len(update.splitlines()) - 1
        assert "would break" not in held
        return SimpleNamespace(
            update=update.splitlines(),
            undo=undo.splitlines(),
            changes=summary.changes,
            held=held,
            by_hand=by_hand,
            warnings=" ".join(store.warnings),
            undo_limits=" ".join(summary.undo_limits),
        )

    return export


def test_shopify_repeats_every_variant_and_the_status(export):
    decisions = {"jug": {"add": ["clay", "Matte"], "remove": {"old"}}, "cup": {"add": ["tin"]}}
    files = export("shopify", decisions)
    header = "Handle,Title,Option1 Name,Option1 Value,Status,Tags"
    assert files.update == [header, 'jug,Jug,Size,S,draft,"CLAY, Matte"', "jug,,,+1.5,,"]
    assert files.undo == [header, 'jug,Jug,Size,S,draft,"CLAY,Old"', "jug,,,+1.5,,"]
    assert not (files.held or files.warnings)


def test_shopify_is_answered_in_its_new_headers(export):
    feed = SHOPIFY.replace("Handle", "URL handle").replace("Option1 Name", "Option1 name")
    files = export("shopify", {"pot": {"add": ["a"]}}, feed.replace("Status", "Note"))
    assert files.update[0] == "URL handle,Title,Option1 name,Option1 Value,Tags"
    assert "no Status column" in files.warnings


def test_shopify_gets_no_row_that_could_delete_variants(export):
    files = export("shopify", {"a": {"add": ["new"]}}, "Handle,Title,Tags,Image Src\na,A,,x\n")
    assert len(files.update) == 1
    assert "fresh export" in files.held and "fresh export" in files.warnings


def test_shopify_takes_its_own_categories_and_the_shops_in_different_columns(export):
    mugs = ["Home & Garden", "Mugs"]
    decisions = {
        "jug": {"category": mugs, "wrong": [["Jugs"]]},
        "cup": {"category": ["Table", "Bowls"], "wrong": [mugs], "more_categories": [["Tins"]]},
        "pot": {"more_categories": [["Jugs"]]},
    }
    files = export("shopify", decisions)
    assert [line.split(",", 5)[5] for line in files.update] == [
        "Product Category,Type",
        "Home & Garden > Mugs,Jugs",
        ",",
        "Home & Garden > Mugs,Table > Bowls",
        ",Jugs",
    ]
    assert "Type: it still says Jugs" in files.by_hand
    assert "Product Category: it still says Home & Garden > Mugs" in files.by_hand
    assert "category Tins: Shopify takes one" in files.held


@pytest.mark.parametrize("confirmed", [False, True])
def test_a_proposed_standard_category_fills_only_an_empty_field(export, confirmed):
    english = StandardCategory(
        "gid://shopify/TaxonomyCategory/hg-1", "Home & Garden > Pots", confirmed
    )
    german = english._replace(path="Heim & Garten > Töpfe", english=False)
    files = export("shopify", {"cup": {"standard": english}, "pot": {"standard": german}})
    cells = [line.rpartition(",")[2] for line in files.update]
    assert cells == ["Product Category", *["Home & Garden > Pots"] * confirmed, "hg-1"]
    standard = {"standard": StandardCategory("2169", "Home & Garden > Mugs", confirmed)}
    rows = export("google", {"j": standard, "c": standard}).update
    assert rows == [
        "id\tgoogle_product_category",
        *(f"{i}\t2169" for i in ("smrc" if confirmed else "c")),
    ]


def test_a_proposal_spares_a_google_category_that_the_first_release_did_not_keep():
    product = Product("c", variants=[Variant("c")])
    update = Update(product, standard=StandardCategory("1", "Mugs", confirmed=False))
    assert STORES["google"]([product]).edits(update)[0][1] == {}
    assert "fresh export" in update.held_back[0]


def test_shopify_links_by_handle(export):
    files = export("shopify", {"cup": {"related": ["pot", "sum"]}, "pot": {"related": []}})
    assert files.update[0].endswith(f",{RELATED}") and len(files.update) == 2
    assert files.update[1].endswith(",pot; sum") and files.undo[1].endswith(",pot")


def test_shopify_holds_back_what_it_cannot_carry(export):
    decisions = {"sum": {"add": ["a"]}, "pot": {"add": ["@home"]}, "cup": {"add": ["a, b", "+1"]}}
    files = export("shopify", decisions | {"jug": {"add": [f"t{n}" for n in range(249)]}})
    assert [line.split(",", 5)[5] for line in files.update] == ["Tags", '"Tin, +1"']
    assert files.held.count("formula") == 2 and "tag a, b" in files.held and "250" in files.held


def test_shopify_files_are_split_between_products(read, monkeypatch):
    rows = [
        f"p{n},{title},,{name},{size},x"
        for n in range(9)
        for title, name, size in (("Été", "Size", "S"), ("", "", "M"))
    ]
    products = read("\n".join(["Handle,Title,Tags,Option1 Name,Option1 Value,Image Src", *rows]))
    assert STORES["shopify"].most_bytes == 15_000_000
    monkeypatch.setattr(STORES["shopify"], "most_bytes", 140)
    pairs = []

    def more():
        pairs.append((io.StringIO(), io.StringIO()))
        return pairs[-1]

    updates = [Update(product, add=["grün"]) for product in products]
    summary = write_export(STORES["shopify"](products), updates, *more(), io.StringIO(), more)
    assert summary.parts == len(pairs) == 3
    for number, pair in enumerate(pairs):
        for text in (file.getvalue() for file in pair):
            assert len(text.encode()) <= 140
            handles = [row["Handle"] for row in csv.DictReader(io.StringIO(text))]
            assert handles == [f"p{3 * number + n // 2}" for n in range(6)]


def test_tags_that_the_feed_did_not_show_are_not_overwritten(export):
    files = export("shopify", {"pot": {"add": ["new"]}}, SHOPIFY.replace("Tags", "Note"))
    assert len(files.update) == 1 and "no such column" in files.held


@pytest.mark.parametrize(
    ("store", "item", "rename", "cell"),
    [
        ("shopify", "jug", {"Old": "Aged", "CLAY": "Aged"}, "Aged"),
        ("shopify", "jug", {"CLAY": "Clay"}, '"Old, Clay"'),
        ("woocommerce", "3", {"Grey": "Gray"}, "Gray"),
        ("magento", "C", {"pattern:Plain": "pattern:dots"}, "pattern=Dots"),
        ("google", "j", {"color:Olive": "color:Green"}, "Green"),
    ],
)
def test_renamed_and_merged_tags_reach_the_store(export, store, item, rename, cell):
    files = export(store, {item: {"rename": rename}})
    assert files.update[1].endswith(cell) and "Old, Aged" not in files.update[1] and not files.held


def test_a_rename_that_cannot_reach_the_store_is_listed(export):
    files = export("shopify", {"jug": {"rename": {"Old": "a, b", "vendor:Acme": "Acme"}}})
    assert len(files.update) == 1
    assert "renaming tag Old" in files.held and "vendor:Acme to Acme: it comes from" in files.held
    files = export("woocommerce", {"3": {"rename": {"Grey": "grèy"}}})
    assert len(files.update) == 1 and "respell it" in files.by_hand


def test_woocommerce_replaces_a_wrong_category_and_keeps_the_others(export):
    decisions = {
        "jug": {"add": ["r&b", "a, b"], "category": ["Clay"], "wrong": [["Home", "Jugs, pots"]]},
        "3": {"add": ["=1", "100%acrylic"], "remove": {"grey"}, "category": ["Home", "Jugs, pots"]},
        "-x": {"add": ["a"]},
    }
    files = export("woocommerce", decisions)
    assert files.update == [
        "ID,SKU,Tags,Categories",
        '1,jug,"\'+size, R&amp;B, a\\, b","Sale, Clay"',
        '3,,\'=1,"Home > Jugs\\, pots"',
    ]
    assert files.undo[1:] == [
        '1,jug,"\'+size, R&amp;B","Home > Jugs\\, pots, Sale"',
        "3,,Grey,Uncategorized",
    ]
    assert "SKU: a spreadsheet" in files.held and "would drop '%ac'" in files.held
    assert "New categories stay" in files.undo_limits


def test_woocommerce_links_by_sku_or_id(export, read):
    products = read(WOOCOMMERCE)
    store = STORES["woocommerce"](products)
    assert [store.links(product) for product in products] == [["-x"], [], [], ["3"]]
    assert store.listed == {"jug": True, "3": True, "-x": True, "new": False}
    files = export("woocommerce", {"jug": {"related": ["-x", "3"]}, "3": {"related": ["jug"]}})
    assert files.update[1:] == ['1,jug,"id:4, id:3"', "3,,jug"]
    assert files.undo[1:] == ["1,jug,id:4", "3,,"]


def test_magento_names_only_the_attributes_that_change(export):
    add = ["Material:lycra®", "material:clay®", "pattern:dots", "color:Blue", "price:low", "gift"]
    decisions = {"J": {"add": [*add, "sale:yes", "material:Teak"], "remove": {"material:tin"}}}
    files = export("magento", decisions | {"C": {"add": ["pattern:Dots", "x" * 200, "y" * 55]}})
    assert files.update == [
        "sku,product_type,additional_attributes",
        'J,configurable,"material=Clay&reg;|Lycra&reg;,pattern=Dots,tags=price:low|gift"',
    ]
    assert files.undo[1].endswith('Tin,pattern=__EMPTY__VALUE__,tags=__EMPTY__VALUE__"')
    for reason in (
        "color: it is what",
        "sale: it takes one",
        "pattern: it takes one",
        "255",
        "Teak",
    ):
        assert reason in files.held
    assert "create the attribute tags" in files.warnings and "inventory source" in files.warnings


def test_magento_gets_only_new_paths_and_a_list_of_what_to_remove(export):
    decisions = {
        "J": {"category": ["A/B"], "wrong": [["Home"]]},
        "C": {"category": ["Pots, pans"], "more_categories": [["Outlet", "Cups"]]},
        "D": {"category": ["outlet", "cups"]},
    }
    files = export("magento", decisions)
    assert files.update[1:] == ["J,configurable,Default Category/A\\/B", "C,simple,Outlet/Cups"]
    assert files.undo[1:] == ["J,configurable,", "C,simple,"]
    assert files.changes[0][3] == f"{files.changes[0][2]},Default Category/A\\/B"
    assert "Pots, pans" in files.held and files.by_hand == "categories: take it out of Home"
    assert "cannot take a product out of a category" in files.undo_limits


def test_magento_links_follow_the_shops_own(export):
    files = export("magento", {"J": {"related": ["C", "D"]}, "C": {"related": ["D"]}})
    assert files.update[1:] == ['J,configurable,"C,D","4,5"', "C,simple,D,1"]
    assert files.undo[1:] == ["J,configurable,,", "C,simple,__EMPTY__VALUE__,"]
    files = export("magento", {"J": {"related": ["D"]}})
    assert len(files.update) == 1 and "remove C" in files.by_hand
    files = export("magento", {"C": {"related": ["D"]}}, MAGENTO.replace("related_", "other_"))
    assert files.undo[1:] == ["C,simple,,"] and "cannot remove the new ones" in files.warnings


def test_magento_tags_cannot_be_aimed_at_a_core_field(export):
    with pytest.raises(FormatError, match="--tags-field"):
        export("magento", {}, tags_field="price")


def test_google_has_a_row_per_variant_and_a_label_per_tag(export):
    decisions = {
        "j": {"add": ["colour:Gold", "gift", "wool", "gender:kids"]},
        "c": {"add": ["gender:female", "new", "wool"]},
    }
    files = export("google", decisions)
    assert files.update == [
        "id\tcolor\tcustom_label_1\tcustom_label_2",
        "s\tOlive/Gold\tgift\twool",
        "m\tOlive/Gold\tgift\twool",
        "r\tRed\tgift\twool",
        "c\t\tnew\twool",
    ]
    assert files.undo[1] == "s\tOlive\t\t"
    assert "takes only male" in files.held and "takes 1, not male, female" in files.held
    files = export("google", decisions, tags_field="custom_label_0")
    assert files.update[-1] == "c\t\tnew" and "tag gift: no custom label" in files.held


def test_a_google_label_takes_a_thousand_values(export):
    feed = "id\timage_link\n" + "".join(f"p{n}\thttp://h/{n}\n" for n in range(1002))
    decisions = {f"p{n}": {"add": [f"tag {n % 1001}"]} for n in range(1002)}
    files = export("google", decisions, feed, "custom_label_3")
    assert len(files.update) == 1 + 1001 and files.held.startswith("tag tag 1000: no custom label")


def test_google_gets_the_menus_path_first(export):
    first = export("google", {"j": {"category": ["Home", "Cups"]}})
    assert first.update[1] == "s\tHome > Cups,Sale"
    moved = export("google", {"j": {"category": ["Jugs, pots"], "wrong": [["Home", "Cups"]]}})
    assert moved.update[1:] == [f"{variant}\tJugs pots,Sale" for variant in "smr"]


JUG = {"Handle": "jug", "Title": "Jug", "Option1 Name": "Size", "Option1 Value": "S"}
GOOD = {
    "shopify": [JUG | {"Status": "draft"}, {"Handle": "jug", "Option1 Value": "+1.5"}],
    "magento": [{"sku": "J", "product_type": "configurable"}],
    "google": [{"id": "s"}],
}
BREACHES = [
    ("shopify", {"Title": ""}, "has the title"),
    ("shopify", {"Option1 Value": "M"}, "every variant"),
    ("shopify", {"Status": ""}, "status"),
    ("shopify", {"Tags": ",".join(map(str, range(251)))}, "250 tags"),
    ("shopify", {"Type": "x" * 256}, "a type"),
    ("shopify", {"Related products": "cup, pot"}, "handles"),
    ("magento", {"product_type": ""}, "product type"),
    ("magento", {"categories": "Default Category/Hats, caps"}, "new paths"),
    ("magento", {"categories": "Default Category/Home"}, "new paths"),
    ("magento", {"additional_attributes": "pattern=Plain|Dots"}, "dropdown"),
    ("magento", {"additional_attributes": "material=Lycra®"}, "spelled"),
    ("magento", {"additional_attributes": "tags=" + "x" * 256}, "255"),
    ("magento", {"related_skus": "C,D", "related_position": "1"}, "position"),
    ("google", {"id": "j"}, "variant's id"),
    ("google", {"custom_label_1": "gift, wool"}, "one value"),
    ("google", {"color": "a/b/c/d"}, "at most three"),
    ("google", {"gender": "kids"}, "Google's values"),
    ("google", {"product_type": "Hats, caps"}, "five types"),
    ("google", {"custom_label_0": "one too many"}, "1,000"),
]


@pytest.mark.parametrize(("name", "cells", "rule"), BREACHES)
def test_each_rule_catches_its_breach(read, name, cells, rule):
    products = read(FEEDS[name])
    store, (first, *others) = STORES[name](products), GOOD[name]
    if name == "google":
        store.label_values["custom_label_0"].update(map(str, range(999)))
    assert Checks(store).broken(products[0], GOOD[name]) == []
    (broken,) = Checks(store).broken(products[0], [first | cells, *others])
    assert rule in broken


def test_every_rule_has_such_a_breach():
    for name, rules in RULES.items():
        assert all(any(s == name and part in rule for s, _, part in BREACHES) for rule in rules)


def test_rows_that_break_a_rule_reach_no_file(read):
    class Careless(STORES["google"]):
        def edits(self, update):
            return [({"id": "c", "gender": "male"}, {"gender": "kids"})]

    products, files = read(GOOGLE), [io.StringIO() for _ in range(3)]
    summary = write_export(Careless(products), [Update(products[1])], *files)
    assert files[0].getvalue() == "id\tgender\n" and "would break" in summary.holds[0][1]


@pytest.mark.parametrize("name", RULES)
def test_awkward_decisions_never_break_a_rule(read, name):
    rng, products, written = random.Random(0), read(FEEDS[name]), 0
    pieces = ["a", "Dots", "Oak", "male", "é", " b", ", ", "/", "|", '"', "=", ">", "\\", "x" * 90]
    facets = ["", "", "color:", "material:", "pattern:", "gender:"]

    def words(prefixes=("",)):
        texts = ("".join(rng.choices(pieces, k=rng.randint(1, 3))) for _ in range(rng.randrange(5)))
        return [rng.choice(prefixes) + text.strip() for text in texts]

    for _ in range(150):
        store = STORES[name](products)
        updates = [
            Update(
                product,
                add=words(facets),
                remove={tag.casefold() for tag in product.tags if rng.random() < 0.2},
                rename=dict(zip(product.tags, words(facets), strict=False)),
                category=words(),
                more_categories=[words()],
                wrong=store.categories(product)[: rng.randrange(2)],
                related=[other.id for other in rng.sample(products, 2) if other is not product],
            )
            for product in products
        ]
        files = [io.StringIO() for _ in range(3)]
        written += write_export(store, updates, *files).rows
        assert "would break" not in files[2].getvalue()
    assert written > 150


class Shop:
    """One product's links, round after round."""

    def __init__(self, *links):
        self.links, self.offers, self.listed = list(links), [], set("abcdefghxy")

    def preview(self, nearest):
        wanted, self.offers = plan_links(self.links, nearest, 4, self.offers, self.listed)
        return "".join(wanted)

    def update(self, nearest):
        self.links = list(self.preview(nearest))
        return "".join(self.links)


def test_a_later_file_replaces_only_likewises_links():
    shop = Shop("x")
    assert shop.update("axbcd") == "xabc"
    shop.links.append("y")
    assert shop.update("defa") == "xyde"
    shop.links = list("xabcy")  # The undo file.
    assert shop.update("gh") == "xygh"
    assert shop.update("") == "xy"


def test_a_link_that_was_only_previewed_and_then_chosen_is_the_shops():
    shop = Shop()
    shop.preview("abcd")
    shop.links = ["a"]
    assert shop.update("abcd") == "abcd"
    assert shop.update("efgh") == "aefg"


def test_links_are_known_after_many_previews_and_deleted_products():
    shop = Shop()
    shop.update("abcd")
    shop.links, shop.listed = ["a"], set("aefgh")
    for number in range(30):
        shop.preview([f"p{number}"])
    assert shop.update("efgh") == "efgh"


def test_a_shop_with_enough_links_of_its_own_gets_none():
    assert Shop(*"xyhgf").update("abcd") == "xyhgf"
