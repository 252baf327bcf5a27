"""Each store's conventions."""

import random

import pytest

from likewise_formats.errors import FormatError


def test_rows_of_one_id_merge_wherever_they_stand(read):
    rows = [(f"p{n}", f"{n}-{view}.jpg") for n in range(300) for view in range(4)]
    random.Random(0).shuffle(rows)
    expected = {}
    for product, image in rows:
        expected.setdefault(product, []).append(image)
    products = read("id,image\n" + "".join(f"{product},{image}\n" for product, image in rows))
    assert [(p.id, p.images) for p in products] == list(expected.items())


def test_generic_lists_facets_and_categories(read):
    (product,) = read(
        "sku,image 2,Additional images,Photo,tags,Fit,category\n"
        'k,"a,1.jpg, b.jpg",http://h/w_1|d.png,c.jpg,"Silk| silk ,Red",Slim,Women > Tops|Sale/Top\n'
        "k,e.jpg,,,Matte,Loose,Women > Tops\n",
        tag_columns=["fit"],
    )
    assert product.as_dry_run() == {
        "id": "k",
        "title": "",
        "images": ["a,1.jpg", "b.jpg", "c.jpg", "http://h/w_1", "d.png", "e.jpg"],
        "tags": ["fit:slim", "matte", "red", "silk"],
        "categories": [["Women", "Tops"], ["Sale", "Top"]],
        "description": "",
        "attributes": {},
    }
    assert product.tags[0] == "Silk"


def test_punctuation_inside_urls(read):
    urls = ["http://h/a.jpg;width=300", "https://h/w_1,h_2/http://o/b.png,v2", "http://h/c.jpg"]
    (product,) = read(f'id,image\nk,"{",".join(urls)}, d.jpg"\n')
    assert product.images == [*urls, "d.jpg"]


def test_columns_named_by_option(read):
    text = "Liste\nNr;Bild;Bezeichnung\n01;a.jpg;Krug\n"
    (product,) = read(text, id_column="nr", image_columns=["Bild"], title_column="Bezeichnung")
    assert (product.id, product.title, product.images) == ("01", "Krug", ["a.jpg"])
    with pytest.raises(FormatError, match=r"no column 'Farbe'.*--tag-columns"):
        read(text, image_columns=["Bild"], tag_columns=["Farbe"])


def test_json_lists_are_not_split_again(read):
    (product,) = read(
        '{"id": 5, "images": [{"src": "a.jpg,b"}], "tags": ["salt, sea"],'
        ' "categories": [["Food", "Salt/pepper"], "Gifts > Small"]}'
    )
    assert (product.images, product.tags) == (["a.jpg,b"], ["salt, sea"])
    assert product.categories == [["Food", "Salt/pepper"], ["Gifts", "Small"]]


def test_a_bad_product_fails_alone(read):
    products = read(f"id,image\n,a.jpg\n4.1E+12,b.jpg\nok,c.jpg\n4.1E+12,d\n{'x' * 600},e\n")
    assert [p.line for p in products] == [2, 3, 4, 6]
    for product, cause in zip(products, ["no id", "rounded", "", "limit is 512"], strict=True):
        assert cause in product.problem and bool(cause) == bool(product.problem)


@pytest.mark.parametrize(
    "columns",
    [
        "Handle,Image Src,Image Position,Variant Image,Variant SKU",
        "URL handle,Product image URL,Image position,Variant image URL,SKU",
    ],
)
def test_shopify(read, columns):
    jug, cup = read(
        f"{columns},Title,Tags,Type,Product Category,Option1 Name,Option1 Value\n"
        'jug,http://h/10.jpg,10,http://h/v.jpg,\'007,Jug,"Clay, a|b",Jugs,Home > Kitchen,Size,S\n'
        "cup,http://h/c.jpg,1,,,Cup,,Cups,,Title,Default Title\n"
        "jug,http://h/9.jpg,9,http://h/10.jpg,008,,,,,,L\n"
    )
    assert jug.images == ["http://h/9.jpg", "http://h/10.jpg", "http://h/v.jpg"]
    assert (jug.title, jug.tags, [v.id for v in jug.variants]) == (
        "Jug",
        ["Clay", "a|b"],
        ["007", "008"],
    )
    assert (jug.categories, cup.categories) == ([["Home", "Kitchen"]], [["Cups"]])


