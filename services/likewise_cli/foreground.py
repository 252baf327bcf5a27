"""What the commands that keep serving have in common."""

import gc
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from likewise_gateway.web.server import WebServer
    from likewise_runtime.settings import Settings

_PORT = click.IntRange(0, 65535)
_GRPC_PORT = 8421


def port_options(command: Callable[..., Any]) -> Callable[..., Any]:
    command = click.option("--http-port", type=_PORT, help="The web app's.  [default: 8420]")(
        command
    )
    return click.option("--port", type=_PORT, help=f"For gRPC.  [default: {_GRPC_PORT}]")(command)


def serving_settings(**chosen: Any) -> "Settings":
    """A port that nobody chose is the usual one if that is free, and else any free one."""
    from likewise_runtime.settings import load_settings

    settings = load_settings(**chosen)
    usual = {"port": _GRPC_PORT, "http_port": settings.http_port}
    unchosen = usual.keys() - settings.model_fields_set
    ports = {name: _if_free(usual[name]) for name in unchosen}
    if settings.tls_cert and not ports.get("port", settings.port):
        # The services report only their local address, so the public port must be known here.
        with socket.create_server(("127.0.0.1", 0)) as free:
            ports["port"] = free.getsockname()[1]
    return settings.model_copy(update=ports)


def public_address(address: str, settings: "Settings") -> str:
    """What clients call, given the gateway's local address."""
    from likewise_runtime.rpc.exposure import dialable, joined

    tls = f"grpcs://{joined(dialable(settings.host), settings.port)}"
    return tls if settings.tls_cert else address


def _if_free(port: int) -> int:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return 0
    return port


def start_web_app(stack: ExitStack, address: str, settings: "Settings") -> "WebServer":
    from likewise_gateway.web.server import WebServer

    web = WebServer(address, settings)
    stack.callback(web.stop)
    return web


def wait_for_stop(message: str) -> None:
    """Until Ctrl-C or SIGTERM."""
    # A full collection stops every request, and most of its time would go on imported modules.
    gc.freeze()
    with suppress(KeyboardInterrupt):
        click.echo(f"{message}\nPress Ctrl-C to stop.")
        # A signal that another thread receives does not end an endless wait.
        while True:
            time.sleep(0.5)
