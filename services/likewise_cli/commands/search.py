"""`likewise similar`, `search`, `duplicates` and `export vectors`."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from likewise import Client
from likewise.v1 import search_pb2 as pb
from likewise_cli.groups import cli, export
from likewise_cli.output import json_option, output_option, print_json, print_table, replacing
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target

_INDEXING = ("embedding", "search")

limit_option = click.option(
    "--limit", "-n", default=10, type=click.IntRange(1, 1000), help="How many.", show_default=True
)
tag_option = click.option("--tag", "tags", multiple=True, help="Only items with this tag.")
node_option = click.option("--node", default="", help="Only items under this node of the tree.")


@cli.command()
@click.argument("query", metavar="ID_OR_IMAGE")
@limit_option
@tag_option
@node_option
@json_option
@pass_target
def similar(
    target: Target, query: str, limit: int, tags: Sequence[str], node: str, as_json: bool
) -> None:
    """List the items most like an item or a photo. An id wins over a file of the same name."""
    with target.connect() as client:
        if not target.server:
            settle(client, _INDEXING)
        # os.path, because an id may be too long for Path.is_file to look at.
        is_photo = os.path.isfile(query) and not client.items.get_many([query])  # noqa: PTH113
        asked = Path(query).read_bytes() if is_photo else query
        _print_matches(
            client, client.search.similar(asked, limit, tags=tags, node_id=node), as_json
        )


@cli.command()
@click.argument("text")
@limit_option
@tag_option
@node_option
@json_option
@pass_target
def search(
    target: Target, text: str, limit: int, tags: Sequence[str], node: str, as_json: bool
) -> None:
    """List the items that best fit some words. Needs LIKEWISE_TEXT_MODEL."""
    with target.connect() as client:
        if not target.server:
            settle(client, _INDEXING)
        _print_matches(client, client.search.text(text, limit, tags=tags, node_id=node), as_json)


@cli.command()
@click.option("--distance", type=click.FloatRange(0, 1), default=0.0, help="[default: 0.25]")
@json_option
@pass_target
def duplicates(target: Target, distance: float, as_json: bool) -> None:
    """List groups of items with near-identical photos."""
    with target.connect() as client:
        settle(client, ["embedding"])
        follow(client, client.search.find_duplicates(distance), pb.DuplicateScan)
        groups = list(client.search.duplicates())
    if as_json:
        print_json(groups)
    else:
        rows = ((f"{group.distance:.3f}", ", ".join(group.item_ids)) for group in groups)
        print_table(["distance", "items"], rows)


@export.command()
@output_option
@pass_target
def vectors(target: Target, output: Path) -> None:
    """Arrays `ids` and `vectors` (.npz). Euclidean distance is the live metric."""
    import numpy as np

    with target.connect() as client:
        settle(client, [*_INDEXING, "training"])
        ids, values = client.search.vectors()
    with replacing(output) as path, path.open("wb") as file:
        np.savez(file, ids=np.array(ids, dtype=str), vectors=values)


def _print_matches(client: Client, matches: list[pb.Match], as_json: bool) -> None:
    items = client.items.get_many([match.item_id for match in matches])
    rows = [(m.item_id, m.distance, items[m.item_id].title) for m in matches if m.item_id in items]
    if as_json:
        print_json([{"id": i, "distance": distance, "title": title} for i, distance, title in rows])
    else:
        print_table(["id", "distance", "title"], ((i, f"{d:.3f}", title) for i, d, title in rows))
