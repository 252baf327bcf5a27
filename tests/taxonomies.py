"""Reading a client's tree in tests, while checking what must hold of every tree."""

from typing import NamedTuple

from likewise.v1.hierarchy_pb2 import Tree


class Seen(NamedTuple):
    id: str
    name: str
    parent: str
    items: set[str]
    is_leaf: bool


def checked(client, published=False) -> dict[str, Seen]:
    """Every node of the exported tree."""
    nodes = {}

    def visit(node, parent):
        assert ("children" in node) != ("items" in node)
        children = node.get("children", [])
        items = node.get("items") or [item for c in children for item in visit(c, node["id"])]
        assert node["size"] == len(items) == len(set(items))
        assert len({child["name"].casefold() for child in children}) == len(children)
        assert node["name"]
        assert node["id"] not in nodes
        nodes[node["id"]] = Seen(node["id"], node["name"], parent, set(items), not children)
        return items

    assert len(visit(client.tree.export(published=published), "")) == (
        client.tree.get(published=published).item_count
    )
    return nodes


def leaf_of(client, published=False) -> dict[str, str]:
    leaves = (node for node in checked(client, published).values() if node.is_leaf)
    return {item: leaf.id for leaf in leaves for item in leaf.items}


def rebuild(client, **options) -> Tree:
    return client.operations.result(client.tree.build(**options), Tree)
