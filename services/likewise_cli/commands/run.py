"""`likewise run` and `likewise demo`: the main job."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import click

from likewise import Client
from likewise.v1.hierarchy_pb2 import Tree
from likewise_cli.commands.ingest import ingest_reading, ingest_source
from likewise_cli.foreground import port_options, serving_settings, start_web_app, wait_for_stop
from likewise_cli.groups import cli
from likewise_cli.import_reports import Report, print_report
from likewise_cli.local_sources import announce, path_name, read_local
from likewise_cli.output import PARTLY_FAILED, printable
from likewise_cli.progress import follow, settle
from likewise_cli.source_options import allow_network_option, source_options
from likewise_cli.summary import print_summary, summarise
from likewise_cli.target import Target, pass_target
from likewise_domain.readings import Ask
from likewise_formats.errors import MissingColumn
from likewise_formats.sources import SourceOptions, open_source

_SHAPE_IDS = "demo-shapes-"
_DEMO_IDS = ("demo-fashion-mnist-", _SHAPE_IDS)

no_serve_option = click.option("--no-serve", is_flag=True, help="Print a summary and exit.")


@cli.command()
@click.argument("path", metavar="SOURCE", type=click.Path(path_type=Path))
@no_serve_option
@port_options
@allow_network_option
@source_options
@pass_target
def run(
    target: Target,
    path: Path,
    options: SourceOptions,
    no_serve: bool,
    network_settings: dict[str, str],
    **ports: int | None,
) -> None:
    """Ingest a folder, zip or feed, build the tree and tags, then serve the web app and learn."""
    if not path.is_fifo():
        with suppress(MissingColumn):  # Its source may remember them.
            open_source(path, options).close()  # Refuses a bad file before anything starts.
    _main_job(target, partial(_load_source, path, options), not no_serve, ports | network_settings)


@cli.command()
@no_serve_option
@port_options
@pass_target
def demo(target: Target, no_serve: bool, **ports: int | None) -> None:
    """The same as `run`, on a made-up shop of 1,000 Fashion-MNIST images.

    Its categories are adopted as the menu, which is left for you to review, sort and publish.
    """
    _main_job(target, _load_demo, not no_serve, ports)


def _main_job(
    target: Target, load: Callable[[Client], Report], serve: bool, chosen: dict[str, Any]
) -> None:
    with ExitStack() as stack:
        if serve:
            settings = serving_settings(**chosen)
            client = stack.enter_context(target.connect(**chosen | {"port": settings.port}))
            url = f"{start_web_app(stack, client.address, settings).url}/c/{target.catalog}"
        else:
            client = stack.enter_context(target.connect(**chosen))
        client.catalogs.create(client.catalog, exist_ok=True)
        client.lenses.get()
        report = load(client)
        if serve:
            wait_for_stop(f"\nAnswer questions and browse at {url} (gRPC at {client.address})")
    sys.exit(PARTLY_FAILED if report.failed else 0)


def _load_source(path: Path, options: SourceOptions, client: Client) -> Report:
    if client.items.get_many([f"{prefix}0000" for prefix in _DEMO_IDS]):
        click.echo(
            f"Note: the catalog {client.catalog!r} also holds the demo's items. To keep yours "
            f"apart, use --catalog NAME, or first run: likewise catalog delete {client.catalog}",
            err=True,
        )
    ask = Ask(options, path_name(path))
    with read_local(client, path, ask) as reading:
        announce(reading, ask)
        report = ingest_reading(client, reading)
    print_report(report)
    print_summary(summarise(client))
    return report


def _load_demo(client: Client) -> Report:
    with open_source(_demo_feed_for(client)) as source:
        report = ingest_source(client, source)
    print_report(report)
    # Another lens asks another question, and kept versions mean that the menu is someone's work.
    is_new = not client.tree.get().adopted and not list(client.tree.versions())
    if is_new and client.lens == "default":
        follow(client, client.tree.adopt(), Tree)
        settle(client)
    summary = summarise(client)
    summary["tree"]["branches"] = _all_branches(client)
    print_summary(summary)
    click.echo("\nThe demo makes up its titles, prices and categories, with gaps and mistakes.")
    _print_next_steps(client)
    return report


def _demo_feed_for(client: Client) -> Path:
    from likewise_cli.demo_data import demo_feed, shapes_feed
    from likewise_runtime.settings import load_settings

    held = [item.id for item in islice(client.items.all(), 2000)]
    if not all(item_id.startswith(_DEMO_IDS) for item_id in held):
        raise click.ClickException(
            f"the catalog {client.catalog!r} holds your own items; "
            "give the demo another: likewise demo --catalog demo"
        )
    home = load_settings().home
    # A download that works this time must not add clothes to the frame shop.
    if held and all(item_id.startswith(_SHAPE_IDS) for item_id in held):
        return shapes_feed(home)
    return demo_feed(home, lambda note: click.echo(note, err=True))


def _all_branches(client: Client) -> list[dict[str, Any]]:
    paths: dict[str, list[str]] = {}
    branches = []
    for node in client.tree.nodes():
        if node.parent_id:
            paths[node.id] = [*paths.get(node.parent_id, []), node.name]
            branches.append({"name": " > ".join(paths[node.id]), "size": node.size})
    return branches


def _print_next_steps(client: Client) -> None:
    tree = client.tree.get()
    if not tree.adopted:
        return
    misfiled = sum(1 for _ in client.tree.review("misfiled"))
    click.echo(
        f"{tree.given_count:,} products are where the shop put them, and {misfiled:,} of those "
        f"seem misfiled. Likewise placed {tree.predicted_count:,}."
    )
    if offered := [node.name for node in client.tree.offers().new_categories]:
        click.echo(printable(f"Offered as new categories: {', '.join(offered)}."))
    if not tree.published_version:
        click.echo("Next: review the menu, sort a few products, and publish.")
