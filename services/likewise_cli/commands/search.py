"""`likewise similar`, `search`, `export related` and `export vectors`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TextIO, TypeVar, Unpack

import click

from likewise import Client
from likewise.attributes import attributes_of
from likewise.search import WholeNarrowing
from likewise.v1 import search_pb2 as pb
from likewise.v1.catalog_pb2 import Item
from likewise_cli.groups import cli, export
from likewise_cli.output import json_option, output_option, print_json, print_table, replacing
from likewise_cli.progress import bar, settle
from likewise_cli.target import Target, pass_target
from likewise_domain import related_tables
from likewise_formats import filters
from likewise_formats.safe_csv import write_rows

Command = TypeVar("Command", bound=Callable[..., Any])

_INDEXING = ("embedding", "search")

limit_option = click.option(
    "--limit", "-n", default=10, type=click.IntRange(1, 1000), help="How many.", show_default=True
)
_NARROWING = (
    click.option(
        "--filter",
        default="",
        metavar="EXPR",
        help="Only items that meet this, such as 'price < 30 AND in_stock = true'.",
    ),
    click.option(
        "--tag", "tags", multiple=True, help="Only items with this tag, or in this category:PATH."
    ),
    click.option("--node", default="", help="Only items under this node of the tree."),
    click.option("--published", is_flag=True, help="Nodes are those of the published tree."),
    click.option("--exclude", multiple=True, metavar="ID", help="Leave this item out."),
    click.option("--max-distance", type=click.FloatRange(0), help="Only items this near."),
    click.option(
        "--one-per", default="", metavar="ATTRIBUTE", help="Only the nearest for each value of it."
    ),
    click.option(
        "--without-duplicates",
        is_flag=True,
        help="Only the nearest of each group that `likewise duplicates` found.",
    ),
)


def narrowing_options(command: Command) -> Command:
    for option in reversed(_NARROWING):
        command = option(command)
    return command


@cli.command()
@click.argument("query", metavar="ID_OR_IMAGE", required=False)
@click.option("--text", default="", help="A title to search by, alone or with a photo.")
@click.option(
    "--vector",
    type=click.File(encoding="utf-8-sig"),
    help="A file of numbers: a vector like those of the items.",
)
@click.option("--with", "others", multiple=True, metavar="ID", help="Another item of a basket.")
@limit_option
@narrowing_options
@json_option
@pass_target
def similar(
    target: Target,
    query: str | None,
    text: str,
    vector: TextIO | None,
    others: Sequence[str],
    limit: int,
    node: str,
    as_json: bool,
    **narrowing: Any,
) -> None:
    """List the items most like an item or a photo. An id wins over a file of the same name."""
    values = _read_vector(vector) if vector else []
    if query is None and not (text or values or others):
        raise click.UsageError("give an item's id, a photo, --text or --vector")
    with target.connect() as client:
        if not target.server:
            settle(client, _INDEXING)
        # os.path, because an id may be too long for Path.is_file to look at.
        is_photo = query and os.path.isfile(query) and not client.items.get_many([query])  # noqa: PTH113
        asked: str | bytes | list[str] | None = query
        if query and is_photo:
            asked = Path(query).read_bytes()
        if others:
            asked = _basket(client, [*filter(None, [query]), *others])
        matches = client.search.similar(
            asked, limit, text=text, vector=values, node_id=node, details=True, **narrowing
        )
        _advise(client, bool(matches), **narrowing)
    _print_matches(matches, as_json)


@cli.command()
@click.argument("text")
@limit_option
@narrowing_options
@json_option
@pass_target
def search(
    target: Target, text: str, limit: int, node: str, as_json: bool, **narrowing: Any
) -> None:
    """List the items that best fit some words, such as a phrase or a model number."""
    with target.connect() as client:
        if not target.server:
            settle(client, _INDEXING)
        matches = client.search.text(text, limit, node_id=node, details=True, **narrowing)
        _advise(client, bool(matches), **narrowing)
    _print_matches(matches, as_json)


@export.command()
@click.option(
    "--limit", "-n", default=10, type=click.IntRange(1, 100), help="For each.", show_default=True
)
@narrowing_options
@output_option
@pass_target
def related(target: Target, limit: int, node: str, output: Path, **narrowing: Any) -> None:
    """Every item's look-alikes (.csv): id, rank, related_id, distance.

    The filter applies to the related items. An item that it does not keep still gets its list.
    """
    with target.connect() as client:
        settle(client, [*_INDEXING, "training"])
        with (
            bar("Comparing", None, delay=1) as progress,
            replacing(output) as path,
            path.open("w", encoding="utf-8", newline="") as file,
        ):

            def show(done: int, total: int) -> None:
                progress.total = total
                progress.update(done - progress.n)

            lists = client.search.related(limit, on_progress=show, node_id=node, **narrowing)
            count = write_rows(file, related_tables.HEADER, related_tables.rows_of(lists))
        _advise(client, bool(count), **narrowing)
    click.echo(f"Wrote {count:,} rows for {progress.total:,} items to {output}.", err=True)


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


def _basket(client: Client, ids: list[str]) -> list[str]:
    """The service would pass over an unknown id, which here is rather a slip."""
    if unknown := set(ids) - client.items.get_many(ids).keys():
        raise click.ClickException(f"the catalog has no item {min(unknown)!r}; --with takes ids")
    return ids


def _advise(client: Client, found_any: bool, **narrowing: Unpack[WholeNarrowing]) -> None:
    named = [*narrowing["tags"], *filters.tags_named(narrowing["filter"])]
    for tag in () if found_any else named:
        if tag.strip() and not client.tags.is_known(tag):
            click.echo(f"No item has the tag {tag!r}. See `likewise tags list`.", err=True)
    if narrowing["without_duplicates"] and not next(client.search.duplicates(), None):
        click.echo("No duplicates are known. `likewise duplicates` looks for them.", err=True)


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
                | ({"like": m.like_item_id} if m.like_item_id else {})
                for m in matches
            ]
        )
    elif any(match.like_item_id for match in matches):
        cells = ((m.item_id, f"{m.distance:.3f}", m.like_item_id, m.title) for m in matches)
        print_table(["id", "distance", "like", "title"], cells)
    else:
        rows = ((match.item_id, f"{match.distance:.3f}", match.title) for match in matches)
        print_table(["id", "distance", "title"], rows)
