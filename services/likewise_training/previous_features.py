"""When the features from before a change of encoders may go."""

import time

import sqlalchemy as sa

from likewise.v1.embedding_pb2 import DropFeaturesRequest, GetEncodersRequest, GetEncodersResponse
from likewise.v1.operations_pb2 import OPERATION_STATE_FAILED
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition
from likewise_runtime.operations.rows import OPEN
from likewise_runtime.tables import NEVER, operations, outbox

CHANGE_JOB = "change-encoders"


def encoder_state(context: Context, catalog: str) -> GetEncodersResponse:
    return context.peers.embedding.GetEncoders(GetEncodersRequest(catalog=catalog))


def drop_previous(context: Context, catalog: str) -> None:
    if is_read(context, catalog, encoder_state(context, catalog)):
        raise FailedPrecondition(
            "indexes, trees or tags have yet to follow the last change, and read the previous "
            "features meanwhile. Try again when the catalog has no waiting work"
        )
    context.peers.embedding.DropFeatures(DropFeaturesRequest(catalog=catalog))


def drop_if_due(context: Context, catalog: str, origin: float) -> None:
    state = encoder_state(context, catalog)
    is_due = state.previous and state.drop_time.seconds <= time.time()
    if is_due and not is_read(context, catalog, state):
        context.peers.embedding.DropFeatures(DropFeaturesRequest(catalog=catalog, origin=origin))


def is_read(
    context: Context, catalog: str, state: GetEncodersResponse, *, failures: bool = True
) -> bool:
    """Whether work that the last switch caused is unfinished, counting `failures` or not.

    Work carries the time of the request that led to it, so all of that is dated before the switch.
    """
    if not state.previous:
        return False
    switched = state.change_time.ToMicroseconds() / 1e6
    events = sa.select(outbox.c.catalog).filter_by(catalog=catalog)
    jobs = sa.select(operations.c.catalog).filter_by(catalog=catalog, background=True)
    if failures:
        jobs = jobs.where(OPEN | (operations.c.state == OPERATION_STATE_FAILED))
    else:
        events, jobs = events.where(outbox.c.not_before < NEVER), jobs.where(OPEN)
    work = sa.union(
        events.where(outbox.c.origin <= switched),
        jobs.where(operations.c.origin <= switched, operations.c.kind != CHANGE_JOB),
    )
    with context.read() as sql:
        return sql.execute(work).first() is not None
