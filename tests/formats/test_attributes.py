"""Prices, availability, kept columns and patch files."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_formats.amounts import read_amount
from likewise_formats.attributes import AttributeColumn, attribute_name
from likewise_formats.errors import FormatError
from likewise_formats.patches import open_patches
from likewise_formats.tables import TableOptions

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def column(name, cells, **options):
    reader = AttributeColumn(name, **options)
    for cell in cells:
        reader.observe(cell)
    return [value and value.plain for value in map(reader.read, cells)]


def attributes(products):
    return [product.as_dry_run()["attributes"] for product in products]


@pytest.mark.parametrize(
    ("cell", "number", "currency"),
    [
        ("1.299,00 €", 1299, "€"),
        ("15.00 USD", 15, "USD"),
        ("$1,299", 1299, "$"),
        ("1\u202f299,5 zł", 1299.5, "zł"),
        ("CHF 1\u2019299.\u2013", 1299, "CHF"),
        ("Rs. 1,23,456/-", 123456, "Rs."),
        ("\uffe5\uff11,\uff12\uff10\uff10", 1200, "¥"),
        ("1,200円 (税込)", 1200, "円"),
        ("12€50", 12.5, "€"),
        ("ab 9,99 €*", 9.99, "€"),
        ("R$ 1.234.567", 1234567, "R$"),
        ("0.750", 0.75, ""),
        ("1234.567", 1234.567, ""),
        ("52.000000", 52, ""),
        (".5", 0.5, ""),
        ("1.299E+3", 1299, ""),
    ],
)
def test_a_price_that_can_be_read_in_one_way(cell, number, currency):
    assert AttributeColumn("price").read(cell) == (number, currency)


@pytest.mark.parametrize(
    "cell", ["1,299", "1.299 €", "10-20", "2 for 5", "1,2,3", "12k", "10%", "call us", "-5", "inf"]
)
def test_any_other_price_gets_a_message(cell):
    with pytest.raises(FormatError, match=f"the price '{cell}'"):
        column("price", [cell])


def test_the_column_or_the_option_settles_an_ambiguous_price():
    assert column("price", ["1.299", "9,50", "N/A"]) == [1299, 9.5, None]
    assert column("price", ["1.299", "9.50"]) == [1.299, 9.5]
    assert column("price", ["1,299", "9.50"]) == [1299, 9.5]
    assert column("price", ["1.299", "9.50"], decimal_mark="comma") == [1299, 9.5]
    for others in (["12"], ["9.50", "9,50"]):
        with pytest.raises(FormatError, match=r"1\.299 with .* 1299 with .*--decimal-mark"):
            column("price", ["1.299", *others])


@seeded
@given(
    st.integers(0, 10**11),
    st.sampled_from([",.", ".,", " ,", "\xa0,", "'.", "_.", "_,"]),
    st.sampled_from(["{}", "{} €", "€{}", "${}", "{} USD", "EUR {}", "{} kr"]),
)
def test_cents_read_the_same_however_they_are_written(cents, marks, form):
    digits = f"{cents // 100:,}".replace(",", marks[0].strip("_")) + f"{marks[1]}{cents % 100:02}"
    assert column("price", [form.format(digits)]) == [cents / 100]


@seeded
@given(st.text("0123456789.,' -+eE€$/") | st.text())
def test_any_text_is_a_finite_amount_or_none_and_makes_a_stable_name(text):
    amount = read_amount(text)
    assert amount is None or all(abs(number) < 1e200 for number in amount.by_mark.values())
    assert attribute_name(attribute_name(text)) == attribute_name(text)


def test_availability():
    yes = ["in stock", "IN_STOCK", "https://schema.org/InStock", "TRUE", "1", "12", "Auf Lager"]
    no = ["out of stock", "Sold out", "preorder", "no", "0", "-2", "0.0000", "在庫なし"]
    assert column("in_stock", yes + no) == [True] * len(yes) + [False] * len(no)
    with pytest.raises(FormatError, match="availability 'soon'"):
        column("in_stock", ["soon"])


def test_kept_columns_get_the_type_of_all_their_cells(read):
    text = (
        "id;image;Weight (kg);Size;Eco;EAN;Rank;Preis;Part;Unused\n"
        "a;a.jpg;1,250;10;Yes;0123;1;3,50 €;ABC1;x\n"
        "b;b.jpg;0,5;XL;no;4006381333931;2;-;ABC2;x\n"
    )
    kept = ["Weight (kg)", "size", "Eco", "EAN", "Rank:text", "price=Preis", "Part"]
    first, second = attributes(read(text, attribute_columns=kept))
    assert first == {
        "weight_kg": 1.25,
        "size": "10",
        "eco": True,
        "ean": "0123",
        "rank": "1",
        "price": 3.5,
        "part": "ABC1",
    }
    assert (second["eco"], "price" in second) == (False, False)
    for wrong, cause in (("Farbe", "no column 'Farbe'"), ("price=Size:text", "always")):
        with pytest.raises(FormatError, match=cause):
            read(text, attribute_columns=[wrong])


def test_a_generic_feed_keeps_a_product_whose_price_is_bad(read):
    products = read(
        "id,image,Brand,Price (€),Price ($),Sale price,Availability,URL\n"
        "a,a.jpg,Acme,20,22,15,out of stock,https://shop/a\n"
        "a,a2.jpg,,18,22,0,in stock,\n"
        "b,b.jpg,,ask,,,,\n"
    )
    wanted = {"brand": "Acme", "price": 15, "in_stock": True, "url": "https://shop/a"}
    assert attributes(products) == [wanted, {}]
    assert (products[1].problem, products[1].warnings) == (
        "",
        ["the price 'ask' is not one number"],
    )
    assert products[1].as_item_fields()["attributes"]["price"] == {}


def test_shopify_variants(read):
    products = read(
        "Handle,Vendor,Image Src,Variant Price,Variant Compare At Price,Variant Inventory Qty,"
        "Variant Inventory Tracker,Variant Inventory Policy\n"
        "some,Acme,a.jpg,30.00,40.00,0,shopify,deny\nsome,,,25.00,,3,shopify,deny\n"
        "none,Acme,b.jpg,9.00,,0,shopify,deny\nnone,,c.jpg,,,,,\n"
        "uncounted,,d.jpg,9.00,,0,,deny\noversold,,e.jpg,9.00,,-1,shopify,continue\n"
    )
    assert attributes(products) == [
        {"brand": "Acme", "price": 25, "in_stock": True},
        {"brand": "Acme", "price": 9, "in_stock": False},
        {"price": 9, "in_stock": True},
        {"price": 9, "in_stock": True},
    ]


def test_woocommerce_sales_and_variations(read):
    products = read(
        "SKU,Images,Parent,Published,In stock?,Regular price,Sale price,Date sale price starts,"
        "Date sale price ends,Attribute 1 name,Attribute 1 value(s)\n"
        "jug,a.jpg,,1,1,,,,,Brand,Clay &amp; Co\n"
        "jug-s,,jug,1,0,20,15,2001-01-01 0:00:00,,,\n"
        "jug-off,,jug,0,1,5,,,,,\n"
        "over,b.jpg,,1,1,20,15,,2001-01-01 23:59:59,Litres,2\n"
        "later,c.jpg,,1,1,20,15,2999-01-01,,,\n",
        attribute_columns=["Litres"],
    )
    assert attributes(products) == [
        {"brand": "Clay & Co", "price": 15, "in_stock": False},
        {"price": 20, "in_stock": True, "litres": 2},
        {"price": 20, "in_stock": True},
    ]


def test_google_sales(read):
    products = read(
        "id\titem_group_id\timage_link\tlink\tprice\tsale_price\tsale_price_effective_date\t"
        "availability\n"
        "s\tj\ta.jpg\thttp://h/j\t20.00 USD\t15.00 USD\t2001-01-01T00:00-0800/2999-01-01T00:00Z\t"
        "out_of_stock\n"
        "l\tj\ta.jpg\thttp://h/l\t22.00 USD\t9.00 USD\t2001-01-01T00:00Z/2002-01-01T00:00Z\t"
        "in_stock\n"
    )
    assert attributes(products) == [{"price": 15, "in_stock": True, "url": "http://h/j"}]
    assert products[0].attributes["price"].currency == "USD"


def test_magento_prices_come_from_the_variants(read):
    products = read(
        "sku,store_view_code,base_image,price,special_price,special_price_to_date,is_in_stock,"
        "additional_attributes,configurable_variations\n"
        "J,,/j.jpg,0,,,1,manufacturer=Acme,sku=J-S|sku=J-L\nJ,fr,,1,,,1,,\n"
        "J-S,,,20.000000,12,1/31/01,0,,\nJ-L,,,24.000000,18,12/31/99,0,,\n"
    )
    assert attributes(products) == [{"brand": "Acme", "price": 18, "in_stock": False}]


def patches(path, types=(), clear_blanks=False):
    with open_patches(path, dict(types), TableOptions()) as file:
        return [
            row.problem or (row.id, {name: v and v.plain for name, v in row.attributes.items()})
            for row in file.patches(clear_blanks)
        ]


def test_a_patch_file(save):
    path = save("Prices\nID;Price;Availability;Size\n007;1.299;;10\nb;9,5;sold out;\nc;x;;\n;1;;\n")
    assert patches(path, {"size": "text"}) == [
        ("007", {"price": 1299, "size": "10"}),
        ("b", {"price": 9.5, "in_stock": False}),
        "the price 'x' is not one number",
        "the row has no id",
    ]
    cleared = {"price": 1299, "in_stock": None, "size": 10}
    assert patches(path, clear_blanks=True)[0] == ("007", cleared)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("price,brand", "no column 'id'"),
        ("id,title", "not an attribute"),
        ("id,in_stock,availability", "also gives in_stock"),
        ("id", "such as price"),
    ],
)
def test_a_patch_file_with_the_wrong_columns(save, header, cause):
    with pytest.raises(FormatError, match=cause):
        patches(save(f"{header}\n{header.upper()}\n"))
