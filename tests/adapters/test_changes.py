"""The change feed on SQLite and PostgreSQL."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from likewise.v1.changes_pb2 import ListChangesRequest
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.events import cursors
from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.tables import changes
from likewise_runtime.transaction import Transaction


@contextmanager
def recording(records, ids, owner="catalog", kind=ChangeType.TAGS_CHANGED, catalog="shop"):
    """The block runs between the numbering and the commit."""
    with records.write(owner) as sql:
        transaction = Transaction(sql, owner)
        transaction.record(kind, catalog, ids)
        transaction.finish()
        yield


def record(records, *ids, **options):
    with recording(records, ids, **options):
        pass


def read(records, cursor="", **fields):
    with records.read() as sql:
        return cursors.read(sql, ListChangesRequest(catalog="shop", cursor=cursor, **fields))


def ids_of(page):
    return [item for change in page.changes for item in change.item_ids]


def test_a_reader_misses_nothing_while_writers_dawdle_and_roll_back(records):
    def write(owner):
        rng, committed = random.Random(owner), []
        for number in range(15):
            try:
                with recording(records, [f"{owner} {number}"], owner):
                    time.sleep(rng.choice([0, 0, 0.02]))
                    if rng.random() < 0.2:
                        raise ZeroDivisionError
                committed.append(f"{owner} {number}")
            except ZeroDivisionError:
                pass
        return committed

    cursor, seen = read(records, "now").cursor, []
    with ThreadPoolExecutor() as pool:
        writers = [
            pool.submit(write, name) for name in ("catalog", "search", "hierarchy", "tagging")
        ]
        while True:
            ended = all(writer.done() for writer in writers)
            page = read(records, cursor, page_size=3)
            cursor, seen = page.cursor, seen + ids_of(page)
            if ended and not page.more:
                break
            time.sleep(0.005)
    assert sorted(seen) == sorted(item for writer in writers for item in writer.result())
    assert seen == ids_of(read(records)) == ids_of(read(records, newest_first=True))[::-1]


def test_pages_are_bounded_and_a_cursor_passes_other_types(records):
    many = [str(number) for number in range(25_500)]
    record(records, *many)
    record(records, "gone", kind=ChangeType.ITEMS_DELETED)
    record(records, "another catalog's", catalog="other")
    first = read(records, types=["tags.changed"])
    second = read(records, first.cursor, types=["tags.changed"])
    assert (len(first.changes), first.more, second.more) == (20, True, False)
    assert ids_of(first) + ids_of(second) == many
    assert second.cursor == read(records, "now").cursor != second.changes[-1].id
    for wrong in ("7", "1-xyz", "-1", "9" * 30 + "-000000000000"):
        with pytest.raises(InvalidArgument, match="not the id of a change"):
            read(records, wrong)


def test_a_cursor_expires_only_once_a_change_after_it_has(records):
    def expire(before):
        with records.write("catalog") as sql:
            end = cursors.expired(sql, "shop", before).stop
            sql.execute(changes.delete().where(changes.c.number < end))

    start = read(records).cursor
    record(records, "a")
    expire(time.time())
    assert ids_of(read(records, start)) == ["a"]
    record(records, "b")
    record(records, "c")
    a, _, c = (change.id for change in read(records).changes)
    long_ago = time.time()
    record(records, "d")
    expire(long_ago)
    assert ids_of(read(records, c)) == ["d"]
    for cursor in (start, a):
        with pytest.raises(cursors.OutOfRange, match="is too old"):
            read(records, cursor)
    with pytest.raises(cursors.OutOfRange, match="not of this feed"):
        read(records, "4-000000000000")
