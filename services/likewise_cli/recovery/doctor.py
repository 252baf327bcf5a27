"""Names what is unreachable or inconsistent."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import sqlalchemy as sa

from likewise_cli.recovery.backups import existing_records
from likewise_cli.recovery.consistency import Finding, derived_data, stuck_work
from likewise_cli.recovery.copies import holdings
from likewise_cli.recovery.probes import Probe, probes
from likewise_cli.recovery.references import referenced_blobs
from likewise_cli.recovery.webhook_findings import troubled_webhooks
from likewise_runtime.errors import ServiceError
from likewise_runtime.events.topics import Topic
from likewise_runtime.settings import Settings
from likewise_runtime.storage.adapters import open_blobs
from likewise_runtime.storage.blobs import Blobs
from likewise_runtime.storage.records import Records, chunks
from likewise_runtime.transaction import Transaction
from likewise_search.stores import open_store


def examine(settings: Settings) -> Iterator[Finding]:
    with ThreadPoolExecutor(16) as pool:
        reached = list(pool.map(lambda named: _probe(*named), probes(settings)))
    yield from reached
    usable = {finding.subject for finding in reached if finding.ok}
    if "database" not in usable:
        return
    with closing(existing_records(settings)) as records:
        with records.read() as sql:
            yield from stuck_work(sql)
            yield from troubled_webhooks(sql)
            yield from derived_data(sql, open_store(settings) if "qdrant" in usable else None)
        if "blobs" in usable:
            yield _stored_blobs(records, open_blobs(settings))


def repair(settings: Settings, findings: Iterable[Finding]) -> int:
    """Sends the items that a service has wrong through all services again. Returns how many."""
    wrong = {(finding.catalog, item) for finding in findings for item in finding.item_ids}
    for catalog in {catalog for catalog, _ in wrong}:
        with closing(existing_records(settings)) as records, records.write("catalog") as sql:
            for some in chunks(sorted(item for its, item in wrong if its == catalog), 64):
                Transaction(sql, "catalog").emit(Topic.ITEMS_STORED, catalog, item_ids=some)
    return len(wrong)


def _probe(subject: str, probe: Probe) -> Finding:
    try:
        return Finding(subject, True, probe())
    except sa.exc.DBAPIError as error:
        return Finding(subject, False, str(error.orig))
    except (ServiceError, OSError, ValueError) as error:
        return Finding(subject, False, str(error))


def _stored_blobs(records: Records, blobs: Blobs) -> Finding:
    """A blob is missing only if the records name it both before and after the listing."""
    with records.read() as sql:
        named = referenced_blobs(sql)
        has = holdings(blobs)
        missing = {key for key in named if not has(key)}
    if missing:
        with records.read() as sql:
            missing.intersection_update(referenced_blobs(sql))
    if not missing:
        return Finding("stored blobs", True, "all that the records name are there")
    detail = f"{len(missing):,} are missing, such as {min(missing)}"
    return Finding("stored blobs", False, f"{detail}; copy them back from a backup")
