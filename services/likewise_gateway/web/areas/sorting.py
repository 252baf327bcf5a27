"""Sorting, and how right the menu is. The page's script leases ahead, and sends behind."""

import json
import math

from starlette.responses import JSONResponse, Response

from likewise.errors import LikewiseError
from likewise.v1 import hierarchy_pb2
from likewise.v1 import sorting_pb2 as pb
from likewise_gateway.web.failures import if_ready
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument

area = Area("/c/{catalog}/sort")

TARGETS = (90, 95, 98, 99)
_TEMPLATES = {
    pb.SORT_KIND_PLACE: "_sort_place.html",
    pb.SORT_KIND_SHEET: "_sort_sheet.html",
    pb.SORT_KIND_SAME: "_sort_same.html",
}


@area.get("")
def page(visit: Visit) -> Response:
    return visit.page("sort.html")


@area.post("/lease")
def lease(visit: Visit) -> Response:
    visit.require_same_sign_in()
    request = pb.LeaseSortQuestionsRequest(
        annotator=visit.identity.annotator,
        holder=visit.text("holder"),
        with_items=True,
        target=visit.number("target") / 100 or 0.9,
        count=visit.number("count"),
        held_question_ids=visit.texts("held"),
    )
    reply = visit.rpc.hierarchy.LeaseSortQuestions(request)
    items = {item.id: item for item in reply.items}

    def html(question: pb.SortQuestion) -> str:
        drawn = visit.fragment(_TEMPLATES[question.kind], question=question, items=items)
        return bytes(drawn.body).decode()

    questions = [{"id": question.id, "html": html(question)} for question in reply.questions]
    return JSONResponse({"questions": questions, "answered": reply.answer_count})


@area.post("")
def answer(visit: Visit) -> Response:
    visit.require_same_sign_in()
    question, request_id = visit.text("question"), visit.text("request")
    if visit.text("undo"):
        undo = pb.RetractSortAnswerRequest(question_id=question, request_id=request_id)
        visit.rpc.hierarchy.RetractSortAnswer(undo)
        return JSONResponse({})
    node, path = visit.text("node"), _texts(visit, "path")
    choice = pb.SortChoice(
        node_id=node,
        path=[] if node else path,
        unticked_item_ids=_texts(visit, "unticked"),
        same={"yes": True, "no": False}.get(visit.text("same")),
        skip=bool(visit.text("skip")),
    )
    request = pb.AnswerSortQuestionRequest(
        question_id=question, choice=choice, request_id=request_id
    )
    try:
        visit.rpc.hierarchy.AnswerSortQuestion(request)
    except LikewiseError as error:
        if error.code.name == "ALREADY_EXISTS":
            # Any other status would have the page send it again for ever.
            raise InvalidArgument("it was answered otherwise in another tab") from None
        if error.code.name != "NOT_FOUND" or not (node and path):
            raise
        # The group was replaced while the answer waited, and the person chose it by its name.
        request.choice.node_id = ""
        request.choice.path.extend(path)
        request.request_id += "-by-path"
        visit.rpc.hierarchy.AnswerSortQuestion(request)
    return JSONResponse({})


def _texts(visit: Visit, name: str) -> list[str]:
    """A list in one field, as JSON."""
    try:
        values = json.loads(visit.text(name) or "[]")
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise InvalidArgument(f"{name} must be a list of texts")
    return values


@area.get("/groups")
def groups(visit: Visit) -> Response:
    """Every leaf, so that typing to find one does not wait for the server."""
    request = hierarchy_pb2.ListNodesRequest(page_size=1000)
    paths: dict[str, list[str]] = {}
    leaves = []
    while True:
        reply = visit.rpc.hierarchy.ListNodes(request)
        for node in reply.nodes:
            path = paths[node.id] = (
                [*paths.get(node.parent_id, []), node.name] if node.depth else []
            )
            if path and not node.child_count:
                leaves.append(
                    {"node": node.id, "path": path, "size": node.size, "settled": node.settled}
                )
        if not reply.next_page_token:
            return JSONResponse(leaves)
        request.page_token = reply.next_page_token


def status_of(visit: Visit) -> pb.SortStatus | None:
    request = pb.GetSortStatusRequest(target=visit.number("target") / 100)
    return if_ready(lambda: visit.rpc.hierarchy.GetSortStatus(request).status)


def questions_left(status: pb.SortStatus | None) -> int:
    """At what questions have cost so far, and no more exact than the guess is."""
    if not status or not status.effort_left or not status.effort:
        return 0
    count = math.ceil(status.effort_left * status.answer_count / status.effort)
    return max(5, int(float(f"{count:.1g}" if count < 100 else f"{count:.2g}")))


@area.get("/progress")
def progress(visit: Visit) -> Response:
    status = status_of(visit)
    return visit.fragment("_sort_progress.html", status=status, left=questions_left(status))


@area.get("/status")
def status_page(visit: Visit) -> Response:
    status = status_of(visit)
    weakest = status.weakest_groups if status else []
    items = visit.items(item for weak in weakest for item in weak.group.example_item_ids)
    return visit.page(
        "sort_status.html", status=status, left=questions_left(status), items=items, targets=TARGETS
    )
