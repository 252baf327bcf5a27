"""The triplets service: its RPCs, events and operations."""

import grpc

from likewise.v1 import triplets_pb2 as pb
from likewise_domain.leases import checked_holder
from likewise_runtime.compute import headroom
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.events.topics import Event, Topic
from likewise_runtime.operations.run import Run
from likewise_runtime.rpc.pages import page, page_of
from likewise_runtime.service import Service
from likewise_runtime.transaction import Transaction
from likewise_triplets import annotators, answers, leases, lenses, queues, tables
from likewise_triplets.identity import Scope, annotator_name, photo_of

Call = grpc.ServicerContext

_MOST_QUESTIONS = 100
_MOST_ROWS = 1000


def build(context: Context) -> Service:
    def refresh_queues(event: Event) -> None:
        with context.write() as tx:
            for lens in [event.lens] if event.lens else lenses.names(tx.sql, event.catalog):
                queues.refresh(tx, Scope(event.catalog, lens))

    def refill_queue(run: Run) -> None:
        from likewise_triplets.refill import refill

        refill(context, run)

    topics = Topic.ITEMS_INDEXED, Topic.INDEX_SWITCHED, Topic.ITEMS_DELETED
    return Service(
        servicer=TripletServicer(context),
        tables=tables.metadata,
        handlers=dict.fromkeys(topics, refresh_queues),
        jobs={queues.KIND: refill_queue},
        direct=("LeaseQuestions",),
    )


class TripletServicer:
    def __init__(self, context: Context) -> None:
        self._context = context

    def CreateLens(self, request: pb.CreateLensRequest, _: Call) -> pb.CreateLensResponse:
        scope = self._existing_catalog(request.catalog, request.lens)
        return self._context.once(
            request,
            pb.CreateLensResponse,
            lambda tx: pb.CreateLensResponse(lens=lenses.create(tx, scope, request.settings)),
        )

    def GetLens(self, request: pb.GetLensRequest, _: Call) -> pb.GetLensResponse:
        scope = self._existing_catalog(request.catalog, request.lens)
        with self._context.read() as sql:
            return pb.GetLensResponse(lens=lenses.describe(sql, scope))

    def ListLenses(self, request: pb.ListLensesRequest, _: Call) -> pb.ListLensesResponse:
        self._context.require_catalog(request.catalog)
        with self._context.read() as sql:
            names = lenses.names(sql, request.catalog)
            part, token = page_of(len(names), request)
            found = [lenses.describe(sql, Scope(request.catalog, name)) for name in names[part]]
        return pb.ListLensesResponse(lenses=found, next_page_token=token)

    def UpdateLens(self, request: pb.UpdateLensRequest, _: Call) -> pb.UpdateLensResponse:
        scope = self._existing_catalog(request.catalog, request.lens)
        return self._context.once(
            request,
            pb.UpdateLensResponse,
            lambda tx: pb.UpdateLensResponse(lens=lenses.update(tx, scope, request.settings)),
        )

    def DeleteLens(self, request: pb.DeleteLensRequest, _: Call) -> pb.DeleteLensResponse:
        scope = self._existing_catalog(request.catalog, request.lens)

        def act(tx: Transaction) -> pb.DeleteLensResponse:
            lenses.delete(tx, scope)
            return pb.DeleteLensResponse()

        return self._context.once(request, pb.DeleteLensResponse, act)

    def LeaseQuestions(
        self, request: pb.LeaseQuestionsRequest, _: Call
    ) -> pb.LeaseQuestionsResponse:
        if not 0 <= request.count <= _MOST_QUESTIONS:
            raise InvalidArgument(f"count is {request.count}; ask for 1 to {_MOST_QUESTIONS}")
        if len(request.held_question_ids) > _MOST_ROWS:
            raise InvalidArgument(f"at most {_MOST_ROWS:,} questions can be held")
        headroom.someone_waits()
        scope = Scope(request.catalog, request.lens)
        person = annotator_name(request.annotator), checked_holder(request.holder)
        own = leases.PersonLeases(self._context, scope, *person)
        return own.lease(request.count or 1, request.held_question_ids, request.with_items)

    def AnswerQuestion(
        self, request: pb.AnswerQuestionRequest, _: Call
    ) -> pb.AnswerQuestionResponse:
        if request.choice not in (pb.CHOICE_A, pb.CHOICE_B, pb.CHOICE_TIE):
            raise InvalidArgument("choice must be CHOICE_A, CHOICE_B or CHOICE_TIE")

        def act(tx: Transaction) -> pb.AnswerQuestionResponse:
            scope = Scope(request.catalog, request.lens)
            answer, holder = answers.record(tx, scope, request.question_id, request.choice)
            leases.PersonLeases(self._context, scope, answer.annotator, holder).reserve_next(tx)
            return pb.AnswerQuestionResponse(answer=answer)

        return self._context.once(request, pb.AnswerQuestionResponse, act)

    def RetractAnswer(self, request: pb.RetractAnswerRequest, _: Call) -> pb.RetractAnswerResponse:
        def act(tx: Transaction) -> pb.RetractAnswerResponse:
            scope = Scope(request.catalog, request.lens)
            answer, lease = answers.retract(tx, scope, request.answer_id)
            question = None if lease is None else leases.as_message(lease)
            return pb.RetractAnswerResponse(answer=answer, question=question)

        return self._context.once(request, pb.RetractAnswerResponse, act)

    def ImportAnswers(self, request: pb.ImportAnswersRequest, _: Call) -> pb.ImportAnswersResponse:
        if len(request.answers) > _MOST_ROWS:
            raise InvalidArgument(f"at most {_MOST_ROWS:,} answers can be imported at once")
        scope = self._existing_catalog(request.catalog, request.lens)
        ids = {item_id for row in request.answers for item_id in (row.anchor, row.near, row.far)}
        photos = {item.id: photo_of(item) for item in self._context.items(scope.catalog, ids)}

        def act(tx: Transaction) -> pb.ImportAnswersResponse:
            lenses.settings_of(tx.sql, scope)
            queues.refresh(tx, scope)
            return answers.add_imported(tx, scope, request.answers, photos)

        return self._context.once(request, pb.ImportAnswersResponse, act)

    def ListAnswers(self, request: pb.ListAnswersRequest, _: Call) -> pb.ListAnswersResponse:
        scope = self._existing_catalog(request.catalog, request.lens)
        query = scope.select(tables.answers)
        if request.HasField("annotator"):
            query = query.filter_by(annotator=annotator_name(request.annotator))
        if not request.show_retracted:
            query = query.where(answers.STANDING)
        with self._context.read() as sql:
            lenses.settings_of(sql, scope)
            rows, token = page(sql, query, request, [tables.answers.c.id])
        return pb.ListAnswersResponse(answers=map(answers.as_message, rows), next_page_token=token)

    def CountAnswers(self, request: pb.CountAnswersRequest, _: Call) -> pb.CountAnswersResponse:
        with self._context.read() as sql:
            return answers.counts(sql, Scope(request.catalog, request.lens))

    def SetAnnotatorWeights(
        self, request: pb.SetAnnotatorWeightsRequest, _: Call
    ) -> pb.SetAnnotatorWeightsResponse:
        scope = self._existing_catalog(request.catalog, request.lens)
        with self._context.write() as tx:
            lenses.settings_of(tx.sql, scope)
            annotators.replace_weights(tx.sql, scope, request.weights)
        return pb.SetAnnotatorWeightsResponse()

    def _existing_catalog(self, catalog: str, lens: str) -> Scope:
        self._context.require_catalog(catalog)
        return Scope(catalog, lens)
