"""`likewise duplicates` and `likewise dismissals`."""

import click

from likewise.v1 import search_pb2 as pb
from likewise_cli.groups import cli
from likewise_cli.output import json_option, print_json, print_table
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target, target_options


@cli.command()
@click.option("--distance", type=click.FloatRange(0, 1), default=0.0, help="[default: 0.25]")
@json_option
@pass_target
def duplicates(target: Target, distance: float, as_json: bool) -> None:
    """List groups of items that are the same product, by their photos and words."""
    with target.connect() as client:
        settle(client, ["embedding"])
        scan = follow(client, client.search.find_duplicates(distance), pb.DuplicateScan)
        groups = list(client.search.duplicates())
    if scan.skipped_item_count:
        click.echo(f"Not compared, for lack of features: {scan.skipped_item_count:,}.", err=True)
    if as_json:
        print_json(groups)
    else:
        rows = (
            ("words" if g.words_alone else f"{g.distance:.3f}", ", ".join(g.item_ids))
            for g in groups
        )
        print_table(["distance", "items"], rows)


@cli.group()
@target_options
def dismissals() -> None:
    """Say that items which `duplicates` lists are not one product, or take that back."""


@dismissals.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option(
    "--from", "others", metavar="ID", multiple=True, help="The rest of the group, which stays one."
)
@pass_target
def add(target: Target, ids: tuple[str, ...], others: tuple[str, ...]) -> None:
    """Record that each of these items differs from all the others."""
    with target.connect() as client:
        dismissal = client.search.dismiss_duplicates(ids, others)
    click.echo(f"Dismissed. To take it back: likewise dismissals undo {dismissal}")


@dismissals.command("list")
@json_option
@pass_target
def list_dismissals(target: Target, as_json: bool) -> None:
    """List the dismissals, newest first."""
    with target.connect() as client:
        found = list(client.search.dismissals())
    if as_json:
        print_json(found)
    else:
        rows = ((d.id, ", ".join(d.item_ids), ", ".join(d.other_item_ids)) for d in found)
        print_table(["dismissal", "items", "from"], rows)


@dismissals.command()
@click.argument("dismissal")
@pass_target
def undo(target: Target, dismissal: str) -> None:
    """Take back a dismissal, so that its items can be grouped again."""
    with target.connect() as client:
        client.search.undo_dismissal(dismissal)
    click.echo("Undone.")
