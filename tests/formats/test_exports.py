"""From a store's feed, through people's decisions, back to the store."""

import csv
import io

import pytest

from likewise_formats.errors import FormatError
from likewise_formats.exports import STORES, Update, write_export


@pytest.fixture
def export(read):
    def export(store, feed, decisions, tags_field=""):
        products = read(feed)
        updates = [Update(product, **decisions.get(product.id, {})) for product in products]
        files = [io.StringIO() for _ in range(3)]
        summary = write_export(STORES[store](products, tags_field), updates, *files)
        update, undo, preview = (file.getvalue() for file in files)
        held = [row["held_back"] for row in csv.DictReader(io.StringIO(preview))]
        assert summary.rows == len(update.splitlines()) - 1
        return update.splitlines(), undo.splitlines(), " / ".join(filter(None, held))

    return export


SHOPIFY = (
    "Handle,Title,Tags,Type,Product Category,Image Src,Variant Price\n"
    'jug,Jug,"CLAY,Old",Jugs,Home,http://h/1,9\njug,,,,,http://h/2,8\n'
    "cup,Cup,Tin,,,http://h/3,4\nsum,=1+1,,,,http://h/4,4\npot,Pot,,,,http://h/5,4\n"
)


def test_shopify_changes_only_tags_of_changed_products(export):
    decisions = {"jug": {"add": ["clay", "Matte"], "remove": {"old"}}, "cup": {"add": ["tin"]}}
    assert export("shopify", SHOPIFY, decisions) == (
        ["Handle,Title,Tags", 'jug,Jug,"CLAY, Matte"'],
        ["Handle,Title,Tags", 'jug,Jug,"CLAY,Old"'],
        "",
    )


def test_shopify_categories_go_in_type(export):
    decisions = {"jug": {"add": ["Matte"]}, "cup": {"category": ["Table", "Cups"]}}
    assert export("shopify", SHOPIFY.replace("Handle", "URL handle"), decisions)[0] == [
        "URL handle,Title,Tags,Type",
        'jug,Jug,"CLAY, Old, Matte",Jugs',
        "cup,Cup,Tin,Table > Cups",
    ]


def test_shopify_holds_back_what_it_cannot_carry(export):
    decisions = {"sum": {"add": ["a"]}, "pot": {"add": ["@home"]}, "cup": {"add": ["a, b", "+1"]}}
    update, _, held = export("shopify", SHOPIFY, decisions)
    assert update[1:] == ['cup,Cup,"Tin, +1"']
    assert held.count("formula") == 2 and "tag a, b" in held


def test_tags_that_the_feed_did_not_show_are_not_overwritten(export):
    update, _, held = export("shopify", "Handle,Title,Image Src\na,A,x\n", {"a": {"add": ["new"]}})
    assert len(update) == 1 and "no such column" in held


def test_woocommerce(export):
    feed = (
        "ID,Type,SKU,Name,Tags,Categories,Images,Parent\n"
        '1,variable,jug,Jug,"\'+size, R&amp;B","Home > Jugs\\, pots",http://h/1,\n'
        "2,variation,jug-b,Jug,,,,jug\n3,simple,,Cup,,,http://h/2,\n4,simple,'-x,X,,,http://h/3,\n"
    )
    decisions = {
        "jug": {"add": ["r&b", "a, b"], "category": ["Clay"]},
        "3": {"add": ["=1"]},
        "-x": {"add": ["a"]},
    }
    update, undo, held = export("woocommerce", feed, decisions)
    assert update == [
        "ID,SKU,Tags,Categories",
        '1,jug,"\'+size, R&amp;B, a\\, b","Home > Jugs\\, pots, Clay"',
        "3,,'=1,",
    ]
    assert undo[1:] == ['1,jug,"\'+size, R&amp;B","Home > Jugs\\, pots"', "3,,,"]
    assert held.startswith("SKU")


MAGENTO = (
    "sku,categories,base_image,additional_attributes,configurable_variations\n"
    'J,Default Category/Home,/j.jpg,"has_options=1,material=Clay&reg;|Tin,sale=No",'
    '"sku=R,color=R"\n'
    'R,,/j.jpg,color=Red,\nC,,/c.jpg,"pattern=Plain,color=Blue",\n'
)


def test_magento_names_only_the_attributes_that_change(export):
    add = ["Material:Oak", "material:clay®", "pattern:Dots", "color:Blue", "price:low", "gift"]
    decisions = {"J": {"add": [*add, "sale:yes"], "remove": {"material:tin"}, "category": ["A/B"]}}
    update, undo, held = export("magento", MAGENTO, decisions)
    assert update == [
        "sku,additional_attributes,categories",
        (
            'J,"material=Clay&reg;|Oak,pattern=Dots,tags=price:low|gift",'
            '"Default Category/Home,Default Category/A\\/B"'
        ),
    ]
    assert undo[1] == (
        'J,"material=Clay&reg;|Tin,pattern=__EMPTY__VALUE__,tags=__EMPTY__VALUE__",'
        "Default Category/Home"
    )
    assert "color: it is what" in held and "sale: it cannot be both" in held


def test_magento_tags_cannot_be_aimed_at_a_core_field(export):
    with pytest.raises(FormatError, match="--tags-field"):
        export("magento", MAGENTO, {}, "price")


def test_google_has_a_row_per_variant_and_spares_other_colours(export):
    feed = (
        "id\titem_group_id\timage_link\tcolor\tgender\tcustom_label_0\n"
        "s\tj\thttp://h/1\tOlive\t\tbest\nm\tj\thttp://h/1\tOlive\t\t\nr\tj\thttp://h/2\tRed\t\t\n"
        "c\t\thttp://h/3\t\tmale\t\n"
    )
    decisions = {
        "j": {"add": ["colour:Gold", "gift", "gender:kids"]},
        "c": {"add": ["gender:female"]},
    }
    update, undo, held = export("google", feed, decisions)
    assert update == [
        "id\tcolor\tcustom_label_1",
        "s\tOlive/Gold\tgift",
        "m\tOlive/Gold\tgift",
        "r\tRed\tgift",
    ]
    assert undo[1:] == ["s\tOlive\t", "m\tOlive\t", "r\tRed\t"]
    assert "takes only male" in held and "takes 1, not male, female" in held
