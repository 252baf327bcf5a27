import pytest
import sqlalchemy as sa

from likewise_runtime.settings import Settings
from likewise_runtime.storage.schema import migrate
from likewise_runtime.tables import operations
from tests.eventful import context_of


@pytest.fixture
def ask(tmp_path):
    """Schedules the same work again, and returns how long it may be put off: at least, at most."""
    with context_of(Settings(home=tmp_path), "search") as context:
        migrate(context.records)

        def schedule(**options):
            with context.write() as tx:
                tx.schedule("build", "shop", **options)
                row = tx.sql.execute(sa.select(operations)).one()
            return row.not_before - row.created, row.quiet_until - row.created

        yield schedule


def test_a_later_request_does_not_put_small_work_off(ask):
    assert ask(delay=5) == ask(delay=50) == pytest.approx((5, 120), abs=1)


def test_work_on_a_large_catalog_waits_for_a_pause_but_not_for_ever(ask):
    assert ask(delay=5, items=50_000) == pytest.approx((5, 1120), abs=1)
    assert ask(delay=50, items=50_000)[0] >= 50
    assert ask(delay=9999, items=90_000) == pytest.approx((1920, 1920), abs=1)


def test_an_ingest_does_not_put_off_work_that_someone_else_asked_for(ask):
    ask(delay=30, items=100)
    ask(delay=5)
    assert ask(delay=30, items=90_000)[1] == pytest.approx(120, abs=1)


def test_work_that_was_asked_for_at_once_is_not_put_off(ask):
    soonest = ask()[0]
    assert ask(delay=50, items=50_000)[0] == soonest < 1
