"""A loopback proxy between each replica and each of PostgreSQL and Redis, which can misbehave."""

import asyncio
import random
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from likewise_cli.cluster.local import LocalCluster
from likewise_cli.cluster.processes import LOOPBACK, Process, free_port

STORES = {"postgres": "LIKEWISE_DATABASE_URL", "redis": "LIKEWISE_REDIS_URL"}


class Link:
    """All of one replica's connections to one store. Its methods run on the network's loop."""

    def __init__(self, store_port: int, seed: int = 0) -> None:
        self.port = free_port()
        self.delay = 0.0
        """Seconds added to whatever passes, in each direction."""
        self.lost_commits = 0.0
        """The share of commits that arrive, and whose connection breaks before their reply."""
        self.commits_lost = 0
        self.passable = asyncio.Event()
        self.passable.set()
        self._store_port = store_port
        self._rng = random.Random(seed)
        self._writers: set[asyncio.StreamWriter] = set()

    def reset(self) -> None:
        for writer in self._writers:
            writer.transport.abort()

    async def serve(self, requests: asyncio.StreamReader, caller: asyncio.StreamWriter) -> None:
        writers = [caller]
        self._writers.add(caller)
        try:
            await self.passable.wait()
            replies, store = await asyncio.open_connection(LOOPBACK, self._store_port)
            writers.append(store)
            self._writers.add(store)
            await asyncio.gather(
                self._pass(requests, store, caller), self._pass(replies, caller, None)
            )
        except OSError:
            pass
        finally:
            for writer in writers:
                self._writers.discard(writer)
                writer.close()

    async def _pass(
        self,
        source: asyncio.StreamReader,
        sink: asyncio.StreamWriter,
        caller: asyncio.StreamWriter | None,
    ) -> None:
        with suppress(OSError):
            while data := await source.read(1 << 16):
                if self.delay:
                    await asyncio.sleep(self.delay)
                await self.passable.wait()
                if caller and b"COMMIT\0" in data and self._rng.random() < self.lost_commits:
                    self.commits_lost += 1
                    caller.transport.abort()
                sink.write(data)
                await sink.drain()
        # In a partition, neither side learns that the other has hung up.
        await self.passable.wait()
        sink.close()


class Network:
    def __init__(self) -> None:
        self.links: dict[tuple[str, str], Link] = {}
        """By the names of the replica and the store."""
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._servers: list[asyncio.Server] = []

    def __enter__(self) -> "Network":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def link(self, name: str, store: str, url: str) -> str:
        """Returns the URL that leads to the same store through a new link."""
        port = urlsplit(url).port
        link = self.links[name, store] = Link(port, len(self.links))
        listening = asyncio.start_server(link.serve, LOOPBACK, link.port)
        self._servers.append(asyncio.run_coroutine_threadsafe(listening, self._loop).result())
        return url.replace(f"{LOOPBACK}:{port}", f"{LOOPBACK}:{link.port}")

    def wire(self, cluster: LocalCluster) -> None:
        """Before the cluster starts."""
        for replica in (one for its in cluster.replicas.values() for one in its):
            replica.environment = replica.environment | {
                variable: self.link(replica.name, store, replica.environment[variable])
                for store, variable in STORES.items()
            }

    def between(self, replicas: Sequence[Process], store: str) -> list[Link]:
        return [self.links[replica.name, store] for replica in replicas]

    @contextmanager
    def partition(self, links: Sequence[Link], *, reset: bool) -> Iterator[None]:
        """Nothing passes, and nobody is told. Then it all arrives late, or connections break."""
        for link in links:
            self._loop.call_soon_threadsafe(link.passable.clear)
        try:
            yield
        finally:
            for link in links:
                if reset:
                    self._loop.call_soon_threadsafe(link.reset)
                self._loop.call_soon_threadsafe(link.passable.set)

    async def _close(self) -> None:
        for server in self._servers:
            server.close()
        for link in self.links.values():
            link.reset()
            link.passable.set()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})


@contextmanager
def degraded(links: Sequence[Link], *, delay: float = 0, lost_commits: float = 0) -> Iterator[None]:
    for link in links:
        link.delay, link.lost_commits = delay, lost_commits
    try:
        yield
    finally:
        for link in links:
            link.delay = link.lost_commits = 0
