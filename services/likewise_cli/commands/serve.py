"""`likewise serve`."""

from contextlib import ExitStack

import click

from likewise.stubs import SERVICES
from likewise_cli.foreground import (
    port_options,
    public_address,
    serving_settings,
    start_web_app,
    wait_for_stop,
)
from likewise_cli.groups import cli
from likewise_cli.source_options import allow_network_option
from likewise_cli.target import target_options


@cli.command()
@click.argument("name", required=False, type=click.Choice([*SERVICES, "gateway"]), metavar="[NAME]")
@port_options
@allow_network_option
@target_options
def serve(name: str | None, network_settings: dict[str, str], **ports: int | None) -> None:
    """Run all services on LIKEWISE_HOME, or the service NAME as part of a cluster."""
    from likewise_cli.home import services_of

    settings = serving_settings(**ports, **network_settings)
    with ExitStack() as stack:
        if name:
            from likewise_cli.replica import Replica

            address = stack.enter_context(Replica(name, settings)).address
        else:
            address = stack.enter_context(services_of(settings, must_own=True))
        where = f"gRPC at {address}"
        if name in (None, "gateway"):
            url = start_web_app(stack, address, settings).url
            where = f"gRPC at {public_address(address, settings)}, web app at {url}"
        wait_for_stop(f"Serving {name or 'Likewise'}: {where}")
