"""The client: one connection, one catalog and one lens."""

from typing import Self, cast

import grpc

from likewise._channel import ScopedChannel
from likewise.answers import Answers
from likewise.catalogs import Catalogs
from likewise.feeds import Feeds
from likewise.items import Items
from likewise.lenses import Lenses
from likewise.metrics import Metrics
from likewise.operations import Operations
from likewise.search import Search
from likewise.stubs import Stubs, open_channel
from likewise.tags import Tags
from likewise.trees import Trees


class Client:
    """Calls the gateway at `address`. Safe to share between threads. Failures raise LikewiseError.

    `rpc` has the generated stubs, for anything that the other attributes lack.
    """

    def __init__(
        self,
        address: str,
        *,
        catalog: str = "default",
        lens: str = "default",
        channel: grpc.Channel | None = None,
    ) -> None:
        self.address = address
        self.catalog = catalog
        self.lens = lens
        self._owns_channel = channel is None
        self._channel = channel or open_channel(address)
        scoped = ScopedChannel(self._channel, address, {"catalog": catalog, "lens": lens})
        self.rpc = Stubs(lambda _service: cast(grpc.Channel, scoped))
        self.catalogs = Catalogs(self.rpc)
        self.items = Items(self.rpc)
        self.feeds = Feeds(self.rpc)
        self.lenses = Lenses(self.rpc)
        self.answers = Answers(self.rpc)
        self.metrics = Metrics(self.rpc)
        self.operations = Operations(self.rpc)
        self.search = Search(self.rpc)
        self.tags = Tags(self.rpc)
        self.tree = Trees(self.rpc)

    def using(self, *, catalog: str | None = None, lens: str | None = None) -> "Client":
        """A client for another catalog or lens, on the same connection."""
        catalog, lens = catalog or self.catalog, lens or self.lens
        return Client(self.address, catalog=catalog, lens=lens, channel=self._channel)

    def close(self) -> None:
        if self._owns_channel:
            self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
