"""Wires services together in this process."""

import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Self

from likewise.stubs import SERVICES, Stubs
from likewise_gateway.gateway import start_gateway
from likewise_runtime.compute.processes import ChildProcesses
from likewise_runtime.compute.ray_adapter import compute_for
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.events.consumer import Inbox, OutboxInbox
from likewise_runtime.extras import cluster_extra
from likewise_runtime.host import Host
from likewise_runtime.loops import Loops
from likewise_runtime.rpc.channels import peer_channel
from likewise_runtime.rpc.directions import peers_of
from likewise_runtime.rpc.exposure import check_exposure
from likewise_runtime.rpc.peers import EVERY_SERVICE
from likewise_runtime.rpc.server import Server
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_blobs, open_records
from likewise_runtime.storage.records import Records
from likewise_runtime.storage.schema import migrate
from likewise_runtime.telemetry.setup import observed

_SHRINK_S = 30


class Wiring:
    """Runs the services `names`, and finds the others at the gRPC targets `elsewhere`."""

    def __init__(
        self, settings: Settings, names: Sequence[str], elsewhere: Mapping[str, str]
    ) -> None:
        self.settings = settings
        self.contexts: dict[str, Context] = {}
        settings.home.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            self._start(stack, names, elsewhere)
            self._stack = stack.pop_all()

    def _start(self, stack: ExitStack, names: Sequence[str], elsewhere: Mapping[str, str]) -> None:
        settings = self.settings
        check_exposure(names[-1], settings.host, settings)
        blobs = open_blobs(settings)
        records = self.records = open_records(settings)
        stack.callback(records.close)
        stack.enter_context(observed(settings, records, names))
        self._migrate()
        _keep_shrinking(stack, records)
        children = ChildProcesses()
        stack.callback(children.close)

        # Only the last one is reached from outside this process.
        servers = {names[-1]: Server(names[-1], settings, settings.port, settings.host)}
        servers |= {name: Server(name, settings) for name in names[:-1]}
        self.address = servers[names[-1]].address
        self.addresses = {name: server.address for name, server in servers.items()} | {**elsewhere}
        channels = {
            name: stack.enter_context(peer_channel(address, settings))
            for name, address in self.addresses.items()
        }
        self.peers = Stubs(channels.__getitem__)

        hosts, direct = [], {}
        for name, inbox in self._inboxes(stack, [n for n in names if n in SERVICES]).items():
            compute = compute_for(name, settings, blobs, children)
            peers = peers_of(name, channels.__getitem__)
            context = self.contexts[name] = Context(name, settings, records, blobs, compute, peers)
            service = import_module(f"likewise_{name}.service").build(context)
            hosts.append(host := Host(context, service, servers[name], inbox))
            stack.callback(host.close)
            direct[name] = host.direct
        for host in hosts:
            stack.callback(host.stop_work)
        for host in hosts:
            # Others may be at work on a shared database, so there leases have to run out.
            if not settings.database_url:
                host.resume()
            host.start_work()
            stack.callback(host.ask_to_stop)
        if "gateway" in names:
            start_gateway(servers["gateway"], settings, records, channels.__getitem__, direct)
            stack.callback(servers["gateway"].stop)

    def _migrate(self) -> None:
        migrate(self.records)

    def _inboxes(self, stack: ExitStack, names: Sequence[str]) -> Mapping[str, Inbox]:
        if not (self.settings.redis_url and names):
            return {name: OutboxInbox(self.records, name) for name in names}
        with cluster_extra("LIKEWISE_REDIS_URL"):
            from likewise_runtime.events.relay import Relay
            from likewise_runtime.events.streams import StreamInbox, connect
        redis, lease_s = connect(self.settings.redis_url), self.settings.lease_seconds
        stack.callback(redis.close)
        relaying = Loops("relay", self.records)
        relaying.start(Relay(redis, self.records, lease_s).step)
        stack.callback(relaying.stop)
        return {name: StreamInbox(redis, self.records, name, lease_s) for name in names}

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _keep_shrinking(stack: ExitStack, records: Records) -> None:
    """Also after the services have stopped, since a command is over before the next turn."""
    loops, due = Loops("records", records), time.monotonic() + _SHRINK_S

    def shrink() -> bool:
        records.shrink()
        return False

    def step() -> bool:
        nonlocal due
        if time.monotonic() < due:
            return False
        due = time.monotonic() + _SHRINK_S
        return shrink()

    stack.callback(loops.attempt, shrink)
    loops.start(step)
    stack.callback(loops.stop)


class System(Wiring):
    """All eight services. Whoever starts them must be the only one on their home."""

    def __init__(self, settings: Settings) -> None:
        if settings.peers:
            raise FailedPrecondition(
                "LIKEWISE_PEERS is set, so the services run elsewhere: "
                "name their gateway with --server, or the one to run with `likewise serve NAME`"
            )
        super().__init__(settings, EVERY_SERVICE, {})
