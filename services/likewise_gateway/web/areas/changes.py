"""The change feed, and the webhooks that are told of it."""

from typing import Any

from starlette.responses import Response

from likewise.v1.changes_pb2 import ListChangesRequest
from likewise.v1.webhooks_pb2 import DELIVERY_STATE_UNSPECIFIED, ListDeliveriesRequest
from likewise.webhooks import STATES, state_name
from likewise_domain.change_words import MEANINGS, summary
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.views import counted
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import FailedPrecondition, InvalidArgument

area = Area()


@area.get("/changes")
def feed(visit: Visit) -> Response:
    request = ListChangesRequest(
        cursor=visit.pager.token,
        types=filter(None, visit.texts("type")),
        page_size=LIST_PAGE,
        newest_first=True,
    )
    reply = visit.rpc.changes.ListChanges(request)
    return visit.page("change_feed.html", reply=reply, meanings=MEANINGS, summary=summary)


@area.get("/webhooks")
def webhooks(visit: Visit) -> Response:
    return visit.page("webhooks.html", **_webhook_list(visit))


@area.post("/webhooks")
def add(visit: Visit) -> Response:
    made = visit.client.webhooks.create(visit.text("url"), _chosen_types(visit))
    return visit.fragment("webhook_list.html", secret=made.secret, **_webhook_list(visit))


@area.get("/webhook")
def webhook(visit: Visit) -> Response:
    request = ListDeliveriesRequest(
        webhook_id=visit.text("id"),
        state=STATES.get(visit.text("state"), DELIVERY_STATE_UNSPECIFIED),
        page_size=LIST_PAGE,
        page_token=visit.pager.token,
    )
    return visit.page(
        "webhook.html",
        reply=visit.rpc.webhooks.ListDeliveries(request),
        webhook=visit.client.webhooks.get(request.webhook_id),
        meanings=MEANINGS,
        summary=summary,
        state_name=state_name,
    )


@area.post("/webhook/edit")
def edit(visit: Visit) -> Response:
    types = _chosen_types(visit)
    visit.client.webhooks.update(visit.text("id"), url=visit.text("url"), types=types)
    return _back(visit, "Saved.")


@area.post("/webhook/pause")
def pause(visit: Visit) -> Response:
    paused = not visit.text("resume")
    visit.client.webhooks.update(visit.text("id"), paused=paused)
    return _back(visit, "Paused. Changes wait until you resume." if paused else "Resumed.")


@area.post("/webhook/test")
def send_test(visit: Visit) -> Response:
    reply = visit.client.webhooks.test(visit.text("id"))
    if reply.error:
        raise FailedPrecondition(f"the test was not taken: {reply.error}")
    return _back(visit, f"The receiver took the test, with HTTP {reply.status}.")


@area.post("/webhook/replay")
def replay(visit: Visit) -> Response:
    count = visit.client.webhooks.replay(visit.text("id"), visit.texts("change"))
    return _back(visit, f"{counted(count, 'change')} will be sent again.")


@area.post("/webhook/secret")
def rotate_secret(visit: Visit) -> Response:
    secret = visit.client.webhooks.rotate_secret(visit.text("id"))
    return visit.fragment("_webhook_secret.html", secret=secret)


@area.post("/webhook/remove")
def remove(visit: Visit) -> Response:
    visit.client.webhooks.delete(visit.text("id"))
    return visit.done(visit.url("/webhooks"), "Removed the webhook.")


def _webhook_list(visit: Visit) -> dict[str, Any]:
    return {"webhooks": list(visit.client.webhooks.list()), "meanings": MEANINGS}


def _chosen_types(visit: Visit) -> list[str]:
    """All boxes ticked also stands for the types of later releases."""
    if not (types := visit.texts("type")):
        raise InvalidArgument("tick at least one kind of change")
    return [] if set(types) == set(MEANINGS) else types


def _back(visit: Visit, notice: str) -> Response:
    return visit.done(visit.url("/webhook", id=visit.text("id")), notice)
