"""`likewise standard ...` and `export standard`."""

import itertools
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from likewise import Client
from likewise.standards import EXPORT_COLUMNS
from likewise.v1 import standards_pb2 as pb
from likewise_cli.groups import cli, export
from likewise_cli.output import (
    json_option,
    output_option,
    print_json,
    print_table,
    printable,
    replacing,
)
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target, target_options
from likewise_formats.safe_csv import write_rows
from likewise_formats.standards import MOST_BYTES, check_size

_MOST_FOUND = 50
_BEFORE_MAPPING = ["embedding", "search", "training", "hierarchy"]

standard_option = click.option(
    "--standard",
    "name",
    type=click.Choice(["google", "shopify"], case_sensitive=False),
    help="[default: the list that was loaded last]",
)


@cli.group()
@target_options
def standard() -> None:
    """Map the menu to Google's or Shopify's product categories."""


@standard.command()
@click.argument("source", metavar="FILE_OR_URL")
@json_option
@pass_target
def load(target: Target, source: str, as_json: bool) -> None:
    """Read Google's or Shopify's list of categories, and map the draft to it."""
    content = _read(source)
    with target.connect() as client:
        settle(client, _BEFORE_MAPPING)
        mapping = follow(client, client.standards.load(content), pb.StandardMapping)
    print_json(mapping) if as_json else click.echo(_summary(mapping))


@standard.command()
@standard_option
@json_option
@pass_target
def show(target: Target, name: str | None, as_json: bool) -> None:
    """Map the draft as it is now, and list each group's category."""
    with target.connect() as client:
        mapping = _mapped(client, name)
        groups = list(client.standards.groups(mapping.standard.name))
    if as_json:
        print_json({"mapping": mapping, "groups": groups})
        return
    click.echo(_summary(mapping))
    rows = ((g.node_id, g.size, g.path, _state(g), g.category.path) for g in groups)
    print_table(["id", "items", "group", "state", "category"], rows)


@standard.command()
@click.argument("words", nargs=-1, required=True)
@standard_option
@json_option
@pass_target
def find(target: Target, words: Sequence[str], name: str | None, as_json: bool) -> None:
    """List up to 50 categories whose path holds all WORDS."""
    with target.connect() as client:
        matching = client.standards.categories(" ".join(words), name or "")
        found = list(itertools.islice(matching, _MOST_FOUND))
    rows = ((category.id, category.path) for category in found)
    print_json(found) if as_json else print_table(["id", "category"], rows)


@standard.command()
@click.argument("category")
@click.option("--node", default="", metavar="NODE", help="The group, which becomes settled.")
@click.option("--item", "items", multiple=True, metavar="ID", help="Or these items.")
@standard_option
@pass_target
def confirm(
    target: Target, category: str, node: str, items: Sequence[str], name: str | None
) -> None:
    """Choose a CATEGORY, by id or path. An empty one takes the choice back."""
    if bool(node) == bool(items):
        raise click.UsageError("give either --node or --item")
    with target.connect() as client:
        chosen = client.standards.confirm(category, node=node, items=items, standard=name or "")
    click.echo(f"Confirmed: {printable(chosen.path)}" if chosen.id else "Took the choice back.")


@export.command("standard")
@output_option
@standard_option
@pass_target
def export_standard(target: Target, output: Path, name: str | None) -> None:
    """Each item's category in a standard taxonomy, as CSV."""
    with target.connect() as client, replacing(output) as path:
        mapping = _mapped(client, name)
        with path.open("w", encoding="utf-8", newline="") as file:
            count = write_rows(file, EXPORT_COLUMNS, client.standards.export(mapping.standard.name))
    click.echo(f"{_summary(mapping)}\nWrote {count:,} items to {output}.")


def _read(source: str) -> bytes:
    if source.lower().startswith(("http://", "https://")):
        from likewise_formats.addresses import AddressGuard
        from likewise_formats.downloads import Downloader

        # The user typed the address and their own machine fetches it, so it may be a private one.
        private = ("127.0.0.0/8", "::1", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
        with closing(Downloader(AddressGuard(private))) as downloader:
            content = downloader.download(source).data or b""
    else:
        with Path(source).expanduser().open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    check_size(len(content))
    return content


def _mapped(client: Client, name: str | None) -> pb.StandardMapping:
    settle(client, _BEFORE_MAPPING)
    return follow(client, client.standards.map(name or ""), pb.StandardMapping)


def _summary(mapping: pb.StandardMapping) -> str:
    listed = mapping.standard
    return printable(
        f"{listed.name.title()}'s list {listed.version} ({listed.category_count:,} categories), "
        f"{mapping.group_count:,} groups: {mapping.confirmed_group_count:,} confirmed, "
        f"{mapping.mixed_group_count:,} mixed, {mapping.unmapped_group_count:,} without a category."
    ).replace("  ", " ")


def _state(group: pb.StandardGroup) -> str:
    if group.confirmed:
        return "confirmed"
    return "mixed" if group.parts else "proposed" if group.category.id else ""
