"""WebhookService."""

import hashlib
import time
import uuid

import grpc

from likewise.v1 import webhooks_pb2 as pb
from likewise.v1.changes_pb2 import Change
from likewise_catalog.webhooks import queue, registry
from likewise_catalog.webhooks.sender import Sender
from likewise_runtime.context import Context
from likewise_runtime.operations.rows import timestamp
from likewise_runtime.transaction import Transaction

Call = grpc.ServicerContext


class WebhookServicer:
    def __init__(self, context: Context, sender: Sender) -> None:
        self._context = context
        self._sender = sender

    def CreateWebhook(self, request: pb.CreateWebhookRequest, _: Call) -> pb.CreateWebhookResponse:
        url = self._checked(request.url)

        def create(tx: Transaction) -> pb.CreateWebhookResponse:
            row = registry.create(tx.sql, request.catalog, url, request.types)
            webhook = registry.as_message(tx.sql, row)
            return pb.CreateWebhookResponse(webhook=webhook, secret=row.secret)

        return self._context.once(request, pb.CreateWebhookResponse, create)

    def GetWebhook(self, request: pb.GetWebhookRequest, _: Call) -> pb.GetWebhookResponse:
        with self._context.read() as sql:
            row = registry.require(sql, request.catalog, request.webhook_id)
            return pb.GetWebhookResponse(webhook=registry.as_message(sql, row))

    def ListWebhooks(self, request: pb.ListWebhooksRequest, _: Call) -> pb.ListWebhooksResponse:
        with self._context.read() as sql:
            rows = registry.all_of(sql, request.catalog)
            return pb.ListWebhooksResponse(webhooks=[registry.as_message(sql, r) for r in rows])

    def UpdateWebhook(self, request: pb.UpdateWebhookRequest, _: Call) -> pb.UpdateWebhookResponse:
        url = request.url and self._checked(request.url)

        def update(tx: Transaction) -> pb.UpdateWebhookResponse:
            # The changes until now go by the types until now.
            row = queue.fill(tx.sql, registry.require(tx.sql, request.catalog, request.webhook_id))
            row = registry.update(tx.sql, row, url, request)
            return pb.UpdateWebhookResponse(webhook=registry.as_message(tx.sql, row))

        return self._context.once(request, pb.UpdateWebhookResponse, update)

    def DeleteWebhook(self, request: pb.DeleteWebhookRequest, _: Call) -> pb.DeleteWebhookResponse:
        def delete(tx: Transaction) -> pb.DeleteWebhookResponse:
            registry.delete(tx.sql, registry.require(tx.sql, request.catalog, request.webhook_id))
            return pb.DeleteWebhookResponse()

        return self._context.once(request, pb.DeleteWebhookResponse, delete)

    def RotateWebhookSecret(
        self, request: pb.RotateWebhookSecretRequest, _: Call
    ) -> pb.RotateWebhookSecretResponse:
        def rotate(tx: Transaction) -> pb.RotateWebhookSecretResponse:
            row = registry.require(tx.sql, request.catalog, request.webhook_id)
            return pb.RotateWebhookSecretResponse(secret=registry.rotate_secret(tx.sql, row).secret)

        return self._context.once(request, pb.RotateWebhookSecretResponse, rotate)

    def TestWebhook(self, request: pb.TestWebhookRequest, _: Call) -> pb.TestWebhookResponse:
        with self._context.read() as sql:
            row = registry.require(sql, request.catalog, request.webhook_id)
        digest = hashlib.sha256((request.request_id or uuid.uuid4().hex).encode()).hexdigest()
        change = Change(
            id=f"test-{digest[:12]}",
            type="webhook.test",
            catalog=request.catalog,
            create_time=timestamp(time.time()),
        )
        attempt = self._sender.post(row, change)
        return pb.TestWebhookResponse(status=attempt.status, error=attempt.error)

    def ListDeliveries(
        self, request: pb.ListDeliveriesRequest, _: Call
    ) -> pb.ListDeliveriesResponse:
        with self._context.read() as sql:
            row = registry.require(sql, request.catalog, request.webhook_id)
            return queue.list_page(sql, row, request)

    def ReplayDeliveries(
        self, request: pb.ReplayDeliveriesRequest, _: Call
    ) -> pb.ReplayDeliveriesResponse:
        def replay(tx: Transaction) -> pb.ReplayDeliveriesResponse:
            row = queue.fill(tx.sql, registry.require(tx.sql, request.catalog, request.webhook_id))
            count = queue.replay(tx.sql, row, request.change_ids)
            return pb.ReplayDeliveriesResponse(replayed_count=count)

        return self._context.once(request, pb.ReplayDeliveriesResponse, replay)

    def _checked(self, url: str) -> str:
        from likewise_catalog.webhooks import receivers

        return receivers.checked_url(url, self._sender.guard)
