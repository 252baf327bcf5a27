"""Asking questions, and a lens's answers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from likewise._base import Part, pages
from likewise.v1 import triplets_pb2 as pb

_BATCH = 1000
_CHOICES = {"a": pb.CHOICE_A, "b": pb.CHOICE_B, "tie": pb.CHOICE_TIE}


class NewAnswer(NamedTuple):
    """Three item ids: `near` is more like `anchor` than `far` is, unless it was a `tie`."""

    anchor: str
    near: str
    far: str
    annotator: str = ""
    tie: bool = False


class Answers(Part):
    def questions(
        self, count: int = 1, annotator: str = "", *, held: Sequence[str] = (), holder: str = ""
    ) -> list[pb.Question]:
        """This person's next questions. Unanswered ones come again, unless their id is `held`.

        Programs that ask at the same time for one person each give a `holder` of their own.
        """
        request = pb.LeaseQuestionsRequest(
            annotator=annotator, count=count, held_question_ids=held, holder=holder
        )
        return list(self._rpc.triplets.LeaseQuestions(request).questions)

    def give(self, question_id: str, choice: Literal["a", "b", "tie"]) -> pb.Answer:
        """Says which option is more like the anchor; "tie" is can't tell."""
        if choice not in _CHOICES:
            raise ValueError(f"the choice is 'a', 'b' or 'tie', not {choice!r}")
        request = pb.AnswerQuestionRequest(question_id=question_id, choice=_CHOICES[choice])
        return self._rpc.triplets.AnswerQuestion(request).answer

    def undo(self, answer_id: str) -> pb.RetractAnswerResponse:
        """Retracts an answer, and opens its question again."""
        return self._rpc.triplets.RetractAnswer(pb.RetractAnswerRequest(answer_id=answer_id))

    def add(self, answers: Iterable[NewAnswer]) -> pb.ImportAnswersResponse:
        """Imports any number of answers. Adding the same ones again changes nothing.

        A failure's `index` is its place in `answers`.
        """
        total, rows, done = pb.ImportAnswersResponse(), _numbered(answers), 0
        while True:
            batch = list(islice(rows, _BATCH))
            reply = self._rpc.triplets.ImportAnswers(pb.ImportAnswersRequest(answers=batch))
            total.imported_count += reply.imported_count
            total.skipped_count += reply.skipped_count
            for failure in reply.failures:
                total.failures.add(index=done + failure.index, reason=failure.reason)
            done += len(batch)
            if len(batch) < _BATCH:
                return total

    def all(self, annotator: str | None = None, *, retracted: bool = False) -> Iterator[pb.Answer]:
        """Oldest first; with `retracted`, those too."""
        request = pb.ListAnswersRequest(annotator=annotator, show_retracted=retracted)
        for page in pages(self._rpc.triplets.ListAnswers, request):
            yield from page.answers


def _numbered(answers: Iterable[NewAnswer]) -> Iterator[pb.AnswerInput]:
    seen: Counter[NewAnswer] = Counter()
    for answer in answers:
        yield pb.AnswerInput(occurrence=seen[answer], **answer._asdict())
        seen[answer] += 1
