"""`likewise catalog` and `likewise items`."""

import sys

import click

from likewise import attributes_of
from likewise_cli.confirmation import confirm, yes_option
from likewise_cli.groups import cli
from likewise_cli.output import as_dict, json_option, print_json, print_table, printable
from likewise_cli.progress import settle
from likewise_cli.target import Target, pass_target, target_options

_MOST_IDS = 1000


@cli.group()
@target_options
def catalog() -> None:
    """Create, list, rename and delete catalogs."""


@catalog.command()
@click.argument("name")
@click.option("--title", default="", help="What pages call it, in any script.")
@pass_target
def create(target: Target, name: str, title: str) -> None:
    """Create an empty catalog. `ingest --catalog NAME` does so too."""
    with target.connect() as client:
        client.catalogs.create(name, title=title)
    click.echo(f"Created the catalog {name}.")


@catalog.command()
@click.argument("name")
@click.argument("title")
@pass_target
def rename(target: Target, name: str, title: str) -> None:
    """Set what pages call a catalog. Commands and keys go on using NAME."""
    with target.connect() as client:
        renamed = client.catalogs.rename(name, title)
    click.echo(printable(f"The catalog {name} is now shown as {renamed.title or name}."))


@catalog.command("list")
@json_option
@pass_target
def list_catalogs(target: Target, as_json: bool) -> None:
    """List the catalogs."""
    with target.connect() as client:
        found = list(client.catalogs.list())
    if as_json:
        rows = [{"name": one.name, "items": one.item_count, "title": one.title} for one in found]
        print_json([{key: value for key, value in row.items() if value != ""} for row in rows])
    else:
        print_table(
            ["name", "items", "title"],
            ([one.name, f"{one.item_count:,}", one.title] for one in found),
        )


@catalog.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask.")
@pass_target
def delete(target: Target, name: str, yes: bool) -> None:
    """Delete a catalog with its items, answers, metrics and trees. Its keys end with it."""
    with target.connect() as client:
        what = f"{name}, its {client.catalogs.get(name).item_count:,} items and all its answers"
        if not yes and not sys.stdin.isatty():
            raise click.ClickException(f"this would delete {what}; add --yes")
        if not yes:
            click.confirm(f"Delete {what}?", abort=True, err=True)
        outlasts_it = client.keys.caller().grant.all_catalogs
        client.catalogs.delete(name)
        if outlasts_it:
            settle(client.using(catalog=name))
    click.echo(f"Deleted the catalog {name}.")


@cli.group()
@target_options
def items() -> None:
    """Show, patch and delete items."""


@items.command()
@click.argument("item_id", metavar="ID")
@pass_target
def show(target: Target, item_id: str) -> None:
    """Print an item as JSON."""
    with target.connect() as client:
        item = client.items.get(item_id)
    print_json(as_dict(item) | {"attributes": attributes_of(item)})


@items.command("delete")
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@yes_option
@pass_target
def delete_items(target: Target, ids: tuple[str, ...], yes: bool) -> None:
    """Delete items. Answers and tag decisions are kept, in case the ids return."""
    distinct = list(dict.fromkeys(ids))
    with target.connect() as client:
        batches = [distinct[at : at + _MOST_IDS] for at in range(0, len(distinct), _MOST_IDS)]
        known = {item for batch in batches for item in client.items.get_many(batch)}
        if unknown := [item for item in distinct if item not in known]:
            raise click.ClickException(f"the catalog {client.catalog!r} has no item {unknown[0]!r}")
        total = client.catalogs.get().item_count
        confirm(f"This deletes {len(known):,} of the {total:,} items of {client.catalog}.", yes)
        for batch in batches:
            client.items.delete(batch)
        settle(client)
    click.echo(f"Items deleted: {len(distinct):,}.")
