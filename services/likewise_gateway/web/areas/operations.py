"""Work in the background: one operation's progress, and what a catalog is busy with."""

from starlette.responses import JSONResponse, Response

from likewise.v1 import operations_pb2 as pb
from likewise_gateway.web.routing import Area
from likewise_gateway.web.visit import Visit

area = Area()

_DOINGS = {
    "catalog": "Importing products",
    "embedding": "Looking at photos",
    "training": "Learning",
    "search": "Indexing",
    "hierarchy": "Building the taxonomy",
    "tagging": "Suggesting tags",
    "triplets": "Choosing questions",
}
_KINDS = {
    "compare": "Comparing versions",
    "evaluate": "Measuring the tagger",
    "duplicates": "Looking for duplicates",
    "name": "Naming groups",
    "export": "Writing the update file",
}


def doing(operation: pb.Operation) -> str:
    known = next((words for kind, words in _KINDS.items() if kind in operation.kind), "")
    return known or _DOINGS.get(operation.service, "Working")


def get_operation(visit: Visit, parameter: str = "operation") -> pb.Operation:
    return visit.client.operations.get(visit.text(parameter))


@area.get("/operation")
def operation(visit: Visit) -> Response:
    found = get_operation(visit, "id")
    if found.state == pb.OPERATION_STATE_SUCCEEDED:
        return visit.done(visit.return_url())
    running = found.state in (pb.OPERATION_STATE_PENDING, pb.OPERATION_STATE_RUNNING)
    return visit.page("operation.html", operation=found, doing=doing(found), running=running)


@area.post("/operation/cancel")
def cancel(visit: Visit) -> Response:
    visit.client.operations.cancel(visit.text("id"))
    return visit.done(visit.url("/operation", id=visit.text("id"), then=visit.return_url()))


@area.get("/activity")
def activity(visit: Visit) -> Response:
    """The earliest step that is under way, since the later ones wait for it."""
    backlog = visit.client.operations.backlog()
    if error := next((service.error for service in backlog.services if service.error), ""):
        return JSONResponse({"state": "stuck", "text": f"Held up: {error}"})
    texts = {
        waiting.service: _DOINGS.get(waiting.service, "Working") for waiting in backlog.services
    }
    for waiting in backlog.services:
        if waiting.service == "embedding" and waiting.items:
            texts["embedding"] += f", {waiting.items:,} to go"
    for running in backlog.operations:
        share = f", {running.done / running.total:.0%}" if running.total else ""
        texts[running.service] = doing(running) + share
    if text := next((texts[service] for service in _DOINGS if service in texts), ""):
        return JSONResponse({"state": "busy", "text": text})
    return JSONResponse({"state": "quiet", "text": "Up to date"})
