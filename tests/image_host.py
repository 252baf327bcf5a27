"""A loopback web server that stands for a shop's image host."""

import hashlib
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

Reply = tuple[int, dict[str, str], bytes]


class ImageHost:
    """`routes` maps a path to a file, to replies given in turn, or to a request handler."""

    def __init__(self) -> None:
        self.routes: dict[str, bytes | list[Reply] | Callable] = {}
        self.log: list[tuple[str, int]] = []
        host = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                route = host.routes.get(self.path, [(404, {}, b"gone")])
                if callable(route):
                    route = route(self)
                if route is None:
                    self.close_connection = True
                    return
                if isinstance(route, bytes):
                    etag = f'"{hashlib.sha256(route).hexdigest()[:8]}"'
                    same = self.headers["If-None-Match"] == etag
                    route = [(304, {}, b"") if same else (200, {"ETag": etag}, route)]
                status, headers, body = route.pop(0) if len(route) > 1 else route[0]
                host.log.append((self.path, status))
                self.send_response(status)
                for name, value in ({"Content-Length": str(len(body))} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # Clients hang up on purpose.
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> "ImageHost":
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
