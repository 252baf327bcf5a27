"""`likewise run` and `likewise demo`: the main job."""

import sys
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

import click

from likewise import Client
from likewise_cli.commands.ingest import ingest_source, print_report
from likewise_cli.foreground import port_options, serving_settings, start_web_app, wait_for_stop
from likewise_cli.groups import cli
from likewise_cli.output import PARTLY_FAILED
from likewise_cli.source_options import allow_network_option, source_options
from likewise_cli.summary import print_summary, summarise
from likewise_cli.target import Target, pass_target
from likewise_formats.sources import Source, SourceOptions, open_source

_DEMO_IDS = ("demo-fashion-mnist-", "demo-shapes-")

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
    with open_source(path, options) as source:
        _main_job(target, source, not no_serve, False, ports | network_settings)


@cli.command()
@no_serve_option
@port_options
@pass_target
def demo(target: Target, no_serve: bool, **ports: int | None) -> None:
    """The same as `run`, on 1,000 Fashion-MNIST images."""
    from likewise_cli.demo_data import demo_feed
    from likewise_runtime.settings import load_settings

    feed = demo_feed(load_settings().home, lambda note: click.echo(note, err=True))
    with open_source(feed) as source:
        _main_job(target, source, not no_serve, True, ports)


def _main_job(
    target: Target, source: Source, serve: bool, is_demo: bool, chosen: dict[str, Any]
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
        _keep_demo_apart(client, is_demo)
        report = ingest_source(client, source)
        print_report(report)
        print_summary(summarise(client))
        if serve:
            wait_for_stop(f"\nAnswer questions and browse at {url} (gRPC at {client.address})")
    sys.exit(PARTLY_FAILED if report.failed else 0)


def _keep_demo_apart(client: Client, is_demo: bool) -> None:
    if is_demo:
        if any(not item.id.startswith(_DEMO_IDS) for item in islice(client.items.all(), 2000)):
            raise click.ClickException(
                f"the catalog {client.catalog!r} holds your own items; "
                "give the demo another: likewise demo --catalog demo"
            )
    elif client.items.get_many([f"{prefix}0000" for prefix in _DEMO_IDS]):
        click.echo(
            f"Note: the catalog {client.catalog!r} also holds the demo's items. To keep yours "
            f"apart, use --catalog NAME, or first run: likewise catalog delete {client.catalog}",
            err=True,
        )
