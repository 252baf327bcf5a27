"""The operation that frees disk space at once, which services otherwise do after a grace."""

from collections.abc import Iterable

from likewise.v1 import operations_pb2 as pb
from likewise_runtime.storage.records import Records
from likewise_runtime.transaction import Transaction

TIDY_JOB = "tidy"
EVERY_CATALOG = ""
TIDIERS = ("catalog", "embedding", "search", "training")

UNCLAIMED_S = 3600
"""A blob is written before the row that names it, so a younger one may yet be named."""


def start(records: Records, services: Iterable[str] = TIDIERS) -> list[pb.Operation]:
    with records.write() as sql:
        started = [Transaction(sql, name).start(TIDY_JOB, EVERY_CATALOG) for name in services]
    records.announce()
    return started