def test_woocommerce(read):
    text = (
        "ID,Type,SKU,Name,Categories,Tags,Images,Parent,Attribute 1 name,Attribute 1 value(s)\n"
        "3,variation,,Jug - red,,,http://h/red.jpg,id:1,Glaze,Red\n"
        '1.0,variable,jug,Jug &amp; lid,"Home > Jugs\\, pots, Sale","\'-10%, a\\, b",'
        '"http://h/c_fit,w_9/blue.jpg, http://h/2.jpg",,Glaze,"Red, Blue"\n'
        "2,simple,,Cup,,,http://h/cup.jpg,,,\n"
        '4,variation,jug-b,Jug - blue,,,"http://h/c_fit,w_9/blue.jpg",jug,Glaze,Blue\n'
    )
    jug, cup = read(text)
    assert (jug.id, cup.id, jug.title, [v.id for v in jug.variants]) == (
        "jug",
        "2",
        "Jug & lid",
        ["3", "jug-b"],
    )
    assert jug.images == ["http://h/c_fit,w_9/blue.jpg", "http://h/2.jpg", "http://h/red.jpg"]
    assert (jug.tags, jug.categories) == (["-10%", "a, b"], [["Home", "Jugs, pots"], ["Sale"]])
    assert read(text, tag_columns=["glaze"])[0].tags[-1] == "glaze:Blue"


GOOGLE = [
    """\n<?xml version="1.0" encoding="ISO-8859-2"?>
    <feed xmlns="http://www.w3.org/2005/Atom" xmlns:m="http://base.google.com/ns/1.0">
    <entry><id>urn:1</id><m:id>j-s</m:id><m:item_group_id>j</m:item_group_id>
      <title><![CDATA[Biały & jug]]></title><m:image_link> http://h/1 </m:image_link>
      <m:additional_image_link>http://h/2,x</m:additional_image_link>
      <m:additional_image_link>http://h/3</m:additional_image_link><m:size>S</m:size>
      <m:color>White/Gold</m:color><m:product_type>Home &gt; Jugs</m:product_type></entry>
    <entry><m:id>j-l</m:id><m:item_group_id>j</m:item_group_id><m:color>Red</m:color>
      <m:image_link>http://h/4</m:image_link><m:material>Clay</m:material></entry></feed>
    """.encode("iso-8859-2"),
    (
        "id\titem group id\ttitle\timage link\tadditional image link\tcolor\tmaterial\t"
        "product type\n"
        "j-s\tj\tBiały & jug\thttp://h/1\thttp://h/2,x,http://h/3\tWhite/Gold\t\tHome > Jugs\n"
        "j-l\tj\tRed jug\thttp://h/4\t\tRed\tClay\t\n"
    ),
]


@pytest.mark.parametrize("content", GOOGLE, ids=["xml", "tsv"])
def test_google(read, content):
    (jug,) = read(content)
    assert [v.id for v in jug.variants] == ["j-s", "j-l"]
    assert jug.as_dry_run() == {
        "id": "j",
        "title": "Biały & jug",
        "images": ["http://h/1", "http://h/2,x", "http://h/3", "http://h/4"],
        "tags": ["color:gold", "color:white", "material:clay"],
        "categories": [["Home", "Jugs"]],
        "description": "",
        "attributes": {},
    }


def test_magento(read):
    text = (
        "sku,store_view_code,name,categories,base_image,additional_images,"
        "additional_attributes,configurable_variations\n"
        'J-R,,Jug red,,/j/red.jpg,,"size=S,color=Red,spout=Long",\n'
        'J-B,,Jug blue,,/j/blue.jpg,,"size=S,color=Blue,spout=Long",\n'
        "J,fr,Pichet,,no_selection,,,\n"
        'J,,Jug,"Default Category/Home/Jugs, pots,Default Category/Hot\\/cold,Default Category",'
        '/j/blue.jpg,"/j/a.jpg,/j/b.jpg","has_options=1,material=Clay&reg;|Tin, raw,sale=Yes",'
        '"sku=J-R,color=Red,spout=Long|sku=J-B,color=Blue,spout=Long|sku=J-C,spout=Short"\n'
        'J-C,,Jug blue,,/j/blue.jpg,,"size=S,color=Blue,spout=Short",\n'
    )
    (jug,) = read(text)
    assert [v.id for v in jug.variants] == ["J-R", "J-B", "J-C"]
    assert jug.as_dry_run() == {
        "id": "J",
        "title": "Jug",
        "images": ["/j/blue.jpg", "/j/a.jpg", "/j/b.jpg", "/j/red.jpg"],
        "tags": ["color:blue", "material:clay®", "material:tin, raw"],
        "categories": [["Home", "Jugs, pots"], ["Hot/cold"]],
        "description": "",
        "attributes": {},
    }
    assert "sale:Yes" in read(text, tag_columns=["sale"])[0].tags
