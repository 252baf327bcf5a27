"""Random items and filters. Each filter comes with a plain function that says what it keeps."""

import json
import operator

from likewise.attributes import attributes_of, set_attributes
from likewise.v1 import catalog_pb2 as pb
from likewise.v1.search_pb2 import NodeItems

TYPES = {"price": "number", "in_stock": "flag", "brand": "text", "höhe": "number", "id": "text"}
NODES = [NodeItems(node="n1", item_ids=map(str, range(0, 60, 3))), NodeItems(node="Empty > Node")]

_TEXTS = ["Acme", 'x" OR price > "0', "AND", "Levi's", "a\\b*", "30", "Ünï (1)", "u" * 99, "u" * 98]
_NUMBERS = [-2.5, 0, 0.1, 19.99, 30, 1e6]
_TAGS = ["sale", "colour:olive", "NOT", "a b"]
_PATHS = [("Home",), ("Home", "Mugs"), ("Home", "Mugs", "Tall"), ("Toys", "Age>3")]
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def items(rng, count):
    made = []
    for number in range(count):
        item = pb.Item(id=str(number), categories=[{"levels": p} for p in rng.sample(_PATHS, 1)])
        for tag in rng.sample(_TAGS, 2):
            state = rng.choice([pb.TAG_STATE_GIVEN, pb.TAG_STATE_ACCEPTED, pb.TAG_STATE_REJECTED])
            item.tags.add(tag=tag.casefold(), state=state)
        choices = {"number": _NUMBERS, "flag": [True, False], "text": _TEXTS}
        set_attributes(item, {n: rng.choice(choices[TYPES[n]]) for n in rng.sample([*TYPES], 4)})
        made.append(item)
    return made


def expression(rng, depth=2):
    """An AND of ORs with no parentheses around the ORs, since those bind more tightly."""
    factors = [
        [_term(rng, depth) for _ in range(rng.randint(1, 3))] for _ in range(rng.randint(1, 2))
    ]
    joint = rng.choice([" AND ", " and ", " ", "\nAND\t"])
    text = joint.join(" OR ".join(text for text, _ in terms) for terms in factors)
    return text, lambda item: all(any(holds(item) for _, holds in terms) for terms in factors)


def _term(rng, depth):
    text, holds = _comparison(rng)
    if depth and rng.random() < 0.3:
        text, holds = expression(rng, depth - 1)
        text = f"({text})"
    if rng.random() < 0.3:
        return rng.choice(["NOT ", "-"]) + text, lambda item: not holds(item)
    return text, holds


def _comparison(rng):
    name, values, has = rng.choice(_FIELDS)
    space, kind = rng.choice(["", " "]), rng.random()
    attribute = name.removeprefix("attributes.")
    if kind < 0.1 and name != "id" and attribute in TYPES:
        return f"{name}:*", lambda item: attribute in item.attributes
    if kind < 0.6 and TYPES.get(name) == "number":
        sign, bound = rng.choice([*_OPERATORS]), rng.choice(values)

        def compares(item):
            held = attributes_of(item).get(name)
            return held is not None and _OPERATORS[sign](held, bound)

        return f"{name}{space}{sign}{space}{bound}", compares
    chosen, sign = rng.sample(values, rng.choice([1, 1, 2])), rng.choice(["=", ":", "!="])
    written = " OR ".join(json.dumps(value, ensure_ascii=kind < 0.8) for value in chosen)
    text = f"{name}{space}{sign}{space}" + (f"({written})" if chosen[1:] else written)
    return text, lambda item: any(has(item, value) for value in chosen) != (sign == "!=")


def _attribute(name):
    def has(item, value):
        held = attributes_of(item).get(name)
        return held.lower() == value.lower() if isinstance(held, str) else held == value

    return has


def _has_tag(item, tag):
    return any(t.tag == tag.lower() and t.state != pb.TAG_STATE_REJECTED for t in item.tags)


def _is_under(item, path):
    return any(f"{' > '.join(p.levels)} > ".startswith(f"{path} > ") for p in item.categories)


_FIELDS = [
    ("price", _NUMBERS, _attribute("price")),
    ("höhe", _NUMBERS, _attribute("höhe")),
    ("in_stock", [True, False], _attribute("in_stock")),
    ("brand", [*_TEXTS, "ACME"], _attribute("brand")),
    ("attributes.id", _TEXTS, _attribute("id")),
    ("id", ["0", "1", "7", "nobody"], lambda item, value: item.id == value),
    ("tags", _TAGS, _has_tag),
    ("tags.colour", ["Olive", "red"], lambda item, value: _has_tag(item, f"colour:{value}")),
    ("category", ["Toys", "Mugs", *(" > ".join(path) for path in _PATHS)], _is_under),
    ("node", ["n1", "Empty > Node"], lambda item, node: node == "n1" and int(item.id) % 3 == 0),
]
