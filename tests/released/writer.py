"""Run on the released code: fills the home, stops in mid-work, and prints what it held, as JSON."""

import json
import sys
import time

from likewise import Client
from likewise.stubs import SERVICES
from likewise.v1.access_pb2 import CreateSessionRequest
from likewise.v1.triplets_pb2 import CHOICE_A, AnswerQuestionRequest
from tests.released import shop
from tests.released.contents import contents, inferences, plain

paused = set()
"""(service, "Consumer") for events, and (service, "Worker") for operations."""


def allow_pauses():
    from likewise_runtime.consumer import Consumer
    from likewise_runtime.worker import Worker

    for part in (Consumer, Worker):

        def step(self, unpaused=part.step):
            is_paused = (self._context.service, type(self).__name__) in paused
            return not is_paused and unpaused(self)

        part.step = step


def pause(*services, part="Consumer"):
    paused.update((service, part) for service in services)


def grant_access(client):
    """Secrets, by what they should open."""
    annotator = client.keys.create("annotator", "annotator", ["shop"], rate_limit=50)
    revoked = client.keys.create("revoked", "admin", "*")
    client.keys.revoke(revoked.key.id)
    client.keys.invite("invited", "editor", ["shop", "rare"])
    signing_in = client.using(api_key=annotator.secret).rpc.access
    session = signing_in.CreateSession(CreateSessionRequest())
    return {"key": annotator.secret, "session": session.secret, "revoked": revoked.secret}


def interrupt(client):
    """Leaves an event of every topic unhandled and an operation of every kind not begun."""
    client.catalogs.create("doomed")
    client.using(catalog="doomed").items.ingest([shop.product("disc-red-0")])
    client.catalogs.create(client.catalog)
    client.operations.wait(client.feeds.import_upload(shop.upload_feed(client, shop.ids(0, 1))))
    client.answers.add(shop.simulated(shop.ids(0, 1), 12, shop.COLOUR, "first"))
    client.operations.settle(["embedding"])
    client.operations.wait(client.metrics.train(promote=True))
    client.operations.settle()
    shown, waiting = client.answers.questions(2, "second")

    pause("triplets", "hierarchy")
    client.metrics.roll_back(0)
    client.operations.settle(["search"])
    pause(*SERVICES, part="Worker")
    pause("training", "tagging")
    *earlier, last = map(shop.product, shop.ids(2)[:3])
    for product, furthest in zip(earlier, ("search", "embedding"), strict=True):
        client.items.ingest([product])
        _await_events(client, {"embedding", furthest})
        pause(furthest)
    pause(*SERVICES)
    client.items.ingest([last])

    client.items.delete(["bars-blue-1"])
    client.items.accept_tag("late", ["disc-red-0"])
    client.lenses.create("late", "Which came later?")
    client.tree.move_items(["disc-red-0", "disc-green-0"], "root", new="Late")
    client.metrics.roll_back(1)
    client.catalogs.delete("doomed")
    request = AnswerQuestionRequest(question_id=shown.id, choice=CHOICE_A, request_id="retried")
    answer = client.rpc.triplets.AnswerQuestion(request).answer
    operations = [
        client.feeds.import_upload(shop.upload_feed(client, shop.ids(3)[:2]), source="store"),
        client.feeds.export_store(),
        client.metrics.train(),
        client.metrics.compare(0, 1),
        client.tree.build(width=3),
        client.tags.fit(),
        client.tags.evaluate(),
        client.search.find_duplicates(),
    ]
    return {
        "operations": [operation.id for operation in operations],
        "answered": [shown.id, answer.id],
        "unanswered": waiting.id,
    }


def _await_events(client, services):
    """`settle` would also wait for the paused operations."""
    while any(behind.service in services for behind in client.operations.backlog().services):
        time.sleep(0.05)


def write_home():
    from likewise_cli.system import System
    from likewise_runtime.settings import Settings

    allow_pauses()
    settings = Settings()
    key = settings.admin_key.get_secret_value()
    with System(settings) as system, Client(system.address, api_key=key) as client:
        everyday, rare = client.using(catalog="shop"), client.using(catalog="rare")
        export_id = shop.stock(everyday)
        shop.stock_rarities(rare)
        everyday.operations.settle()
        return {
            "export_id": export_id,
            "contents": {"shop": contents(everyday, export_id), "rare": contents(rare)},
            "inferences": {"shop": inferences(everyday), "rare": inferences(rare)},
            "secrets": grant_access(client),
            "keys": plain(client.keys.list()),
            "busy": interrupt(client.using(catalog="busy")),
        }


def use_server(address, key):
    with Client(address, catalog="old-client", api_key=key) as client:
        export_id = shop.stock(client)
        client.operations.settle()
        return {"export_id": export_id, "contents": contents(client, export_id)}


if __name__ == "__main__":
    print(json.dumps(use_server(*sys.argv[1:]) if sys.argv[1:] else write_home()))
