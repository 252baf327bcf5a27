"""Descriptions, feeds without photos, and supplied vectors."""

import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from likewise_formats import limits
from likewise_formats.descriptions import plain_text
from likewise_formats.errors import FormatError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ("<p>Two\nlines</p><ul><li>a<li>b&nbsp;&amp; c</ul>", "Two lines\na\nb & c"),
        ("Wa<b>rm</b><br/>wool<style>p{}</style><script>x<y</script><!-- no -->", "Warm\nwool"),
        ("<table><tr><td>Size</td><td>M</td></tr></table>", "Size M"),
        ("&lt;p&gt;Salt &amp;amp; sea&lt;/p&gt;", "Salt & sea"),
        ("<p>Type &lt;b&gt;</p>", "Type <b>"),
        ("<Limited> a <b and c> d, salt&notes &eacute;", "<Limited> a <b and c> d, salt&notes é"),
        ("One\r\n\r\n  two", "One\ntwo"),
        ("<p><![if !x]>Word<![endif]><![odd]></p>", "Word"),
        ('<p>Cut <a href="http://sh', "Cut"),
        pytest.param(f'<img src="data:;base64,{"A" * 300_000}">Jug', "Jug", id="embedded photo"),
        pytest.param("jug " * 9000, ("jug " * 1250).strip(), id="too long"),
    ],
)
def test_plain_text(cell, text):
    assert plain_text(cell) == text


@seeded
@given(st.text("ab<>&;#/ é\"'"))
def test_any_text_survives_being_written_as_html(text):
    assert plain_text(f"<p>{html.escape(text)}</p>") == " ".join(text.split())


@seeded
@given(st.lists(st.sampled_from([*"<>![]-&#;x \0\n", "<p>", "<![", "<!--", "<script>", "&#0;"])))
def test_broken_html_gives_storable_text(pieces):
    text = plain_text("<p>" + "".join(pieces))
    assert "\0" not in text and len(text) <= limits.DESCRIPTION_CHARACTERS


@pytest.mark.parametrize(
    "content",
    [
        "id,name,Description,image\nj,Jug,<p>Clay</p>1 l,a.jpg\n",
        '{"id": "j", "title": "Jug", "description": ["Clay", "1 l"], "image": "a.jpg"}',
        "Handle,Title,Body (HTML),Image Src\nj,,,b.jpg\nj,Jug,Clay<br>1 l,a.jpg\n",
        (
            "SKU,Name,Short description,Description,Images,Parent\nv,Red,,Other,,j\n"
            "j,Jug,[vc_row]<b>Clay</b>\\n1 l[/vc_row],,a.jpg,\n"
        ),
        (
            "sku,store_view_code,name,description,base_image\nj,fr,Pichet,Argile,\n"
            "j,,Jug,<p>Clay{{media url=a.jpg}}</p><p>1 l</p>,a.jpg\n"
        ),
        (
            "<rss xmlns:g='http://base.google.com/ns/1.0'><item><g:id>j</g:id><title>Jug</title>"
            "<description><![CDATA[Clay<br>1 l]]></description>"
            "<g:image_link>a</g:image_link></item>"
            "</rss>"
        ),
    ],
    ids=["csv", "json", "shopify", "woocommerce", "magento", "google"],
)
def test_every_format_gives_words(read, content):
    assert [(p.id, p.title, p.description) for p in read(content)] == [("j", "Jug", "Clay\n1 l")]


def test_a_named_description_column_leaves_a_stores_feed_its_own(read):
    text = "Handle,Title,Body (HTML),Story,Image Src,Type\nj,Jug,No,Yes,a.jpg,Jugs\n"
    (jug,) = read(text, description_column="story")
    assert (jug.description, jug.store_fields["Handle"]) == ("Yes", "j")


@pytest.mark.parametrize(
    "content",
    [
        "id,name,price\nj,Jug,9.50\n,Total,9.50\n",
        "Handle,Title,Variant Price\nj,Jug,12\nj,,9.50\n",
        "SKU,Name,Parent,Regular price\nj,Jug,,\nv,Red jug,j,9.50\n",
        "id,item_group_id,title,link,price\nv,j,Jug,,9.50 EUR\n",
        "sku,name,price,configurable_variations\nj,Jug,0,sku=v\nv,Red jug,9.50,\n",
    ],
    ids=["generic", "shopify", "woocommerce", "google", "magento"],
)
def test_a_feed_needs_no_image_column_on_request(read, content):
    (jug,) = read(content, without_photos=True)
    assert (jug.id, jug.title, jug.attributes["price"].plain) == ("j", "Jug", 9.5)
    assert jug.has_only_words
    with pytest.raises(FormatError, match="image"):
        read(content)


def test_vectors(read):
    cells = ["[1, -0.5, 2e-1]", "1 -0.5  0.2", "1;-0.5;0.2", "1,nan,2", "0 0", "0,1 0,2", "1,,2"]
    text = "id,v\n" + "".join(f'{n},"{cell}"\n' for n, cell in enumerate(cells))
    products = read(text, vector_column="v")
    assert [p.vector for p in products[:3]] == [[1, -0.5, 0.2]] * 3
    for product, cause in zip(products[3:], ["NaN", "zeros", "'1 0'", "gap"], strict=True):
        assert cause in product.problem
    good, bad = read('{"id": 1, "v": [1, 0.5]}\n{"id": 2, "v": [1, NaN]}', vector_column="v")
    assert (good.vector, "NaN" in bad.problem) == ([1, 0.5], True)
