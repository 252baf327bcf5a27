import pytest

from likewise_gateway.web.wording import in_plain_words


@pytest.mark.parametrize(
    ("message", "plain"),
    [
        ("the tree has no item 'tree item'", "the taxonomy has no product 'tree item'"),
        ("an item's node is \"Kid's tree\"", "a product's group is \"Kid's tree\""),
        ("item.jpg and tree/item are no items", "item.jpg and tree/item are no products"),
        (
            "the lens 'a' has no published tree; run `likewise tree publish` first",
            "the lens 'a' has no published taxonomy",
        ),
        (
            "Likewise at 127.0.0.1:1 is not available: no route",
            "Likewise is not answering just now",
        ),
    ],
)
def test_a_page_says_it_in_its_own_words_and_leaves_the_users_text(message, plain):
    assert in_plain_words(message) == plain
