"""Calls a server from a venv that has only the client: `python -I installed_client.py ADDRESS`."""

import asyncio
import pkgutil
import sys
from importlib import import_module, metadata

import likewise
from likewise.aio import AsyncClient


async def changes(address):
    async with AsyncClient(address) as client:
        return {change.type async for change in client.changes.since()}


def check(address):
    installed = {one.name.replace("_", "-") for one in metadata.distributions()}
    assert installed == {"likewise-client", "grpcio", "protobuf", "typing-extensions"}, installed
    for module in pkgutil.walk_packages(likewise.__path__, "likewise."):
        import_module(module.name)
    with likewise.Client(address) as client:
        assert len(client.search.similar("disc/red-0.png", 5)) == 5
    assert "import.finished" in asyncio.run(changes(address))


if __name__ == "__main__":
    check(sys.argv[1])
