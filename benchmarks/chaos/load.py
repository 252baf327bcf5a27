"""People at work. Each request is sent again, unchanged, until it is acknowledged."""

import itertools
import random
import threading
import time
import uuid
from collections.abc import Callable

from likewise import Client, LikewiseError
from likewise.v1 import catalog_pb2, hierarchy_pb2, sorting_pb2, training_pb2, triplets_pb2
from likewise_runtime.errors import is_transient
from tests.answering import COLOUR, ids_of, lead
from tests.photos import products

_PATIENCE_S = 300
_CHOICES = {1: triplets_pb2.CHOICE_A, -1: triplets_pb2.CHOICE_B, 0: triplets_pb2.CHOICE_TIE}


def insist(call: Callable, *arguments):
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        try:
            return call(*arguments)
        except LikewiseError as error:
            if not is_transient(error.code) or time.monotonic() > deadline:
                raise
            time.sleep(0.2)


class Load:
    """Keeps what was acknowledged. Any refusal but an outage is one of the `problems`."""

    def __init__(self, client: Client, seed: int) -> None:
        self.client = client
        self.items: set[str] = set()
        self.deleted: set[str] = set()
        self.answers: list[str] = []
        self.sorted: list[tuple[str, str]] = []
        self.names: list[str] = []
        self.decisions: dict[str, str] = {}
        self.trainings: list[str] = []
        self.problems: list[str] = []
        self._rng = random.Random(seed)
        self._arrivals = (
            item for n in itertools.count(2) for item in products(1, n, tagged=n % 2 == 0)
        )
        self._stopping = threading.Event()
        work = {self.ingest: 4.0, self.answer: 0.6, self.edit: 4.0, self.sort: 3.0}
        self._threads = [threading.Thread(target=self._repeat, args=job) for job in work.items()]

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
        }

    def __enter__(self) -> None:
        self.client.catalogs.create(self.client.catalog)
        self._store(first := products(2, tagged=True))
        self._lasting = [item.id for item in first]
        self.client.operations.settle()
        for thread in self._threads:
            thread.start()

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def ingest(self) -> None:
        self._store(batch := list(itertools.islice(self._arrivals, 3)))
        if self._rng.random() < 0.2:
            insist(self.client.items.delete, [batch[0].id])
            self.items.remove(batch[0].id)
            self.deleted.add(batch[0].id)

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
            try:
                work()
            except Exception as error:
                self.problems.append(f"{work.__name__} failed: {error!r}")
