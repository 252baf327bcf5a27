"""The models that read a catalog's photos and words, and changing them."""

from starlette.responses import Response

from likewise.v1.operations_pb2 import OPERATION_STATE_PENDING, OPERATION_STATE_RUNNING
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area("/c/{catalog}/learning/encoders")

_PAGE = "/learning/encoders"


@area.get("")
def encoders(visit: Visit) -> Response:
    changes = visit.client.operations.list("change-encoders")
    under_way = [
        c for c in changes if c.state in (OPERATION_STATE_PENDING, OPERATION_STATE_RUNNING)
    ]
    return visit.page("encoders.html", reply=visit.client.encoders.get(), under_way=under_way)


@area.post("/change")
def change(visit: Visit) -> Response:
    operation = visit.client.encoders.change(
        photo=visit.text("photo").strip(),
        words=visit.text("words").strip(),
        vectors={"on": True, "off": False}.get(visit.text("vectors")),
    )
    return visit.follow(operation, visit.url(_PAGE))


@area.post("/roll-back")
def roll_back(visit: Visit) -> Response:
    return visit.follow(visit.client.encoders.roll_back(), visit.url(_PAGE))


@area.post("/drop")
def drop(visit: Visit) -> Response:
    visit.client.encoders.drop_previous()
    return visit.done(visit.url(_PAGE), "Dropped the previous encoders' features.")
