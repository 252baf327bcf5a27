"""What the answers have led to: the learning curve, metric versions and people."""

from typing import Any

from starlette.responses import Response

from likewise.v1 import training_pb2 as pb
from likewise_domain import metric_labels
from likewise_gateway.web.areas.operations import result_of
from likewise_gateway.web.curve import plot
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area("/c/{catalog}/learning")


@area.get("")
def progress(visit: Visit) -> Response:
    curve = visit.rpc.training.GetLearningCurve(pb.GetLearningCurveRequest()).curve
    return visit.page("learning.html", curve=curve, plot=plot(curve), **_standing(visit))


@area.get("/curve")
def curve_alone(visit: Visit) -> Response:
    """Fetched apart from the questions, so that answering goes on while training is down."""
    curve = visit.rpc.training.GetLearningCurve(pb.GetLearningCurveRequest()).curve
    return visit.fragment("_curve.html", curve=curve, plot=plot(curve), **_standing(visit))


@area.get("/versions")
def versions(visit: Visit) -> Response:
    request = pb.ListMetricsRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    reply = visit.rpc.training.ListMetrics(request)
    return visit.page("versions.html", reply=reply, **_standing(visit))


def _standing(visit: Visit) -> dict[str, Any]:
    reply = visit.rpc.training.GetLiveMetric(pb.GetLiveMetricRequest())
    last = reply.last_training if reply.HasField("last_training") else None
    return {"live": reply.metric, "last": last, "labels": metric_labels}


@area.post("/train")
def train(visit: Visit) -> Response:
    operation = visit.rpc.training.TrainMetric(pb.TrainMetricRequest()).operation
    return visit.follow(operation, visit.url("/learning/versions"))


@area.post("/compare")
def compare(visit: Visit) -> Response:
    request = pb.CompareMetricsRequest(baseline_version=visit.number("version"))
    operation = visit.rpc.training.CompareMetrics(request).operation
    then = visit.url("/learning/comparison", operation=operation.id)
    return visit.follow(operation, then, back=visit.url("/learning/versions"))


@area.get("/comparison")
def comparison(visit: Visit) -> Response:
    return visit.page("comparison.html", comparison=result_of(visit, pb.MetricComparison))


@area.post("/roll-back")
def roll_back(visit: Visit) -> Response:
    request = pb.RollBackMetricRequest(version=visit.number("version"))
    live = visit.rpc.training.RollBackMetric(request).metric
    hold = ", and held until you release it" if live.held else ""
    notice = f"Version {live.version} is live{hold}. Search and the draft taxonomy will follow."
    return visit.done(visit.url("/learning/versions"), notice)


@area.post("/release")
def release(visit: Visit) -> Response:
    visit.rpc.training.ReleaseMetric(pb.ReleaseMetricRequest())
    return visit.done(visit.url("/learning/versions"), "Better versions will go live again.")


@area.get("/people")
def people(visit: Visit) -> Response:
    request = pb.ListAnnotatorsRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    return visit.page("people.html", reply=visit.rpc.training.ListAnnotators(request))
