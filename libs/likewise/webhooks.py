"""Webhooks and their deliveries."""

from collections.abc import Iterator, Sequence
from typing import Literal

from likewise._base import Part, pages
from likewise.changes import types_of
from likewise.v1 import webhooks_pb2 as pb

StateName = Literal["pending", "delivered", "failed"]

STATES: dict[str, pb.DeliveryState.ValueType] = {
    "pending": pb.DELIVERY_STATE_PENDING,
    "delivered": pb.DELIVERY_STATE_DELIVERED,
    "failed": pb.DELIVERY_STATE_FAILED,
}


class Webhooks(Part):
    def create(self, url: str, types: Sequence[str] = ()) -> pb.CreateWebhookResponse:
        """For these types of change, or all. The reply's `secret` cannot be shown again."""
        request = pb.CreateWebhookRequest(url=url, types=types_of(types))
        return self._rpc.webhooks.CreateWebhook(request)

    def get(self, webhook_id: str) -> pb.Webhook:
        return self._rpc.webhooks.GetWebhook(pb.GetWebhookRequest(webhook_id=webhook_id)).webhook

    def list(self) -> Iterator[pb.Webhook]:
        """Oldest first."""
        yield from self._rpc.webhooks.ListWebhooks(pb.ListWebhooksRequest()).webhooks

    def update(
        self,
        webhook_id: str,
        *,
        url: str = "",
        types: Sequence[str] | None = None,
        paused: bool | None = None,
    ) -> pb.Webhook:
        """Changes what is given. An empty list of types means all."""
        request = pb.UpdateWebhookRequest(
            webhook_id=webhook_id,
            url=url,
            types=types_of(types or ()),
            all_types=types is not None and not types,
            paused=paused,
        )
        return self._rpc.webhooks.UpdateWebhook(request).webhook

    def delete(self, webhook_id: str) -> None:
        self._rpc.webhooks.DeleteWebhook(pb.DeleteWebhookRequest(webhook_id=webhook_id))

    def rotate_secret(self, webhook_id: str) -> str:
        """Returns the new secret. The one before it signs too, for a day."""
        request = pb.RotateWebhookSecretRequest(webhook_id=webhook_id)
        return self._rpc.webhooks.RotateWebhookSecret(request).secret

    def test(self, webhook_id: str) -> pb.TestWebhookResponse:
        """Posts a signed "webhook.test". The reply's `error` is empty if the receiver took it."""
        return self._rpc.webhooks.TestWebhook(pb.TestWebhookRequest(webhook_id=webhook_id))

    def deliveries(self, webhook_id: str, state: StateName | None = None) -> Iterator[pb.Delivery]:
        """Newest first."""
        if state is not None and state not in STATES:
            raise ValueError(f"the state is one of {', '.join(STATES)}, not {state!r}")
        only = STATES[state] if state else pb.DELIVERY_STATE_UNSPECIFIED
        request = pb.ListDeliveriesRequest(webhook_id=webhook_id, state=only)
        for page in pages(self._rpc.webhooks.ListDeliveries, request):
            yield from page.deliveries

    def replay(self, webhook_id: str, change_ids: Sequence[str] = ()) -> int:
        """Sends these changes again, or all that are not delivered. Returns how many."""
        request = pb.ReplayDeliveriesRequest(webhook_id=webhook_id, change_ids=change_ids)
        return self._rpc.webhooks.ReplayDeliveries(request).replayed_count


def state_name(state: pb.DeliveryState.ValueType) -> str:
    return pb.DeliveryState.Name(state).removeprefix("DELIVERY_STATE_").lower()
