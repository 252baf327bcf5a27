"""The client for asyncio."""

import asyncio
import inspect
import threading

import grpc
import pytest

from likewise import Client, LikewiseError, _bridge
from likewise._base import Part
from likewise.aio import AsyncClient
from likewise.v1 import catalog_pb2
from tests.photos import products
from tests.receiver import until


def test_every_method_of_the_client_is_there_and_no_generator_would_block_the_loop():
    plain, mirrored = Client("127.0.0.1:1"), AsyncClient("127.0.0.1:1")
    methods = [
        (method, getattr(getattr(mirrored, part_name), name))
        for part_name, part in vars(plain).items()
        if isinstance(part, Part)
        for name, method in inspect.getmembers(part, inspect.ismethod)
        if not name.startswith("_")
    ]
    assert len(methods) > 100
    for method, mirror in methods:
        lazy = inspect.isgeneratorfunction(method) or "Iterator[" in str(
            inspect.signature(method).return_annotation
        )
        is_right = inspect.isasyncgenfunction if lazy else inspect.iscoroutinefunction
        assert is_right(mirror), method


def test_calls_streams_callbacks_and_errors(client):
    items, threads = products(1)[:3], set()

    async def main():
        async with AsyncClient(client.address) as root:
            shop = root.using(catalog=client.catalog)

            async def arriving():
                for item in items:
                    assert (await shop.catalogs.get()).name == shop.catalog
                    yield item

            async def note(_):
                threads.add(threading.current_thread())

            run = await shop.feeds.sync("feed", arriving(), total=3, on_result=note)
            await shop.operations.settle(
                on_progress=lambda _: threads.add(threading.current_thread())
            )
            assert run.added == 3 and threads == {threading.current_thread()}
            ids = [item.id async for item in shop.items.all()]
            found = await asyncio.gather(*(shop.search.similar(item) for item in ids))
            assert found == [client.search.similar(item) for item in sorted(i.id for i in items)]
            assert (
                len((await shop.rpc.catalog.ListItems(catalog_pb2.ListItemsRequest())).items) == 3
            )
            with pytest.raises(LikewiseError) as refusal:
                await shop.items.get("absent")
            assert refusal.value.code == grpc.StatusCode.NOT_FOUND

    asyncio.run(main())


def test_cancelling_frees_the_worker_of_a_stream_that_never_ends(client, monkeypatch):
    monkeypatch.setattr(_bridge, "_workers", _bridge.ThreadPoolExecutor(1))
    client.feeds.sync("feed", [])

    async def main():
        async with AsyncClient(client.address, catalog=client.catalog) as shop:
            seen = []

            async def watch():
                async for change in shop.changes.watch(""):
                    seen.append(change)

            watching = asyncio.create_task(watch())
            await asyncio.to_thread(until, lambda: seen)
            waiting = asyncio.create_task(shop.catalogs.get())
            assert not (await asyncio.wait([waiting], timeout=0.2))[0]
            watching.cancel()
            assert (await asyncio.wait_for(waiting, 120)).name == client.catalog

    asyncio.run(main())
