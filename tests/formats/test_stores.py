"""The exports of each store, as written and after a spreadsheet has saved them again."""

import json

import pytest

from likewise_formats.errors import FormatError, MissingColumn
from likewise_formats.sources import SourceOptions, open_source
from tests.formats.spreadsheets import as_csv, as_ods, as_xlsx, rows_of

A, B, C = (f"http://h/{name}.jpg" for name in "abc")


def product(item_id, title, images, categories=(), tags=(), **attributes):
    return {
        "id": item_id,
        "title": title,
        "images": images,
        "tags": list(tags),
        "categories": [path.split(" > ") for path in categories],
        "description": "",
        "attributes": attributes,
    }


def in_any_language():
    header = [f"Ж{number}" for number in range(40)]
    header[0], header[19:23] = "ID", [f"Ж{number} (cm)" for number in range(19, 23)]
    rows = [
        {0: "7", 1: "variable", 2: "jug", 4: "Jug", 27: "Home > Jugs", 28: "clay", 30: A},
        {0: "8", 1: "variation", 4: "Jug, red", 26: "9.5", 30: B, 33: "id:7"},
    ]
    lines = [header, *([(row | {7: "visible"}).get(at, "") for at in range(40)] for row in rows)]
    return as_csv(lines, ",", "utf-8").decode()


