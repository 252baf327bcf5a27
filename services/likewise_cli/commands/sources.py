"""`likewise sources`."""

import sys
from datetime import UTC

import click

from likewise import Client
from likewise.v1 import catalog_pb2
from likewise.v1 import sources_pb2 as pb
from likewise_cli.groups import cli
from likewise_cli.import_reports import Report, fate, print_report
from likewise_cli.local_sources import flag_of
from likewise_cli.output import PARTLY_FAILED, json_option, print_json, print_table, printable
from likewise_cli.progress import follow, settle
from likewise_cli.source_options import allow_network_option, source_options
from likewise_cli.target import Target, pass_target, target_options
from likewise_domain.readings import given_options, options_of
from likewise_formats.sources import SourceOptions

_PERIODS = {"never": 0, "hour": 1, "day": 24, "week": 168}


def _hours(_context: click.Context, _option: click.Parameter, given: str | None) -> int | None:
    if given is None or given.lower() in _PERIODS:
        return _PERIODS.get((given or "").lower())
    if (digits := given.lower().removesuffix("h")).isdecimal() and len(digits) < 6:
        return int(digits)
    raise click.BadParameter("write hour, day, week, never, or a number of hours such as 6h")


_every_option = click.option(
    "--every",
    metavar="PERIOD",
    callback=_hours,
    help="hour, day, week, never, or hours such as 6h. It syncs while a server runs.",
)
_prune_option = click.option(
    "--prune/--no-prune",
    default=None,
    help="Let a sync delete what the source no longer lists, unless that is more than half.",
)


@cli.group()
@target_options
def sources() -> None:
    """See and tidy where products come from, and sync them from a URL."""


@sources.command("list")
@json_option
@pass_target
def list_sources(target: Target, as_json: bool) -> None:
    """List the sources, with what each remembers."""
    with target.connect() as client:
        found = list(client.sources.all())
    if as_json:
        print_json(found)
        return
    header = ["name", "format", "items", "dropped", "shared", "last read", "syncs", "options"]
    print_table(header, map(_row, found))
    for source in found:
        if problem := source.sync_error or source.last_import.prune_refusal:
            click.echo(printable(f"{source.name}: {problem}"), err=True)


@sources.command()
@click.argument("name")
@click.argument("url")
@_every_option
@_prune_option
@source_options
@pass_target
def add(
    target: Target,
    name: str,
    url: str,
    every: int | None,
    prune: bool | None,
    options: SourceOptions,
) -> None:
    """Add a source that the server reads from a URL."""
    with target.connect() as client:
        client.catalogs.create(client.catalog, exist_ok=True)
        chosen = catalog_pb2.SourceOptions(**given_options(options))
        client.sources.create(name, url, every_hours=every or 0, prune=bool(prune), options=chosen)
    click.echo(printable(f"Added the source {name}. `likewise sources sync` reads it now."))


@sources.command()
@click.argument("name")
@click.option("--name", "new_name", metavar="NAME", help="Its new name.")
@click.option("--url", metavar="URL", help="Where the server reads it; '' for nowhere.")
@_every_option
@_prune_option
@click.option("--forget", is_flag=True, help="Drop the options that it remembers.")
@source_options
@pass_target
def update(
    target: Target,
    name: str,
    new_name: str | None,
    url: str | None,
    every: int | None,
    prune: bool | None,
    forget: bool,
    options: SourceOptions,
) -> None:
    """Rename a source, or change its URL, its schedule or how it is read."""
    with target.connect() as client:
        chosen = None
        if (given := given_options(options)) or forget:
            memory = {} if forget else options_of(client.sources.get(name).options)
            chosen = catalog_pb2.SourceOptions(**memory | given)
        source = client.sources.update(
            name, new_name=new_name, url=url, every_hours=every, prune=prune, options=chosen
        )
    click.echo(printable(f"Changed the source {source.name}."))


