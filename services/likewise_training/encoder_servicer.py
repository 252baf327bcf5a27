"""The RPCs of TrainingService that change a catalog's encoders."""

import grpc
import sqlalchemy as sa
from google.protobuf.json_format import MessageToDict

from likewise.v1 import training_pb2 as pb
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_runtime.operations.rows import OPEN
from likewise_runtime.tables import operations
from likewise_runtime.transaction import Transaction
from likewise_training.previous_features import CHANGE_JOB, drop_previous

Call = grpc.ServicerContext

_LONGEST_NAME = 500


class EncoderServicer:
    _context: Context

    def ChangeEncoders(
        self, request: pb.ChangeEncodersRequest, _: Call
    ) -> pb.ChangeEncodersResponse:
        self._context.require_catalog(request.catalog)
        choice = request.choice
        if not choice.ListFields():
            raise InvalidArgument("name a photo model or a word model, or turn vectors on or off")
        if choice.previous and len(choice.ListFields()) > 1:
            raise InvalidArgument("a rollback takes no other choice")
        if max(len(choice.photo_model), len(choice.word_model)) > _LONGEST_NAME:
            raise InvalidArgument(f"a model's name can have at most {_LONGEST_NAME} characters")

        def act(tx: Transaction) -> pb.ChangeEncodersResponse:
            others = sa.select(operations.c.id).where(OPEN)
            others = others.filter_by(catalog=request.catalog, kind=CHANGE_JOB, background=False)
            if tx.sql.execute(others).first():
                raise FailedPrecondition(
                    "a change of encoders is under way; wait for it, or cancel it"
                )
            operation = tx.start(CHANGE_JOB, request.catalog, params=MessageToDict(choice))
            return pb.ChangeEncodersResponse(operation=operation)

        return self._context.once(request, pb.ChangeEncodersResponse, act)

    def DropPreviousEncoders(
        self, request: pb.DropPreviousEncodersRequest, _: Call
    ) -> pb.DropPreviousEncodersResponse:
        drop_previous(self._context, request.catalog)
        return pb.DropPreviousEncodersResponse()
