import json
import random

import pytest

from likewise.search import quote
from likewise_formats.filters import (
    ATTRIBUTE,
    DEEPEST,
    LONGEST,
    And,
    Comparison,
    FilterError,
    Not,
    comparisons,
    parse_filter,
)
from tests import filter_model


def shape(parsed):
    if isinstance(parsed, Comparison):
        return f"{parsed.name or parsed.field}{parsed.operator}{parsed.value}"
    if isinstance(parsed, Not):
        return f"~{shape(parsed.part)}"
    return "[" + ("&" if isinstance(parsed, And) else "|").join(map(shape, parsed.parts)) + "]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a=1 AND b=2 OR c=3", "[a=1&[b=2|c=3]]"),
        ("a=1 OR b=2 AND c=3", "[[a=1|b=2]&c=3]"),
        ("NOT a=1 OR b=2", "[~a=1|b=2]"),
        ("(a=1 AND b=2) or -c>=-3", "[[a=1&b=2]|~c>=-3]"),
        ("a<1 b:* NOT(c:x)", "[a<1&b:*&~c=x]"),
        ("id != (a-1 OR 'b 2')", "~[id=a-1|id=b 2]"),
        ("tags:(wool AND NOT colour:red)", "[tag=wool&~tag=colour:red]"),
        ("Brand\u00a0= \u201cLois Caron\u201d\r\n", "brand=Lois Caron"),
        ("brand = Levi's AND state = or", "[brand=Levi's&state=or]"),
        ("origin = x AND notes = y OR android = z", "[origin=x&[notes=y|android=z]]"),
        ("attributes.or = 1", "or=1"),
        (" \n", "[]"),
    ],
)
def test_how_a_filter_is_read(text, expected):
    assert shape(parse_filter(text)) == expected


@pytest.mark.parametrize(
    ("text", "position", "cause"),
    [
        ("price <", 8, "expected a value, but it ends"),
        ("price < 30 AND", 15, "expected a name"),
        ("price < AND a = 1", 9, "expected a value"),
        ("price == 30", 8, "expected a value"),
        ("price < 29,99", 11, "1299.5"),
        ("in_stock", 9, "after 'in_stock'"),
        ("brand = Lois Caron", 14, "in quotes"),
        ("category = Home > Mugs", 17, "in quotes"),
        ("brand = (Lois Caron)", 15, "expected AND or OR"),
        ("brand = Ac*", 11, "no wildcards"),
        ("a = 1 && b = 2", 7, "expected AND or OR"),
        ('a = "x', 5, "never closed"),
        ('a = "x\\', 5, "never closed"),
        ("a = 1 AND (b = 2", 11, "never closed"),
        ("a = 1)", 6, "closes nothing"),
        ("()", 2, "expected a name"),
        ("NOT NOT a = 1", 5, "expected a name"),
        ("a = 1 AND tag > 3", 11, "tag takes only"),
        ("size.width = 3", 1, "attributes.NAME"),
        (r'a = "C:\Users"', 8, "no escape"),
        (r'a = "\ud83d"', 6, "half of a character"),
        ("(" * 1000, DEEPEST + 1, "nested"),
        ("a = " + "(" * 1000, DEEPEST + 5, "nested"),
        ("id=1 " * 200 + "a=1 " * 101, 1403, "100 values"),
        ("a=1 " * LONGEST, LONGEST + 1, "longer"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named_with_its_position(text, position, cause):
    with pytest.raises(FilterError, match=f"at position {position}: ") as caught:
        parse_filter(text)
    assert cause in str(caught.value)


def test_any_quoted_text_stays_one_value():
    rng = random.Random(0)
    pieces = ['"', "'", "\\", "\\u0041", " OR ", "(", ")", "*", "\n", "\0", "\u201d", "😀", "a=1"]
    for _ in range(500):
        value = "".join(rng.choices(pieces, k=rng.randrange(6)))
        for written in (quote(value), json.dumps(value)):
            parsed = parse_filter(f"brand = {written} AND a = 1")
            assert [c.value for c in comparisons(parsed, ATTRIBUTE)] == [value, "1"]


def test_a_damaged_filter_is_read_or_refused_at_a_position_within_it():
    rng, refused = random.Random(0), 0
    for _ in range(2000):
        text = filter_model.expression(rng, 1)[0]
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(['"', "\\", "(", ")", "-", " ", "*", ""]) + text[at + 2 :]
        try:
            parse_filter(text)
        except FilterError as error:
            assert 1 <= error.position <= len(text) + 1
            refused += 1
    assert 500 < refused < 1900
