"""Questions and answers. The page's script leases ahead, and resends until it hears back."""

from urllib.parse import quote

from starlette.responses import JSONResponse, Response

from likewise.v1 import triplets_pb2 as pb
from likewise.v1.catalog_pb2 import Item
from likewise_gateway.web.guards import YEAR_S, set_cookie
from likewise_gateway.web.identity import NAME_COOKIE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument

area = Area()

_CHOICES = {"a": pb.CHOICE_A, "b": pb.CHOICE_B, "tie": pb.CHOICE_TIE}
_LONGEST_NAME = 200


@area.get("/answer")
def page(visit: Visit) -> Response:
    return visit.page("answer.html")


@area.post("/answer/lease")
def lease(visit: Visit) -> Response:
    visit.require_same_sign_in()
    request = pb.LeaseQuestionsRequest(
        annotator=visit.identity.annotator,
        holder=visit.text("holder"),
        with_items=True,
        count=visit.number("count"),
        held_question_ids=visit.texts("held"),
    )
    reply = visit.rpc.triplets.LeaseQuestions(request)
    shown = [
        (question.anchor, question.option_a, question.option_b) for question in reply.questions
    ]
    items = {item.id: item for item in reply.items}

    def described(each: pb.ShownItem) -> dict[str, str]:
        item = items.get(each.item_id, Item())
        words = {"name": item.title or each.item_id, "title": each.title}
        if each.image_hash:
            return words | {"url": visit.image_url(each.image_hash, True)}
        return words | {"description": item.description}

    questions = [
        {"id": question.id, "photos": [described(photo) for photo in photos]}
        for question, photos in zip(reply.questions, shown, strict=True)
    ]
    return JSONResponse({"questions": questions, "answered": reply.answer_count})


@area.post("/answer")
def answer(visit: Visit) -> Response:
    """An undo repeats its answer first, because the browser may never have heard the reply."""
    visit.require_same_sign_in()
    request = pb.AnswerQuestionRequest(
        question_id=visit.text("question"),
        choice=_CHOICES.get(visit.text("choice"), pb.CHOICE_UNSPECIFIED),
        request_id=visit.text("request"),
    )
    recorded = visit.rpc.triplets.AnswerQuestion(request).answer
    if undo := visit.text("undo"):
        retraction = pb.RetractAnswerRequest(answer_id=recorded.id, request_id=undo)
        visit.rpc.triplets.RetractAnswer(retraction)
    return JSONResponse({"answer": recorded.id})


@area.post("/answer/name")
def rename(visit: Visit) -> Response:
    name = " ".join(visit.text("name").split())
    if len(name) > _LONGEST_NAME:
        raise InvalidArgument(f"a name has at most {_LONGEST_NAME} characters")
    response = visit.done(visit.return_url() if visit.text("then") else visit.url("/answer"))
    set_cookie(visit.request, response, NAME_COOKIE, quote(name, safe=""), YEAR_S)
    return response
