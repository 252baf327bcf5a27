"""People at work. Each request is sent again, unchanged, until it is acknowledged."""

import itertools
import random
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from benchmarks.chaos.insistence import insist
from likewise import Client
from likewise.v1 import catalog_pb2, hierarchy_pb2, sorting_pb2, training_pb2, triplets_pb2
from likewise.v1.embedding_pb2 import EncoderChoice
from likewise.v1.operations_pb2 import OPERATION_STATE_PENDING, OPERATION_STATE_RUNNING
from tests.answering import COLOUR, ids_of, lead
from tests.photos import products

_CHOICES = {1: triplets_pb2.CHOICE_A, -1: triplets_pb2.CHOICE_B, 0: triplets_pb2.CHOICE_TIE}

_OPEN = (OPERATION_STATE_PENDING, OPERATION_STATE_RUNNING)


class Load:
    """Keeps what was acknowledged. Any refusal but an outage is one of the `problems`."""

    def __init__(self, client: Client, seed: int, encoder_seconds: float) -> None:
        self.client = client
        self.items: set[str] = set()
        self.deleted: set[str] = set()
        self.answers: list[str] = []
        self.sorted: list[tuple[str, str]] = []
        self.names: list[str] = []
        self.decisions: dict[str, str] = {}
        self.trainings: list[str] = []
        self.prices: dict[str, int] = {}
        self.patches = 0
        self.publications: list[int] = []
        self.word_models: list[str] = []
        self.followed: list[tuple[str, str]] = []
        """What the change feed must name, as pairs of a type and an item."""
        self.longest_waits: dict[str, float] = defaultdict(float)
        self.problems: list[str] = []
        self._encoder_seconds = encoder_seconds
        self._rng = random.Random(seed)
        self._arrivals = (
            item for n in itertools.count(2) for item in products(1, n, tagged=n % 2 == 0)
        )
        self._stopping = threading.Event()

    @property
    def counts(self) -> dict[str, int]:
        return {
            "items": len(self.items) + len(self.deleted),
            "deletions": len(self.deleted),
            "answers": len(self.answers),
            "sorting answers": len(self.sorted),
            "tree edits": len(self.names),
            "tag decisions": len(self.decisions),
            "trainings": len(self.trainings),
            "patches": self.patches,
            "publications": len(self.publications),
            "changes of encoder": len(self.word_models),
        }

    def stock(self) -> None:
        self.client.catalogs.create(self.client.catalog)
        self._store(first := products(2, tagged=True))
        self._lasting = [item.id for item in first]
        self.client.operations.settle()

    @contextmanager
    def working(self, *, released: bool = False) -> Iterator[None]:
        """With `released`, people do only what the latest release offers."""
        work = {self.ingest: 4.0, self.answer: 0.6, self.edit: 4.0}
        if not released:
            work |= {self.sort: 3.0, self.patch: 1.5, self.publish: 10.0}
            work |= {self.change_encoder: self._encoder_seconds} if self._encoder_seconds else {}
        self.followed.clear()
        self._stopping.clear()
        threads = [threading.Thread(target=self._repeat, args=job) for job in work.items()]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            for thread in threads:
                thread.join()

    def ingest(self) -> None:
        self._store(batch := list(itertools.islice(self._arrivals, 3)))
        if self._rng.random() < 0.2:
            insist(self.client.items.delete, [batch[0].id])
            self.items.remove(batch[0].id)
            self.deleted.add(batch[0].id)
            self.followed.append(("items.deleted", batch[0].id))

    def answer(self, annotator: str = "steady") -> None:
        (question,) = insist(self.client.answers.questions, 1, annotator)
        request = triplets_pb2.AnswerQuestionRequest(
            question_id=question.id,
            choice=_CHOICES[lead(*ids_of(question), COLOUR)],
            request_id=uuid.uuid4().hex,
        )
        self.answers.append(insist(self.client.rpc.triplets.AnswerQuestion, request).answer.id)

    def sort(self) -> None:
        """By shape. Now and then an answer is undone, and must then leave no trace."""
        rpc = self.client.rpc.hierarchy
        for question in insist(lambda: self.client.sorting.questions(1, "steady", kinds=["place"])):
            group = (item := question.item_ids[0]).partition("-")[0]
            request = sorting_pb2.AnswerSortQuestionRequest(
                question_id=question.id,
                choice=sorting_pb2.SortChoice(path=["Sorted", group]),
                request_id=uuid.uuid4().hex,
            )
            insist(rpc.AnswerSortQuestion, request)
            if self._rng.random() < 0.2:
                undo = sorting_pb2.RetractSortAnswerRequest(
                    question_id=question.id, request_id=uuid.uuid4().hex
                )
                insist(rpc.RetractSortAnswer, undo)
            else:
                self.sorted.append((item, group))

    def edit(self) -> None:
        name, item = f"edit {len(self.names):05}", self._rng.choice(self._lasting)
        rename = hierarchy_pb2.EditTreeRequest(
            rename=hierarchy_pb2.RenameNode(node_id="root", name=name), request_id=uuid.uuid4().hex
        )
        insist(self.client.rpc.hierarchy.EditTree, rename)
        self.names.append(name)
        decide = catalog_pb2.DecideTagsRequest(
            tag=(tag := f"pick:{len(self.decisions)}"),
            item_ids=[item],
            state=catalog_pb2.TAG_STATE_ACCEPTED,
            request_id=uuid.uuid4().hex,
        )
        insist(self.client.rpc.catalog.DecideTags, decide)
        self.decisions[tag] = item
        self.followed.append(("tags.changed", item))

    def patch(self) -> None:
        """No two patches give the same price."""
        item, price = self._rng.choice(self._lasting), self.patches + 1
        request = catalog_pb2.PatchItemsRequest(request_id=uuid.uuid4().hex)
        request.patches.add(id=item).attributes["price"].number = price
        (result,) = insist(self.client.rpc.catalog.PatchItems, request).results
        if result.outcome != catalog_pb2.INGEST_OUTCOME_CHANGED:
            self.problems.append(f"a patch was applied twice, or refused: {result}")
        self.prices[item] = self.patches = price

    def publish(self) -> None:
        request = hierarchy_pb2.PublishTreeRequest(request_id=uuid.uuid4().hex)
        self.publications.append(
            insist(self.client.rpc.hierarchy.PublishTree, request).tree.version
        )

    def change_encoder(self) -> None:
        """Words are turned off and on. Each change embeds, trains and indexes everything anew."""
        model = "off" if len(self.word_models) % 2 else "terms"
        request = training_pb2.ChangeEncodersRequest(
            choice=EncoderChoice(word_model=model), request_id=uuid.uuid4().hex
        )
        operation = insist(self.client.rpc.training.ChangeEncoders, request).operation
        self.word_models.append(model)
        # Most faults make it start again, so it may end only after the last of them.
        while operation.state in _OPEN and not self._stopping.wait(1):
            operation = insist(self.client.operations.get, operation.id)
        if operation.state not in _OPEN:
            insist(self.client.operations.wait, operation)  # Raises unless it succeeded.

    def train(self) -> str:
        request = training_pb2.TrainMetricRequest(request_id=uuid.uuid4().hex)
        self.trainings.append(insist(self.client.rpc.training.TrainMetric, request).operation.id)
        return self.trainings[-1]

    def _store(self, items) -> None:
        for result in insist(self.client.items.ingest, items):
            if result.failures:
                self.problems.append(f"{result.item_id} was refused: {result.failures[0].reason}")
            else:
                self.items.add(result.item_id)

    def _repeat(self, work: Callable[[], None], pause: float) -> None:
        while not self._stopping.wait(pause):
            name, started = work.__name__, time.monotonic()
            try:
                work()
            except Exception as error:
                self.problems.append(f"{name} failed: {error!r}")
            self.longest_waits[name] = max(self.longest_waits[name], time.monotonic() - started)
