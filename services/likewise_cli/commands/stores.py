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
@click.option("--categories", is_flag=True, help="Also export each item's place in the tree.")
@click.option("--published", is_flag=True, help="Categories, from the published tree.")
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

    It holds only the products that gain accepted tags, and keeps the tags that they have.
    """
    if output and output.exists() and not output.is_file():
        raise click.UsageError("--output names a file, beside which the undo file is written")
    choices["categories"] |= choices["published"]
    with target.connect() as client:
        if choices["categories"] or choices["include_auto"]:
            settle(client)
        result = follow(client, client.feeds.export_store(store or "", **choices), pb.StoreExport)
        files = _download(client, result, output) if output else {}
    if as_json:
        print_json(result)
    else:
        _print_export(result, files)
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


def _download(client: Client, result: pb.StoreExport, output: Path) -> dict[str, Path]:
    files = {  # The update comes last, so that it never exists without its undo.
        "undo": output.with_name(f"{output.stem}.undo{output.suffix}"),
        "preview": output.with_name(f"{output.stem}.preview.csv"),
        "update": output,
    }
    for name, path in files.items():
        with replacing(path) as partial, partial.open("wb") as file:
            file.writelines(client.feeds.download_export(result.id, name))
    return files


def _print_export(result: pb.StoreExport, files: dict[str, Path]) -> None:
    if result.changes:
        rows = ([c.id, c.field, *_where_they_differ(c.before, c.after)] for c in result.changes)
        print_table(["id", "field", "before", "after"], rows)
    for held in result.held_back:
        click.echo(printable(f"Held back: {held.source}: {held.reason}"), err=True)
    click.echo(
        f"Products that change: {result.changed_count:,} ({result.row_count:,} rows). "
        f"Held back in whole or part: {result.held_back_count:,}. "
        f"The {result.store} feed is {_age(result.feed_time)} old."
    )
    if not result.changed_count and not result.held_back_count:
        click.echo("Accept tags first, or add --include-auto or --categories.")
    elif files:
        for name in ("update", "undo", "preview"):
            click.echo(printable(f"{name.capitalize()}: {files[name]}"))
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
