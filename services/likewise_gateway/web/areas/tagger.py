"""The tagger's precision target, and how well it does."""

from starlette.responses import Response

from likewise.v1 import tagging_pb2 as pb
from likewise_gateway.web.areas.operations import result_of
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument

area = Area("/c/{catalog}/tags/settings")


@area.get("")
def settings(visit: Visit) -> Response:
    tagger = visit.rpc.tagging.GetTagger(pb.GetTaggerRequest()).tagger
    evaluation = result_of(visit, pb.TaggerEvaluation) if visit.text("operation") else None
    return visit.page("tagger.html", tagger=tagger, evaluation=evaluation)


@area.post("")
def update(visit: Visit) -> Response:
    try:
        percent = float(visit.text("precision"))
    except ValueError:
        raise InvalidArgument("the precision target is a percentage, such as 90") from None
    visit.rpc.tagging.UpdateTagger(pb.UpdateTaggerRequest(precision=round(percent / 100, 6)))
    return visit.done(visit.url("/tags/settings"), f"The precision target is {percent:g}%.")


@area.post("/evaluate")
def evaluate(visit: Visit) -> Response:
    operation = visit.rpc.tagging.EvaluateTagger(pb.EvaluateTaggerRequest()).operation
    then = visit.url("/tags/settings", operation=operation.id)
    return visit.follow(operation, then, back=visit.url("/tags/settings"))
