"""Prints every leaf of a shop's proposed menu, named from words alone, for a reader to judge."""

import argparse
import random
import re
from collections import Counter
from pathlib import Path

from benchmarks.shops import SHOPS, shop, shop_rows, true_path

_TITLES_SHOWN = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--shop", choices=SHOPS, default=SHOPS[0])
    parser.add_argument("--without-photos", action="store_true", help="also group by words alone")
    parser.add_argument("--standard", type=Path, help="Google's or Shopify's list, to name by")
    arguments = parser.parse_args()
    rows = {row["id"]: row for row in shop_rows(arguments.shop, arguments.data)}
    brands = {row.get("brand", "").casefold() for row in rows.values()} - {""}
    with shop(arguments.shop, arguments.data, not arguments.without_photos) as client:
        if arguments.standard:
            client.operations.wait(client.standards.load(arguments.standard.read_bytes()))
        client.operations.wait(client.tree.build(fresh=True))
        nodes = list(client.tree.nodes())[1:]
        members = {n.id: sorted(client.tree.items(n.id)) for n in nodes if not n.child_count}
    for node in nodes:
        print(f"{'  ' * (node.depth - 1)}{node.name} ({node.size})")
        if own := [rows[item] for item in members.get(node.id, ())]:
            kinds = Counter(true_path(arguments.shop, row)[-1] for row in own).most_common(3)
            drawn = random.Random(0).sample(own, min(_TITLES_SHOWN, len(own)))
            indent = "  " * node.depth
            print(f"{indent}truly: {', '.join(f'{kind} {count}' for kind, count in kinds)}")
            print(f"{indent}drawn: {' | '.join(row['title'] for row in drawn)}")
    names = [node.name.casefold() for node in nodes]
    numbered = sum(bool(re.search(r"\d", name)) for name in names)
    branded = [n for n in names if any(re.search(rf"\b{re.escape(b)}\b", n) for b in brands)]
    print(f"\n{len(members)} leaves of {len(nodes)} nodes; {numbered} names with a number")
    print(f"Names that hold a word which is also a brand: {', '.join(branded) or 'none'}")


if __name__ == "__main__":
    main()
