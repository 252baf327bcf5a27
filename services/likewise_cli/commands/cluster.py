"""`likewise cluster`."""

from contextlib import ExitStack
from pathlib import Path

import click

from likewise_cli.foreground import port_options, serving_settings, wait_for_stop
from likewise_cli.groups import cli


@cli.command()
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder that keeps the data. Without it, the data goes when the cluster stops.",
)
@click.option("--replicas", type=click.IntRange(1, 8), default=2, show_default=True)
@click.option(
    "--without",
    multiple=True,
    type=click.Choice(["torchserve", "ray"]),
    help="Leave a component's work to the services.",
)
@port_options
def cluster(
    data: Path | None, replicas: int, without: tuple[str, ...], **ports: int | None
) -> None:
    """Run a whole cluster on this machine's loopback address.

    It starts PostgreSQL, Redis, SeaweedFS, TorchServe and Ray, and replicas of every service.
    """
    from likewise_cli.cluster.local import ENGINES, STORES, LocalCluster, scratch_folder

    settings = serving_settings(**ports)
    launchers = [*STORES, *(start for name, start in ENGINES.items() if name not in without)]
    with ExitStack() as stack:
        folder = data.absolute() if data else stack.enter_context(scratch_folder())
        local = LocalCluster(
            folder, launchers, replicas=replicas, port=settings.port, http_port=settings.http_port
        )
        click.echo(f"Starting {len(local.processes)} programs; logs in {folder / 'logs'}", err=True)
        stack.enter_context(local)
        wait_for_stop(
            f"Serving the cluster: gRPC at {local.address}, web app at {local.web_url}\n"
            f"Give commands --server {local.address}. "
            f"For doctor, backup and restore, first run: . {local.write_variables()}"
        )
