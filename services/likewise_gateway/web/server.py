"""Serves the web app from a thread."""

import os
import socket
import threading

import uvicorn

from likewise import Client
from likewise_gateway.web.app import create_app
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.settings import Settings

_LOOPBACK = "127.0.0.1"


class WebServer:
    """Answers at `url` from its construction until `stop`."""

    def __init__(self, gateway_address: str, settings: Settings) -> None:
        self._socket = _listen(settings.http_port)
        self.url = f"http://{_LOOPBACK}:{self._socket.getsockname()[1]}"
        self._client = Client(gateway_address)
        config = uvicorn.Config(
            create_app(self._client),
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([self._socket],), name="web", daemon=True
        )
        self._thread.start()

    def stop(self) -> None:
        self._server.should_exit = True
        self._thread.join()
        self._socket.close()
        self._client.close()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port), backlog=512)
    except OSError as error:
        raise FailedPrecondition(
            f"the web app cannot listen on port {port} ({os.strerror(error.errno or 0)}): "
            "choose another with --http-port or LIKEWISE_HTTP_PORT"
        ) from None
