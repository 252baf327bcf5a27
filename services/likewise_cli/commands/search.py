"""`likewise similar`, `search` and `export vectors`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

import click

from likewise import Client
from likewise.attributes import attributes_of
from likewise.v1 import search_pb2 as pb
from likewise.v1.catalog_pb2 import Item
from likewise_cli.groups import cli, export
from likewise_cli.output import json_option, output_option, print_json, print_table, replacing
from likewise_cli.progress import settle
from likewise_cli.target import Target, pass_target

_INDEXING = ("embedding", "search")

limit_option = click.option(
    "--limit", "-n", default=10, type=click.IntRange(1, 1000), help="How many.", show_default=True
)
tag_option = click.option(
    "--tag", "tags", multiple=True, help="Only items with this tag, or in this category:PATH."
)
node_option = click.option("--node", default="", help="Only items under this node of the tree.")


@cli.command()
@click.argument("query", metavar="ID_OR_IMAGE", required=False)
@click.option("--text", default="", help="A title to search by, alone or with a photo.")
@click.option(
    "--vector",
    type=click.File(encoding="utf-8-sig"),
    help="A file of numbers: a vector like those of the items.",
)
@limit_option
@tag_option
@node_option
@json_option
@pass_target
def similar(
    target: Target,
    query: str | None,
    text: str,
    vector: TextIO | None,
    limit: int,
    tags: Sequence[str],
    node: str,
    as_json: bool,
) -> None:
    """List the items most like an item or a photo. An id wins over a file of the same name."""
    values = _read_vector(vector) if vector else []
    if query is None and not text and not values:
        raise click.UsageError("give an item's id, a photo, --text or --vector")
    with target.connect() as client:
        if not target.server:
            settle(client, _INDEXING)
        # os.path, because an id may be too long for Path.is_file to look at.
        is_photo = query and os.path.isfile(query) and not client.items.get_many([query])  # noqa: PTH113
        asked = Path(query).read_bytes() if query and is_photo else query
        matches = client.search.similar(
            asked, limit, text=text, vector=values, tags=tags, node_id=node, details=True
        )
        _name_unknown_tags(client, () if matches else tags)
    _print_matches(matches, as_json)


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
    """List the items that best fit some words, such as a phrase or a model number."""
    with target.connect() as client:
        if not target.server:
            settle(client, _INDEXING)
        matches = client.search.text(text, limit, tags=tags, node_id=node, details=True)
        _name_unknown_tags(client, () if matches else tags)
    _print_matches(matches, as_json)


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


def _read_vector(file: TextIO) -> list[float]:
    try:
        return [
            float(number) for number in file.read().strip().strip("[]").replace(",", " ").split()
        ]
    except ValueError as error:
        raise click.UsageError(f"--vector: {file.name} must hold only numbers ({error})") from None


def _name_unknown_tags(client: Client, tags: Sequence[str]) -> None:
    for tag in tags:
        if tag.strip() and not client.tags.is_known(tag):
            click.echo(f"No item has the tag {tag!r}. See `likewise tags list`.", err=True)


def _print_matches(matches: list[pb.Match], as_json: bool) -> None:
    if as_json:
        print_json(
            [
                {
                    "id": m.item_id,
                    "distance": m.distance,
                    "title": m.title,
                    "attributes": attributes_of(Item(attributes=m.attributes)),
                }
                for m in matches
            ]
        )
    else:
        rows = ((match.item_id, f"{match.distance:.3f}", match.title) for match in matches)
        print_table(["id", "distance", "title"], rows)
