"""Serves the web app and the HTTP API from a thread."""

import os
import socket
import ssl
import threading

import uvicorn

from likewise import Client
from likewise._connection import connect
from likewise.stubs import open_channel
from likewise_gateway.api.app import Api
from likewise_gateway.api.calls import Calls
from likewise_gateway.web.app import create_app
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.rpc import local
from likewise_runtime.rpc.exposure import (
    Certificate,
    certificate_of,
    check_exposure,
    dialable,
    joined,
)
from likewise_runtime.settings import Settings


class WebServer:
    """Answers at `url` from its construction until `stop`."""

    def __init__(self, gateway_address: str, settings: Settings) -> None:
        check_exposure("gateway", settings.host, settings)
        certificate = certificate_of(settings)
        self._socket = _listen(settings.host.strip("[]"), settings.http_port)
        here = joined(dialable(settings.host), self._socket.getsockname()[1])
        self.url = f"{'https' if certificate else 'http'}://{here}"
        # The app has no rights of its own, whatever key is in this process's environment.
        ca_file = None if gateway_address.startswith("grpcs://") else ""
        if gateway_address in local.running:
            self._channel = open_channel(gateway_address, proxied=False)
        else:
            self._channel = connect(gateway_address, ca_file)
        client = Client(gateway_address, api_key="", channel=self._channel)
        self._calls = Calls(gateway_address, self._channel, needs_keys=bool(settings.admin_key))
        config = uvicorn.Config(
            Api(create_app(client, settings), self._calls, settings),
            # Connect's clients insist on HTTP/2 for an RPC that streams both ways.
            http="zttp",
            http2=True,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=round(settings.shutdown_seconds),
            # Longer than a proxy keeps its idle connections, so that none closes under a request.
            timeout_keep_alive=125,
        )
        config.load()
        config.ssl = _renewing(certificate) if certificate else None
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="web", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._calls.end_watches()
        self._thread.join()
        self._socket.close()
        self._calls.close()
        self._channel.close()


def _renewing(certificate: Certificate) -> ssl.SSLContext:
    def use_current(connection: ssl.SSLObject | ssl.SSLSocket, *_: object) -> None:
        current = certificate.current().context
        current.set_alpn_protocols(["h2", "http/1.1"])
        connection.context = current

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.sni_callback = use_current
    return context


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server(
            (host, port), family=family, backlog=512, dualstack_ipv6=host == "::"
        )
        # Connections inherit this. Without it a reply's body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener
    except OSError as error:
        raise FailedPrecondition(
            f"the web app cannot listen on port {port} ({os.strerror(error.errno or 0)}): "
            "choose another with --http-port or LIKEWISE_HTTP_PORT"
        ) from None
