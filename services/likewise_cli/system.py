"""Wires all eight services together in this process."""

from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from typing import Self

from likewise.stubs import SERVICES, Stubs, open_channel
from likewise_gateway.forwarding import public_services
from likewise_runtime.blobs import FolderBlobs
from likewise_runtime.compute import ChildProcesses
from likewise_runtime.context import Context
from likewise_runtime.host import Host
from likewise_runtime.migrate import upgrade
from likewise_runtime.records import Records
from likewise_runtime.rpc import Server
from likewise_runtime.settings import Settings


class System:
    """The embedded deployment. Whoever starts it must be the only one on its home."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.contexts: dict[str, Context] = {}
        settings.home.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            self._start(stack)
            self._stack = stack.pop_all()

    def _start(self, stack: ExitStack) -> None:
        names = [name for name in SERVICES if find_spec(f"likewise_{name}.migrations")]
        settings = self.settings
        records = Records(settings.home / "records.sqlite")
        stack.callback(records.close)
        with records.write() as sql:
            for owner in ("runtime", *names):
                upgrade(sql, owner)
        blobs = FolderBlobs(settings.home / "blobs")
        compute = ChildProcesses()
        stack.callback(compute.close)

        servers = {"gateway": Server("gateway", settings.port)} | {n: Server(n) for n in SERVICES}
        self.addresses = {name: server.address for name, server in servers.items()}
        self.address = self.addresses["gateway"]
        channels = {n: stack.enter_context(open_channel(a)) for n, a in self.addresses.items()}
        peers = Stubs(channels.__getitem__)

        hosts = []
        for name in SERVICES:
            if name not in names:
                servers[name].start({})
                stack.callback(servers[name].stop)
                with records.write() as sql:
                    sql.exec_driver_sql(
                        f"CREATE TRIGGER IF NOT EXISTS no_{name} BEFORE INSERT ON outbox "
                        f"WHEN NEW.consumer = '{name}' BEGIN SELECT RAISE(IGNORE); END"
                    )
                continue
            context = self.contexts[name] = Context(name, settings, records, blobs, compute, peers)
            service = import_module(f"likewise_{name}.service").build(context)
            hosts.append(host := Host(context, service, servers[name]))
            stack.callback(host.close)
        for host in hosts:
            stack.callback(host.stop_work)
        for host in hosts:
            host.resume()
            host.start_work()
            stack.callback(host.ask_to_stop)
        servers["gateway"].start(public_services(records, channels.__getitem__))
        stack.callback(servers["gateway"].stop, grace=1)

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
