"""Sorting: the questions that finish a menu, and how right it is."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Literal

from likewise._base import Part
from likewise.v1 import sorting_pb2 as pb

Kind = Literal["place", "sheet", "same"]

_BATCH = 1000


class Sorting(Part):
    def questions(
        self,
        count: int = 1,
        annotator: str = "",
        *,
        kinds: Sequence[Kind] = (),
        held: Sequence[str] = (),
        holder: str = "",
        target: float = 0,
    ) -> list[pb.SortQuestion]:
        """This person's next questions. Unanswered ones come again, unless their id is `held`.

        Programs that ask at the same time for one person each give a `holder` of their own. With
        a `target`, more questions are random checks once the estimate has reached it.
        """
        request = pb.LeaseSortQuestionsRequest(
            annotator=annotator,
            count=count,
            held_question_ids=held,
            holder=holder,
            target=target,
            kinds=[pb.SortKind.Value(f"SORT_KIND_{kind.upper()}") for kind in kinds],
        )
        return list(self._rpc.hierarchy.LeaseSortQuestions(request).questions)

    def answer(
        self,
        question_id: str,
        *,
        node_id: str = "",
        path: Sequence[str] = (),
        unticked: Sequence[str] = (),
        same: bool | None = None,
        skip: bool = False,
    ) -> pb.SortAnswer:
        """Places an item at `node_id` or `path`; confirms a sheet but for the `unticked` items,
        in its own group or at one of those; says whether two groups are the `same`; or skips.
        """
        choice = pb.SortChoice(
            node_id=node_id, path=_levels(path), unticked_item_ids=unticked, same=same, skip=skip
        )
        request = pb.AnswerSortQuestionRequest(question_id=question_id, choice=choice)
        return self._rpc.hierarchy.AnswerSortQuestion(request).answer

    def retract(self, question_id: str) -> pb.SortQuestion:
        """Undoes a question's answer, and opens it again."""
        request = pb.RetractSortAnswerRequest(question_id=question_id)
        return self._rpc.hierarchy.RetractSortAnswer(request).question

    def import_placements(
        self, placements: Iterable[tuple[str, Sequence[str]]], annotator: str = ""
    ) -> pb.ImportPlacementsResponse:
        """Confirms any number of item ids at paths. A failure's `index` is its place among them."""
        total, remaining, done = pb.ImportPlacementsResponse(), iter(placements), 0
        while True:
            request = pb.ImportPlacementsRequest(annotator=annotator)
            for item_id, path in islice(remaining, _BATCH):
                request.placements.add(item_id=item_id, path=_levels(path))
            reply = self._rpc.hierarchy.ImportPlacements(request)
            total.confirmed_count += reply.confirmed_count
            total.unchanged_count += reply.unchanged_count
            total.answered_count += reply.answered_count
            for failure in reply.failures:
                total.failures.add(index=done + failure.index, reason=failure.reason)
            done += _BATCH
            if len(request.placements) < _BATCH:
                return total

    def status(self, target: float = 0) -> pb.SortStatus:
        """The estimated share in the right place, and the effort left until `target` (0.9)."""
        return self._rpc.hierarchy.GetSortStatus(pb.GetSortStatusRequest(target=target)).status


def _levels(path: Sequence[str]) -> Sequence[str]:
    return [level.strip() for level in path.split(">")] if isinstance(path, str) and path else path