JUG = product("jug", "Jug", [A, B], ["Home > Jugs"], ["clay"], price=9.5)
EXPORTS = {
    "woocommerce in Spanish": (
        (
            "ID,Tipo,SKU,Nombre,Precio normal,Categorías,Etiquetas,Imágenes,Superior\n"
            f"7,variable,jug,Jug,,Home > Jugs,clay,{A},\n8,variation,,Jug rojo,9.5,,,{B},id:7\n"
        ),
        [JUG],
    ),
    "woocommerce in any language": (in_any_language(), [JUG]),
    "shopify": (
        (
            "Handle,Title,Type,Tags,Option1 Value,Variant Price,Image Src,Image Position\n"
            f"jug,Jug,Home > Jugs,clay,S,9.5,{B},2\njug,,,,M,12,{A},1\n"
        ),
        [JUG],
    ),
    "google": (
        (
            "id\titem_group_id\ttitle\timage_link\tproduct_type\tgoogle_product_category\n"
            f"s\tjug\tJug\t{A}\tJugs\tHome\nt\t\tTea\t{B}\t\tFood, Beverages > Tea\n"
            f"u\t\tUrn\t{C}\t\t696\n"
        ),
        [
            product("jug", "Jug", [A], ["Jugs"]),
            product("t", "Tea", [B], ["Food, Beverages > Tea"]),
            product("u", "Urn", [C]),
        ],
    ),
    "meta": (
        (
            "# Required | id,# Optional | group,# Required | name,# Required | photo,# tag,# tag\n"
            "id,item_group_id,title,image_link,product_tags[0],product_tags[1]\n"
            f"s,jug,Jug,{A},clay,\nm,jug,Jug,{B},clay,tall\n"
        ),
        [product("jug", "Jug", [A, B], [], ["clay", "tall"])],
    ),
    "magento with pipes": (
        (
            "sku,name,categories,base_image,additional_images,additional_attributes\n"
            "J,Jug,Default Category/Hot | cold|Default Category/Sale,/a.jpg,/b.jpg|/c.jpg,"
            "color=Red|Blue|material=Clay&reg;\n"
        ),
        [
            product(
                "J",
                "Jug",
                ["/a.jpg", "/b.jpg", "/c.jpg"],
                ["Hot | cold", "Sale"],
                ["color:blue", "color:red", "material:clay®"],
            )
        ],
    ),
    "magento1": (
        (
            "sku,_store,name,_category,image,_media_image,_super_products_sku\n"
            "J-S,,Jug S,,no_selection,/c.jpg,\nJ,,Jug,Home/Jugs,/a.jpg,/a.jpg,\n"
            ",fr,Pichet,Sale,,/b.jpg::Side,J-S\n"
        ),
        [product("J", "Jug", ["/a.jpg", "/b.jpg", "/c.jpg"], ["Home > Jugs", "Sale"])],
    ),
    "wix": (
        (
            "handleId,fieldType,name,productImageUrl,collection,sku,price,inventory\n"
            "product_1,Product,Jug,1_a~mv2.jpg;1_b~mv2.png,Hot/cold;Sale,,9.5,\n"
            "product_1,Variant,,,,J-S,,OutOfStock\nproduct_1,Variant,,,,J-M,,InStock\n"
            "product_2,Product,Cup,wix:image://v1/1_c~mv2.jpg/cup.jpg#originWidth=9,,CUP,,\n"
        ),
        [
            product(
                "product_1",
                "Jug",
                ["1_a~mv2.jpg", "1_b~mv2.png"],
                ["Hot/cold", "Sale"],
                price=9.5,
                in_stock=True,
            ),
            product("CUP", "Cup", ["1_c~mv2.jpg"]),
        ],
    ),
    "wix with media rows": (
        (
            "handle,fieldType,name,categorySlugs,media,sku\n"
            f"jug,PRODUCT,Jug,jugs,,\njug,VARIANT,,,,J-S\njug,MEDIA,,,{A},\njug,MEDIA,,,{B},\n"
        ),
        [product("jug", "Jug", [A, B], ["jugs"])],
    ),
    "etsy": (
        (
            "TITLE,TAGS,IMAGE1,IMAGE2,VARIATION 1 TYPE,SKU\n"
            f'Jug,"clay,tall",{A},{B},,\nCup,,{B},,,X\nBowl,,{C},,,X\nUrn,,{C},,,U\n'
        ),
        [
            product("Jug", "Jug", [A, B], [], ["clay", "tall"]),
            product("Cup", "Cup", [B]),
            product("Bowl", "Bowl", [C]),
            product("U", "Urn", [C]),
        ],
    ),
    "squarespace": (
        (
            "Product ID [Non Editable],Title,SKU,Price,Sale Price,On Sale,Stock,Categories,"
            "Hosted Image URLs\n"
            f'p1,Jug,J-S,12,0.5,No,0,"/home/jugs, /sale",{A} {B}\n,,J-M,14,9.5,Yes,Unlimited,,\n'
            f",Cup,CUP,,,,,,{C}\n"
        ),
        [
            product("p1", "Jug", [A, B], ["home > jugs", "sale"], price=9.5, in_stock=True),
            product("CUP", "Cup", [C]),
        ],
    ),
    "bigcommerce": (
        (
            "Item Type,Product ID,Product Name,Product Code/SKU,Price,Category,"
            "Product Image File - 1,Product Image URL - 1\n"
            f"Product,7,Jug,,9.5,Home/Hot\\/cold;Sale,a.jpg,{A}\n  SKU,8,[S]Size=L,J-L,,,,\n"
            f"  Rule,7,[S]Size=L,J-L,[ADD]2,,{B},\nProduct,8,Cup,CUP,,,c.jpg,\n"
        ),
        [
            product("7", "Jug", [A, B], ["Home > Hot/cold", "Sale"], price=9.5),
            product("CUP", "Cup", ["c.jpg"]),
        ],
    ),
    "bigcommerce with image rows": (
        (
            "Item,ID,Name,SKU,Categories,Variant Image URL,Internal Image URL (Export),"
            "Image is Thumbnail,Image Sort Order\n"
            f"Product,7,Jug,J,18;24,,,,\nVariant,1,,J-S,,{C},,,\n"
            f"Image,2,,,,,{B},false,0\nImage,3,,,,,{A},true,1\n"
        ),
        [product("J", "Jug", [A, B, C])],
    ),
    "prestashop": (
        (
            "Product ID;Name *;Categories (x,y,z...);Reference #;Tags (x,y,z...);"
            "Image URLs (x,y,z...)\n"
            f"1;Jug;Home/Jugs,Sale,12;;clay;{A},{B}\n2;Cup;;CUP;;{C}\n"
        ),
        [
            product("1", "Jug", [A, B], ["Home > Jugs", "Sale"], ["clay"]),
            product("CUP", "Cup", [C]),
        ],
    ),
    "amazon": (
        (
            "TemplateType=fptcustom\tVersion=2020.1\n"
            "Seller SKU\tProduct Name\tMain Image URL\tOther Image URL1\tParent SKU\n"
            "item_sku\titem_name\tmain_image_url\tother_image_url1\tparent_sku\n"
            f"J-S\tJug, small\t{A}\t{B}\tJ\nJ\tJug\t\t\t\nC\tCup\t{C}\t\t\n"
        ),
        [product("J", "Jug", [A, B]), product("C", "Cup", [C])],
    ),
    "ebay": (
        (
            "#INFO,Version=0.0.2,Template=listings,,,\n"
            "*Action(SiteID=UK|Country=GB|Currency=GBP),Custom label (SKU),*Category,*Title,"
            "Relationship,Item photo URL\n"
            f"Add,J,20625,Jug,,{A}\n,J-R,,,Variation,Red={B}\nAdd,,20625,Cup,,{B}|{C}\n"
        ),
        [product("J", "Jug", [A, B]), product("Cup", "Cup", [B, C])],
    ),
    "generic": (
        (
            "sku,name,image,image 2,tags,category,stock\n"
            f"jug,Jug,{A},NULL,clay; R&amp;D,Home > Jugs; Sale,\nTotal,Cereal,{B},n/a,,,\n"
            "Grand total:,2,,,,,7\n"
        ),
        [
            product("jug", "Jug", [A], ["Home > Jugs", "Sale"], ["clay", "r&amp;d"]),
            product("Total", "Cereal", [B]),
        ],
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_reads_the_same_however_it_was_saved(save, name):
    text, expected = EXPORTS[name]
    rows = rows_of(text)
    for content in (
        text,
        as_csv(rows, ";", "utf-8-sig"),
        as_csv(rows, "\t", "utf-16"),
        as_xlsx(rows),
        as_ods([["Notes"]], rows),
    ):
        with open_source(save(content)) as source:
            assert source.format == name.split()[0]
            assert [p.as_dry_run() for p in source if not p.problem] == expected
            assert sorted(source.ids()) == sorted(one["id"] for one in expected)


SHOPIFY = (
    "URL handle,Title,SEO title,Tags,Labels,Type,Product category,Option1 name,Option1 value,SKU,"
    "Product image URL,Swatch,Status,"
    "Ähnliche (product.metafields.shopify--discovery--product_recommendation.related_products)\n"
    f"jug,Jug,Tall jug,clay,a;b,Jugs,Home > Pitchers,Size,S,J-S,{A},{C},active,cup\n"
    f"jug,,,,,,,,M,,{B},,,\n"
)


@pytest.mark.parametrize(
    ("option", "changed"),
    [
        ({"title_column": "SEO title"}, {"title": "Tall jug"}),
        ({"tags_column": "Labels"}, {"tags": ["a", "b"]}),
        ({"category_column": "Type"}, {"categories": [["Jugs"]]}),
        ({"image_columns": ["Swatch"]}, {"images": [C]}),
        ({"id_column": "SKU"}, {"id": "J-S"}),
        ({"id_column": "URL handle"}, {}),
    ],
)
def test_a_column_option_changes_only_its_column(read, option, changed):
    (plain,), (jug,) = read(SHOPIFY), read(SHOPIFY, **option)
    assert jug.as_dry_run() == plain.as_dry_run() | changed
    assert jug.store_fields == plain.store_fields
    assert [(v.id, v.store_fields["Option1 Value"]) for v in jug.variants] == [
        ("J-S", "S"),
        ("", "M"),
    ]


def test_the_record_keeps_the_headers_that_an_update_needs(read):
    fields = read(SHOPIFY)[0].store_fields
    assert (fields["URL handle"], fields["Related products"]) == ("jug", "cup")
    assert fields["header:Related products"].startswith("Ähnliche")
    assert (fields["header:Option1 Value"], "Published" in fields) == ("Option1 value", False)
    fields = read(EXPORTS["woocommerce in Spanish"][0])[0].store_fields
    assert (fields["Tags"], fields["header:Tags"], fields["ID"]) == ("clay", "Etiquetas", "7")


def test_links_formulas_and_merged_cells_in_a_workbook(read):
    def change(sheet):
        sheet["D3"].hyperlink = A
        sheet["B3"].hyperlink = "http://h/products/1"
        for area in ("D2:E2", "A3:A4", "A5:E5", "A7:D7"):
            sheet.merge_cells(area)

    rows = [
        ["http://h/"],
        ["Category", "SKU", "Name", "Image", "", "Stock"],
        ["Jugs", "j", "Jug", "View", B],
        ["", '=HYPERLINK("http://h/products/2","c")', "Cup", '=_xlfn.IMAGE($A$1&"c.jpg")'],
        ["Seasonal"],
        ["", "a", "Urn", '=HYPERLINK(CONCATENATE(A1,B6,".jpg"),"View")'],
        ["Total", "", "", "", "", "3"],
    ]
    assert [(p.id, p.images, p.categories) for p in read(as_xlsx(rows, change))] == [
        ("j", [A, B], [["Jugs"]]),
        ("c", [C], [["Jugs"]]),
        ("a", [A], []),
    ]


def test_links_and_merged_cells_in_opendocument(read):
    merged = '<table:table-cell table:number-rows-spanned="2"><text:p>Jugs</text:p>'
    note = "<office:annotation><text:p>Check</text:p></office:annotation></table:table-cell>"
    link = f'<table:table-cell><text:p><text:a xlink:href="{A}">View</text:a></text:p>'
    formula = '<table:table-cell table:formula="of:=HYPERLINK([.D3];&quot;View&quot;)"/>'
    rows = [
        ["category", "sku", "image", "address"],
        [merged + note, "4006381333931", link + "</table:table-cell>"],
        ["<table:covered-table-cell/>", "0017", formula, B],
    ]
    assert [(p.id, p.images, p.categories) for p in read(as_ods(rows))] == [
        ("4006381333931", [A], [["Jugs"]]),
        ("0017", [B], [["Jugs"]]),
    ]


RECORD = {"sku": "jug", "name": "Jug", "images": [{"src": A}, {"src": B}], "tags": "clay"}
RECORD |= {"category": "Home > Jugs", "variants": [{"price": "12"}, {"price": "9.50"}]}
FIELDS = (
    f'<name>Jug</name><images><image><url>{A}</url><alt>Front</alt></image><image src="{B}"/>'
    '</images><tags><item>clay</item></tags><param name="category">Home/Jugs</param>'
    "<price>9.50</price>"
)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORD),
        json.dumps({"count": 1, "products": [RECORD]}, indent=1),
        json.dumps({"name": "Shop", "data": {"Artikel": {"edges": [{"node": RECORD}]}}}),
        json.dumps({"products": [RECORD | {"notes": "x" * 1_100_000}]}),
        f'<shop><name>Shop</name><products><Product id="jug">{FIELDS}</Product></products></shop>',
        f"<export><name>Shop</name><url>h</url><ware><sku>jug</sku>{FIELDS}</ware></export>",
    ],
    ids=["lines", "products", "nested", "long", "product element", "any element"],
)
def test_json_and_xml_of_any_making(read, content):
    assert [p.as_dry_run() for p in read(content)] == [JUG]


