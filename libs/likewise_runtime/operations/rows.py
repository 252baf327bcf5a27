"""Rows of the operations table as API messages."""

from typing import Any

import sqlalchemy as sa
from google.protobuf.any_pb2 import Any as AnyMessage
from google.protobuf.timestamp_pb2 import Timestamp

from likewise.v1 import operations_pb2 as pb
from likewise_runtime.tables import operations

OPEN_STATES = (pb.OPERATION_STATE_PENDING, pb.OPERATION_STATE_RUNNING)
OPEN = operations.c.state.in_(OPEN_STATES)


def timestamp(seconds: float) -> Timestamp:
    return Timestamp(seconds=int(seconds), nanos=int(seconds % 1 * 1e9))


def as_message(row: sa.Row[Any]) -> pb.Operation:
    return pb.Operation(
        id=row.id,
        catalog=row.catalog,
        lens=row.lens,
        service=row.service,
        kind=row.kind,
        state=row.state,
        stage=row.stage,
        done=row.done,
        total=row.total,
        result=AnyMessage.FromString(row.result) if row.result else None,
        error_code=row.error_code,
        error=row.error,
        create_time=timestamp(row.created),
        update_time=timestamp(row.updated),
    )
