"""`likewise export store`, and `likewise imports`, which lists the feeds that it builds on."""

import os
import sys
import time
from itertools import islice
from pathlib import Path
from typing import Any

import click
from google.protobuf.timestamp_pb2 import Timestamp

from likewise import Client
from likewise.v1 import catalog_pb2 as pb
from likewise.v1.standards_pb2 import ListStandardGroupsRequest, StandardMapping
from likewise_cli.groups import cli, export
from likewise_cli.output import (
    PARTLY_FAILED,
    json_option,
    print_json,
    print_table,
    printable,
    replacing,
)
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target
from likewise_formats.exports import STORES
from likewise_formats.exports.links import MOST_LINKS

_DAY_S = 24 * 3600
_SHOWN = 70


@export.command("store")
@click.argument("store", type=click.Choice(list(STORES)), required=False)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The update file; an undo and a preview file go beside it. Without it, only preview.",
)
@click.option("--source", default="", metavar="NAME", help="Only the items of this source.")
@click.option("--categories", is_flag=True, help="Also export each item's place in the menu.")
@click.option("--published", is_flag=True, help="Categories, from the published tree.")
@click.option("--proposed", is_flag=True, help="Categories, with groups that nobody has settled.")
@click.option("--standard", is_flag=True, help="Also export Shopify's or Google's own category.")
@click.option(
    "--related",
    default=0,
    type=click.IntRange(0, MOST_LINKS),
    metavar="N",
    help="Fill each product's related products up to N. The shop's own links stay.",
)
@click.option(
    "--related-filter", default="", metavar="EXPR", help="Link only to items that match this."
)
@click.option("--remove-rejected", is_flag=True, help="Take rejected tags off their products.")
@click.option("--include-auto", is_flag=True, help="Also export unreviewed automatic tags.")
@click.option(
    "--tags-field",
    default="",
    metavar="NAME",
    help="The Magento attribute or Google custom label that takes plain tags.",
)
@json_option
@pass_target
def export_store(
    target: Target, store: str | None, output: Path | None, as_json: bool, **choices: Any
) -> None:
    """Write an update file for the store that the catalog came from.

    Without options it changes only tags: it adds those that people accepted, and renames.
    """
    if output and output.exists() and not output.is_file():
        raise click.UsageError("--output names a file, beside which the undo file is written")
    choices["categories"] |= choices["published"] or choices["proposed"]
    with target.connect() as client:
        if any(choices[name] for name in ("categories", "include_auto", "standard", "related")):
            settle(client)
        if choices["standard"]:
            _map_afresh(client)
        result = follow(client, client.feeds.export_store(store or "", **choices), pb.StoreExport)
        files = _download(client, result, output) if output else []
    if as_json:
        print_json(result)
    else:
        _print_export(result, files)
    for warning in result.warnings:
        click.echo(printable(f"Warning: {warning}"), err=True)
    if time.time() - result.feed_time.seconds > _DAY_S:
        click.echo(
            f"Warning: the feed is {_age(result.feed_time)} old. Importing this would undo "
            "later edits to these fields in the store. Ingest a fresh export first.",
            err=True,
        )
    sys.exit(PARTLY_FAILED if result.held_back_count else 0)


@cli.command("imports")
@click.option("--source", default="", metavar="NAME", help="Only the imports of this source.")
@click.option("--limit", default=20, type=click.IntRange(1), show_default=True, help="How many.")
@json_option
@pass_target
def list_imports(target: Target, source: str, limit: int, as_json: bool) -> None:
    """List the latest ingests, with their sources' names."""
    with target.connect() as client:
        runs = list(islice(client.feeds.imports(source), limit))
    if as_json:
        print_json(runs)
        return
    shown = ("source", "format", "total", "added", "changed", "unchanged", "failed", "removed")
    rows = ([f"{_age(r.create_time)} ago", *(getattr(r, name) for name in shown)] for r in runs)
    print_table(["when", *shown], rows)


def _map_afresh(client: Client) -> None:
    overview = client.rpc.hierarchy.ListStandardGroups
    for listed in overview(ListStandardGroupsRequest(page_size=1)).standards:
        if overview(ListStandardGroupsRequest(standard=listed.name, page_size=1)).mapping.outdated:
            follow(client, client.standards.map(listed.name), StandardMapping)


def _download(client: Client, result: pb.StoreExport, output: Path) -> list[tuple[str, int, Path]]:
    files, last = [], max(1, result.part_count)
    for part in range(1, last + 1):
        stem = output.stem if part == 1 else f"{output.stem}.{part}-of-{last}"
        files.append(("update", part, output.with_name(f"{stem}{output.suffix}")))
        files.append(("undo", part, output.with_name(f"{stem}.undo{output.suffix}")))
    files.append(("preview", 1, output.with_name(f"{output.stem}.preview.csv")))
    for name, part, path in reversed(files):  # So an update never exists without its undo.
        with replacing(path) as partial, partial.open("wb") as file:
            file.writelines(client.feeds.download_export(result.id, name, part))
    return files


def _print_export(result: pb.StoreExport, files: list[tuple[str, int, Path]]) -> None:
    if result.changes:
        rows = ([c.id, c.field, *_where_they_differ(c.before, c.after)] for c in result.changes)
        print_table(["id", "field", "before", "after"], rows)
    for label, notes in (("Held back", result.held_back), ("By hand", result.by_hand)):
        for note in notes:
            click.echo(printable(f"{label}: {note.source}: {note.reason}"), err=True)
    click.echo(
        f"Products that change: {result.changed_count:,} ({result.row_count:,} rows). "
        f"Held back in whole or part: {result.held_back_count:,}. "
        + (f"To finish by hand: {result.by_hand_count:,}. " if result.by_hand_count else "")
        + f"The {result.store} feed is {_age(result.feed_time)} old."
    )
    if fields := sorted(result.changed_fields.items()):
        click.echo(f"Fields that change: {', '.join(f'{name} ({n:,})' for name, n in fields)}.")
    for limit in result.undo_limits:
        click.echo(f"If you undo: {limit}")
    if not (result.changed_count or result.held_back_count or result.by_hand_count):
        click.echo("The store has it all. Accept more tags, or add --categories or --related.")
    elif files:
        for name, _, path in files:
            click.echo(printable(f"{name.capitalize()}: {path}"))
        if result.changed_count:
            click.echo(f"Import the update in {result.instructions}")
    else:
        click.echo("This is a preview; --output writes the files.")


def _where_they_differ(*cells: str) -> list[str]:
    same = len(os.path.commonprefix(cells))  # noqa: RUF071
    start = max(0, same - 12) if max(map(len, cells)) > _SHOWN else 0
    shown = [("..." if start else "") + cell[start:] for cell in cells]
    return [cell if len(cell) <= _SHOWN else cell[: _SHOWN - 3] + "..." for cell in shown]


def _age(when: Timestamp) -> str:
    seconds = max(0, time.time() - when.seconds)
    for unit, length in (("days", _DAY_S), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