@pytest.mark.parametrize(
    "content",
    [
        "id,sku,title,image1,tags,materials\n7,J,Jug,a.jpg,,clay\n",
        "id,sku,image,small_image,thumbnail\n7,J,a.jpg,s.jpg,t.jpg\n",
        '{"sizes": [{"name": "S"}], "code": 7, "file": "a.jpg"}\n' * 2,
    ],
)
def test_a_table_that_only_resembles_an_export_is_read_plainly(read, content):
    assert [(p.id, p.images) for p in read(content)] == [("7", ["a.jpg"])]


def test_a_list_that_is_cut_off_is_refused(read):
    with pytest.raises(FormatError, match="not valid JSON"):
        read(json.dumps({"products": [RECORD, RECORD]})[:-2])


def test_an_unknown_table_offers_its_columns(save):
    with pytest.raises(MissingColumn) as caught:
        open_source(save({"liste.csv": "Nr;Bild\n;\n01;a.jpg\n"}))
    assert caught.value.columns == [("Nr", "01"), ("Bild", "a.jpg")]
    with open_source(save("Nr;Bild\n01;a.jpg\n"), SourceOptions(image_columns=["Bild"])) as source:
        assert "id" not in source.columns


def test_a_variation_whose_parent_is_not_in_the_file_is_pointed_out(read):
    jug, stray = read(
        "ID,Type,SKU,Name,Images,Parent,Regular price\n"
        f"7,variable,jug,Jug,{A},,\n8,variation,jug-s,Jug,,jug,5\n9,variation,jug-l,Jug,{B},jgu,6\n"
    )
    assert jug.warnings == []
    assert stray.warnings == ["the file has only variations of 'jgu'; check their Parent"]
