import sqlalchemy as sa

from likewise.v1 import operations_pb2 as pb
from likewise_runtime.storage.schema import upgrade
from likewise_runtime.tables import operations
from likewise_runtime.transaction import Transaction


def test_an_export_that_waited_in_the_catalog_goes_to_tagging():
    with sa.create_engine("sqlite://").begin() as sql:
        upgrade(sql, "runtime")
        for kind in ("export-store", "import-upload"):
            Transaction(sql, "catalog").start(kind, "shop")
        for later in ("changes", "catalog_deletions"):
            sql.exec_driver_sql(f"DROP TABLE {later}")
        sql.exec_driver_sql("ALTER TABLE outbox DROP COLUMN given_up_by")
        sql.exec_driver_sql("UPDATE alembic_runtime SET version_num = '0001'")
        upgrade(sql, "runtime")
        rows = sql.execute(sa.select(operations.c.kind, operations.c.service, operations.c.state))
        assert sorted(rows) == [
            ("export-store", "tagging", pb.OPERATION_STATE_PENDING),
            ("import-upload", "catalog", pb.OPERATION_STATE_PENDING),
        ]
