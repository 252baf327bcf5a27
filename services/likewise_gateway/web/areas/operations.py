"""Work in the background: one operation's progress, and what a catalog is busy with."""

from typing import TypeVar

from google.protobuf.message import Message
from starlette.responses import JSONResponse, Response

from likewise.v1 import operations_pb2 as pb
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_gateway.web.wording import in_plain_words
from likewise_runtime.errors import DISK_FULL, NotFound

area = Area()
Result = TypeVar("Result", bound=Message)

_DOINGS = {
    "catalog": "Importing products",
    "embedding": "Reading products",
    "training": "Learning",
    "search": "Indexing",
    "hierarchy": "Building the taxonomy",
    "tagging": "Suggesting tags",
    "triplets": "Choosing questions",
}
_KINDS = {
    "change-encoders": "Changing encoders",
    "compare-metrics": "Comparing versions",
    "evaluate-tagger": "Measuring the tagger",
    "find-duplicates": "Looking for duplicates",
    "refile-items": "Filing products",
    "map-standard": "Mapping categories",
    "name-tree": "Naming groups",
    "sync-source": "Syncing a source",
    "export-store": "Writing the update file",
}


def doing(operation: pb.Operation) -> str:
    return _KINDS.get(operation.kind) or _DOINGS.get(operation.service, "Working")


def result_of(visit: Visit, kind: type[Result]) -> Result:
    """The result of the operation that the address names."""
    result = kind()
    if not visit.client.operations.get(visit.text("operation")).result.Unpack(result):
        raise NotFound("that piece of work has no result to show here")
    return result


@area.get("/operation")
def operation(visit: Visit) -> Response:
    found = visit.client.operations.get(visit.text("id"))
    if found.state == pb.OPERATION_STATE_SUCCEEDED:
        return visit.done(visit.return_url())
    running = found.state in (pb.OPERATION_STATE_PENDING, pb.OPERATION_STATE_RUNNING)
    return visit.page("operation.html", operation=found, doing=doing(found), running=running)


@area.post("/operation/cancel")
def cancel(visit: Visit) -> Response:
    visit.client.operations.cancel(visit.text("id"))
    return visit.done(visit.return_url())


@area.get("/activity")
def activity(visit: Visit) -> Response:
    backlog = visit.client.operations.backlog()
    state, text = _state_of(backlog)
    items = {waiting.service: waiting.items for waiting in backlog.services}
    progress = {"unread": items.get("embedding", 0), "indexing": "search" in items}
    return JSONResponse({"state": state, "text": text} | progress)


def _state_of(backlog: pb.Backlog) -> tuple[str, str]:
    """The earliest step that is under way, since the later ones wait for it."""
    errors = [service.error for service in backlog.services]
    errors += [each.error for each in backlog.operations if each.error.startswith(DISK_FULL)]
    if error := next(filter(None, errors), ""):
        return "stuck", f"Held up: {in_plain_words(error)}"
    texts = {
        waiting.service: _DOINGS.get(waiting.service, "Working") for waiting in backlog.services
    }
    for waiting in backlog.services:
        if waiting.service == "embedding" and waiting.items:
            texts["embedding"] += f" ({waiting.items:,} left)"
    for running in backlog.operations:
        share = f", {running.done / running.total:.0%}" if running.total else ""
        texts[running.service] = doing(running) + share
    if text := next((texts[service] for service in _DOINGS if service in texts), ""):
        return "busy", text
    return "quiet", "Up to date"
