"""The RPCs of HierarchyService for sorting."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import grpc
from google.protobuf.message import Message

from likewise.v1 import sorting_pb2 as pb
from likewise_core.hierarchy.edits import EditError
from likewise_hierarchy.draft_change import DraftChange
from likewise_hierarchy.sorting import answers, evidence, imports, questions
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import Views
from likewise_runtime.errors import AlreadyExists, InvalidArgument, ServiceError
from likewise_runtime.transaction import Transaction

if TYPE_CHECKING:
    from likewise_hierarchy.sorting.samples import Samples

Call = grpc.ServicerContext
Reply = TypeVar("Reply", bound=Message)
Commit = Callable[[Transaction], Reply]


class SortingServicer:
    """The placer and the estimate need SciPy, so their modules are imported at the first call."""

    _views: Views

    @cached_property
    def _samples(self) -> "Samples":
        from likewise_hierarchy.sorting.samples import Samples

        return Samples(self._views)

    def LeaseSortQuestions(
        self, request: pb.LeaseSortQuestionsRequest, _: Call
    ) -> pb.LeaseSortQuestionsResponse:
        from likewise_hierarchy.sorting.leases import lease

        return lease(self._views, self._samples, request)

    def AnswerSortQuestion(
        self, request: pb.AnswerSortQuestionRequest, _: Call
    ) -> pb.AnswerSortQuestionResponse:
        def plan(change: DraftChange) -> Commit[pb.AnswerSortQuestionResponse]:
            question = questions.require(change.sql, change.lens, request.question_id)
            if not question.answer_count:
                commit = answers.plan_answer(change, question, request.choice)
                return lambda tx: pb.AnswerSortQuestionResponse(answer=commit(tx))
            if pb.SortChoice.FromString(question.choice) != request.choice:
                raise AlreadyExists("this question has another answer; retract that first")
            answer = pb.SortAnswer.FromString(question.answer)
            return lambda _: pb.AnswerSortQuestionResponse(answer=answer)

        return self._sort_once(request, pb.AnswerSortQuestionResponse, plan)

    def RetractSortAnswer(
        self, request: pb.RetractSortAnswerRequest, _: Call
    ) -> pb.RetractSortAnswerResponse:
        def plan(change: DraftChange) -> Commit[pb.RetractSortAnswerResponse]:
            question = questions.require(change.sql, change.lens, request.question_id)
            retract = answers.plan_retraction(change, question)

            def commit(tx: Transaction) -> pb.RetractSortAnswerResponse:
                retract(tx)
                return pb.RetractSortAnswerResponse()

            return commit

        self._sort_once(request, pb.RetractSortAnswerResponse, plan)
        with self._views.reading(lens := Lens(request.catalog, request.lens)) as (sql, view):
            question = questions.require(sql, lens, request.question_id)
            return pb.RetractSortAnswerResponse(question=questions.as_message(sql, view, question))

    def ImportPlacements(
        self, request: pb.ImportPlacementsRequest, _: Call
    ) -> pb.ImportPlacementsResponse:
        return self._sort_once(
            request,
            pb.ImportPlacementsResponse,
            lambda change: imports.plan_import(change, request),
        )

    def GetSortStatus(self, request: pb.GetSortStatusRequest, _: Call) -> pb.GetSortStatusResponse:
        from likewise_hierarchy.sorting.status import status_of

        with self._views.reading(lens := Lens(request.catalog, request.lens)) as (sql, view):
            return pb.GetSortStatusResponse(status=status_of(sql, lens, view, request.target))

    def ListSortedItems(
        self, request: pb.ListSortedItemsRequest, _: Call
    ) -> pb.ListSortedItemsResponse:
        with self._views.reading(lens := Lens(request.catalog, request.lens)) as (sql, view):
            found = evidence.sorted_items(sql, lens, view, request.limit)
        return pb.ListSortedItemsResponse(items=found)

    def _sort_once(
        self, request: Any, reply_type: type[Reply], plan: Callable[[DraftChange], Commit[Reply]]
    ) -> Reply:
        context = self._views.context
        with context.lock(*(lens := Lens(request.catalog, request.lens))):
            try:
                with self._views.reading(lens) as (sql, view):
                    commit = plan(DraftChange(context, sql, lens, view))
            except (ServiceError, EditError) as error:
                # A retried request must still get its first reply.
                refusal = InvalidArgument(str(error)) if isinstance(error, EditError) else error

                def commit(_: Transaction) -> Reply:
                    raise refusal

            return context.once(request, reply_type, commit)
