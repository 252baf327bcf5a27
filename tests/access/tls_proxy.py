"""Ends TLS on loopback and passes the bytes on, as a load balancer in front of the web app does."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import contextmanager, suppress

import trustme


class _Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with (
            suppress(OSError),
            self.server.tls.wrap_socket(self.request, server_side=True) as outer,
            socket.create_connection(("127.0.0.1", self.server.target_port)) as inner,
        ):
            while True:
                source, *_ = select.select([outer, inner], [], [])[0]
                if not (data := source.recv(1 << 16)):
                    return
                (inner if source is outer else outer).sendall(data)


@contextmanager
def tls_proxy():
    """Has a `url`. Set its `target_port` before the first request."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Relay) as server:
        server.daemon_threads = True
        server.url = f"https://localhost:{server.server_address[1]}"
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        trustme.CA().issue_cert("localhost").configure_cert(server.tls)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
