"""A loopback web server that stands for a shop's webhook receiver."""

import threading
import time
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

SILENCE = "silence"


class Request(NamedTuple):
    headers: dict[str, str]
    body: bytes
    time: float


class Receiver:
    """`replies` maps a path to statuses given in turn; the last one stays. Others answer 204.

    A status may also be (status, headers), SILENCE, or a function of the request.
    """

    def __init__(self):
        self.replies = {}
        self.requests = defaultdict(list)
        self.connections = 0
        self._closed = threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def setup(self):
                receiver.connections += 1
                super().setup()

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                request = Request(dict(self.headers), body, time.time())
                turns = receiver.replies.get(self.path, [204])
                reply = turns.pop(0) if len(turns) > 1 else turns[0]
                reply = reply(request) if callable(reply) else reply
                receiver.requests[self.path].append(request)
                if reply == SILENCE:
                    receiver._closed.wait()
                    return
                status, headers = reply if isinstance(reply, tuple) else (reply, {})
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None  # Senders are stopped in mid-request.
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()


def until(condition, seconds=120):
    """The first value of `condition()` that is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
