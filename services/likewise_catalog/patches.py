"""Changes attributes alone. Nothing is learned from them, so only search hears of it."""

from collections.abc import Sequence

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import attributes, items, tables
from likewise_catalog.schema import Schema
from likewise_formats import limits
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.events.topics import Topic
from likewise_runtime.transaction import Transaction


def patch_items(
    tx: Transaction, catalog: str, patches: Sequence[pb.ItemPatch]
) -> pb.PatchItemsResponse:
    if len(patches) > items.MOST_IDS:
        raise InvalidArgument(f"a batch holds at most {items.MOST_IDS:,} patches")
    sql = tx.sql
    ids = [patch.id for patch in patches]
    rows = items.rows_of(sql, catalog, [item for item in ids if "\0" not in item], ["attributes"])
    cells = {item: row[1] or b"" for item, row in rows.items()}
    changed: dict[str, bytes] = {}
    schema = Schema(sql, catalog)
    reply = pb.PatchItemsResponse()
    for item, patch in zip(ids, patches, strict=True):
        values = attributes.values_of(patch)
        if item not in cells:
            problem = f"the catalog {catalog!r} has no such item"
        else:
            problem = attributes.problem_of(values) or schema.admit_patch(values)
        if problem:
            result = reply.results.add(item_id=item, outcome=pb.INGEST_OUTCOME_FAILED)
            result.failures.add(source=item[: limits.ID_CHARACTERS], reason=problem)
        elif (cell := attributes.merged(cells[item], values)) == cells[item]:
            reply.results.add(item_id=item, outcome=pb.INGEST_OUTCOME_UNCHANGED)
        else:
            cells[item] = changed[item] = cell
            reply.results.add(item_id=item, outcome=pb.INGEST_OUTCOME_CHANGED)
    if changed:
        update = tables.items.update().filter_by(catalog=catalog, id=sa.bindparam("item"))
        update = update.values(digest=None)
        sql.execute(update, [{"item": item, "attributes": cell} for item, cell in changed.items()])
        tx.emit(Topic.ATTRIBUTES_CHANGED, catalog, item_ids=changed)
    return reply
