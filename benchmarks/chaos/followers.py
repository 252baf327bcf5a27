"""A shop that follows the change feed twice: by a stream, and by a webhook that often fails."""

import random
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from standardwebhooks import Webhook, WebhookVerificationError

from benchmarks.chaos.insistence import insist
from likewise import Client, LikewiseError
from likewise.v1.webhooks_pb2 import CreateWebhookRequest
from tests.receiver import Receiver, Request

_REFUSED = 0.1
_CATCH_UP_S = 180


class Followers:
    def __init__(self, client: Client, seed: int) -> None:
        self.watched: list[str] = []
        self.received: Counter[str] = Counter()
        self._client = client
        self._rng = random.Random(seed)
        self._refused: set[str] = set()
        self._forged = 0
        self._receiver = Receiver()

    def __enter__(self) -> "Followers":
        self._receiver.__enter__().replies["/"] = [self._receive]
        request = CreateWebhookRequest(url=self._receiver.url, request_id=uuid.uuid4().hex)
        self._verifier = Webhook(insist(self._client.rpc.webhooks.CreateWebhook, request).secret)
        self.cursor = insist(self._client.changes.cursor)
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._receiver.__exit__()

    def problems(self) -> Iterator[str]:
        feed = [change.id for change in self._client.changes.since(self.cursor)]
        deadline = time.monotonic() + _CATCH_UP_S
        while time.monotonic() < deadline and (
            set(feed) - set(self.received) or len(self.watched) < len(feed)
        ):
            time.sleep(0.5)
        if self.watched[: len(feed)] != feed:
            yield f"the stream gave {len(self.watched)} changes, and not the feed's {len(feed)}"
        if missed := set(feed) - set(self.received):
            yield f"the webhook missed {len(missed)} changes, such as {min(missed)}"
        if self._forged:
            yield f"{self._forged} requests to the webhook were wrongly signed"

    def _watch(self) -> None:
        # It ends when the client is closed, and `problems` tells if that was too soon.
        with suppress(LikewiseError, ValueError):
            for change in self._client.changes.watch(self.cursor):
                self.watched.append(change.id)

    def _receive(self, request: Request) -> int:
        try:
            change = self._verifier.verify(request.body, request.headers)["data"]["id"]
        except WebhookVerificationError:
            self._forged += 1
            return 400
        if change not in self._refused and self._rng.random() < _REFUSED:
            self._refused.add(change)
            return self._rng.choice([500, 503])
        self.received[change] += 1
        return 204