@sources.command()
@click.argument("name")
@json_option
@allow_network_option
@pass_target
def sync(target: Target, name: str, as_json: bool, network_settings: dict[str, str]) -> None:
    """Import what a source's URL gives now."""
    if network_settings and target.server:
        raise click.UsageError("with --server, its operator sets LIKEWISE_ALLOW_NETWORKS there")
    with target.connect(**network_settings) as client:
        run = follow(client, client.sources.sync(name), catalog_pb2.Import)
        failed, dropped = client.feeds.failures(run.id), client.sources.dropped(run.id)
        report = Report(run, list(failed), list(dropped))
        settle(client)
    print_report(report, as_json)
    if run.prune_refusal:
        raise click.ClickException(
            f"nothing was pruned: {run.prune_refusal}; `likewise sources prune --yes` does it"
        )
    sys.exit(PARTLY_FAILED if report.failed else 0)


@sources.command()
@click.argument("name")
@json_option
@pass_target
def dropped(target: Target, name: str, as_json: bool) -> None:
    """List the products that a source's latest import no longer has."""
    with target.connect() as client:
        found = list(client.sources.dropped(_whole_import(client, name)))
    if as_json:
        print_json(found)
    else:
        print_table(["id", "title", "now"], [(one.id, one.title[:60], fate(one)) for one in found])


@sources.command("prune")
@click.argument("name")
@click.option("--yes", is_flag=True, help="Even if that deletes most of the source or catalog.")
@pass_target
def prune_source(target: Target, name: str, yes: bool) -> None:
    """Delete the products that a source no longer lists, unless another does."""
    with target.connect() as client:
        before = client.feeds.get_import(_whole_import(client, name))
        run = client.feeds.prune(before.id, confirm=yes)
        settle(client)
    if run.prune_refusal:
        raise click.ClickException(f"nothing was pruned: {run.prune_refusal}; add --yes")
    click.echo(f"Items deleted: {run.removed - before.removed:,}.")


@sources.command()
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@click.option("--into", metavar="NAME", required=True, help="The source that stays.")
@pass_target
def merge(target: Target, names: tuple[str, ...], into: str) -> None:
    """Make one source of several that are exports of the same shop.

    No product is deleted, but those that the newest export lacks then count as dropped.
    """
    with target.connect() as client:
        source = client.sources.merge(names, into)
    counts = f"lists {source.item_count:,} items, and has dropped {source.dropped_count:,}"
    click.echo(printable(f"The source {source.name} now {counts}."))


@sources.command()
@click.argument("name")
@click.option("--delete-items", is_flag=True, help="Also delete the products that only it lists.")
@click.option("--yes", is_flag=True, help="Delete them without asking.")
@pass_target
def remove(target: Target, name: str, delete_items: bool, yes: bool) -> None:
    """Remove a source with its imports. Its products stay, unless you say otherwise."""
    with target.connect() as client:
        source = client.sources.get(name)
        if delete_items and not yes:
            count = source.item_count + source.dropped_count - source.shared_count
            click.confirm(f"Delete the {count:,} items that only it lists?", abort=True, err=True)
        deleted = client.sources.delete(name, delete_items=delete_items)
        settle(client)
    click.echo(printable(f"Removed the source {name}. Items deleted: {deleted:,}."))


def _whole_import(client: Client, name: str) -> int:
    if not (import_id := client.sources.get(name).whole_import_id):
        raise click.ClickException(printable(f"no import has read all of the source {name} yet"))
    return import_id


def _row(source: pb.Source) -> list[object]:
    read = source.last_import.create_time.ToDatetime(UTC).astimezone()
    hours = source.schedule.every_hours
    syncs = f"every {hours} h" if hours else "on request" if source.schedule.url else ""
    options = (
        flag_of(name) + ("" if value is True else f" {_written(value)}")
        for name, value in options_of(source.options).items()
    )
    counts = source.item_count, source.dropped_count, source.shared_count
    return [
        source.name,
        source.format,
        *(f"{count:,}" for count in counts),
        f"{read:%F %R}" if source.last_import.id else "never",
        syncs + ", pruning" * source.schedule.prune,
        " ".join(options),
    ]


def _written(value: object) -> str:
    return ",".join(value) if isinstance(value, list) else str(value)
