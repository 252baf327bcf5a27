"""SQLite and PostgreSQL."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.events.topics import Topic
from likewise_runtime.storage.records import upsert
from likewise_runtime.storage.schema import OWNERS, migrate, require_current, tables_of
from likewise_runtime.transaction import Transaction
from tests.eventful import waiting

counts = sa.Table(
    "counts",
    sa.MetaData(),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("n", sa.BigInteger),
)


@pytest.fixture(autouse=True)
def table(records):
    with records.write() as sql:
        counts.create(sql)
        upsert(sql, counts, [{"name": "a", "n": 0}])


def value(sql):
    return sql.scalar(sa.select(counts.c.n).filter_by(name="a"))


def test_a_read_is_one_snapshot(records):
    with records.read() as before:
        assert value(before) == 0
        with records.write("x") as sql:
            sql.execute(counts.update().values(n=1))
        assert value(before) == 0
    with records.read() as after:
        assert value(after) == 1


def test_a_failed_write_leaves_nothing(records):
    with pytest.raises(KeyError), records.write("x") as sql:
        sql.execute(counts.update().values(n=1))
        raise KeyError
    with records.read() as sql:
        assert value(sql) == 0


def test_a_lock_keeps_a_read_and_a_later_write_together_and_is_reentrant(records):
    def add_one(_):
        with records.lock("x", "y"):
            with records.lock("x", "y"), records.read() as sql:
                seen = value(sql)
            with records.write() as sql:
                sql.execute(counts.update().values(n=seen + 1))

    list(ThreadPoolExecutor(4).map(add_one, range(40)))
    with records.read() as sql:
        assert value(sql) == 40


def test_text_is_ordered_by_code_point_and_searched_in_any_case(records):
    rng = random.Random(0)
    names = {"".join(rng.choices("aAbZ _-é1Ø中😀", k=4)) for _ in range(200)} | {"ÉTÉ 50%"}
    with records.write() as sql:
        upsert(sql, counts, [{"name": name, "n": 1} for name in names])
    ordered = sa.select(counts.c.name).order_by(counts.c.name)
    with records.read() as sql:
        assert list(sql.scalars(ordered)) == sorted(names | {"a"})
        later = ordered.where(sa.tuple_(counts.c.name, counts.c.n) > sa.tuple_("a", 0))
        assert list(sql.scalars(later)) == sorted(name for name in names if name > "a")
        holding = ordered.where(counts.c.name.icontains("été 50%", autoescape=True))
        assert list(sql.scalars(holding)) == ["ÉTÉ 50%"]


def test_upserts_and_sums(records):
    with records.write() as sql:
        upsert(sql, counts, [{"name": "a", "n": 5}, {"name": "b", "n": 2**40}])
        upsert(sql, counts, [{"name": "a", "n": 9}], keep=True)
        total, mean = sql.execute(sa.select(sa.func.sum(counts.c.n), sa.func.avg(counts.c.n))).one()
    assert (type(total), total, type(mean)) == (int, 2**40 + 5, float)


def test_deleting_a_catalog_drops_work_that_another_service_is_just_adding(records):
    inside = threading.Event()

    def emit_slowly():
        with records.write("embedding") as sql:
            Transaction(sql, "embedding").emit(Topic.ITEMS_EMBEDDED, "shop")
            inside.set()
            time.sleep(0.3)

    emitted = ThreadPoolExecutor().submit(emit_slowly)
    inside.wait()
    with records.write("catalog") as sql:
        Transaction(sql, "catalog").delete_catalog("shop")
    emitted.result()
    assert [row.topic for row in waiting(records, "search")] == ["catalog.deleted"]


def test_migrations_give_the_declared_tables_and_refuse_newer_data(records):
    with pytest.raises(FailedPrecondition, match="catalog tables are missing"), records.read() as s:
        require_current(s)
    migrate(records)
    with records.write() as sql:
        require_current(sql)
        for owner in OWNERS:
            names = {table.name for table in tables_of(owner)}
            only = {"include_name": lambda name, kind, _, its=names: kind != "table" or name in its}
            context = MigrationContext.configure(sql, opts=only | {"compare_type": False})
            assert compare_metadata(context, tables_of(owner)[0].metadata) == []
        sql.exec_driver_sql("UPDATE alembic_search SET version_num = '9999'")
    with pytest.raises(FailedPrecondition, match="newer Likewise"):
        migrate(records)


def test_a_write_after_a_lazy_one_waits_for_the_disk_again(records):
    levels = []
    for number, lazy in enumerate([True, False, True, True, False]):
        with records.write(lazy=lazy) as sql:
            upsert(sql, counts, [{"name": "a", "n": number}])
            if sql.dialect.name == "sqlite":
                levels.append(sql.exec_driver_sql("PRAGMA synchronous").scalar())
        with records.read() as sql:
            assert value(sql) == number
    assert levels in ([], [1, 2, 1, 1, 2])
