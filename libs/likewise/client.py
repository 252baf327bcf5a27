"""The client: one connection, one catalog and one lens."""

import os
from pathlib import Path
from typing import Self, cast

import grpc

from likewise._channel import ScopedChannel
from likewise._connection import connect, key_headers
from likewise.answers import Answers
from likewise.catalogs import Catalogs
from likewise.changes import Changes
from likewise.encoders import Encoders
from likewise.feeds import Feeds
from likewise.items import Items
from likewise.keys import Keys
from likewise.lenses import Lenses
from likewise.metrics import Metrics
from likewise.operations import Operations
from likewise.publishable_keys import PublishableKeys
from likewise.search import Search
from likewise.sorting import Sorting
from likewise.sources import Sources
from likewise.standards import Standards
from likewise.stubs import CALL_SECONDS, Stubs
from likewise.tags import Tags
from likewise.trees import Trees
from likewise.webhooks import Webhooks


class Client:
    """Calls the gateway at `address`. Safe to share between threads. Failures raise LikewiseError.

    `address` is HOST:PORT or any gRPC target, with grpcs:// in front for TLS. `api_key` and
    `ca_file` default to LIKEWISE_API_KEY and LIKEWISE_CA_FILE. `timeout` is the deadline of each
    call that does not stream, in seconds.

    `rpc` has the generated stubs, for anything that the other attributes lack.
    """

    def __init__(
        self,
        address: str,
        *,
        catalog: str = "default",
        lens: str = "default",
        api_key: str | None = None,
        ca_file: str | Path | None = None,
        timeout: float = CALL_SECONDS,
        channel: grpc.Channel | None = None,
    ) -> None:
        self.address = address
        self.catalog = catalog
        self.lens = lens
        self._owns_channel = channel is None
        self._api_key = os.environ.get("LIKEWISE_API_KEY", "") if api_key is None else api_key
        self._timeout = timeout
        headers, scope = key_headers(self._api_key), {"catalog": catalog, "lens": lens}
        self._channel = channel or connect(address, ca_file)
        scoped = ScopedChannel(self._channel, address, scope, headers, timeout)
        self.rpc = Stubs(lambda _service: cast(grpc.Channel, scoped))
        self.catalogs = Catalogs(self.rpc)
        self.changes = Changes(self.rpc)
        self.items = Items(self.rpc)
        self.encoders = Encoders(self.rpc)
        self.feeds = Feeds(self.rpc)
        self.keys = Keys(self.rpc)
        self.publishable_keys = PublishableKeys(self.rpc)
        self.lenses = Lenses(self.rpc)
        self.answers = Answers(self.rpc)
        self.metrics = Metrics(self.rpc)
        self.operations = Operations(self.rpc)
        self.search = Search(self.rpc)
        self.sorting = Sorting(self.rpc)
        self.sources = Sources(self.rpc)
        self.standards = Standards(self.rpc)
        self.tags = Tags(self.rpc)
        self.tree = Trees(self.rpc)
        self.webhooks = Webhooks(self.rpc)

    def using(
        self, *, catalog: str | None = None, lens: str | None = None, api_key: str | None = None
    ) -> "Client":
        """A client for another catalog, lens or key, on the same connection."""
        return Client(
            self.address,
            catalog=catalog or self.catalog,
            lens=lens or self.lens,
            api_key=self._api_key if api_key is None else api_key,
            timeout=self._timeout,
            channel=self._channel,
        )

    def close(self) -> None:
        if self._owns_channel:
            self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
