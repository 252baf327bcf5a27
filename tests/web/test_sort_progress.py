import pytest

from likewise.v1.sorting_pb2 import SortStatus
from likewise_gateway.web.areas.sorting import questions_left
from likewise_gateway.web.views import render


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ({"check_count": 4}, ["Too early", "have been 4"]),
        (
            {"estimate": 0.93, "low": 0.884, "high": 0.956, "effort_left": 500},
            ["About 93% are in the right place (88 to 96%)", "about 130 more questions"],
        ),
        ({"estimate": 0.96, "low": 0.91, "high": 0.99}, ["could be lower"]),
        (
            {"estimate": 0.98, "low": 0.955, "high": 0.999, "can_stop": True},
            ["You can stop here", "(95 to 100%)"],
        ),
    ],
)
def test_only_an_interval_that_reaches_the_target_says_stop(figures, said):
    status = SortStatus(target=0.95, answer_count=104, effort=400, **figures)
    page = render("_sort_progress.html", status=status, left=questions_left(status)).body.decode()
    assert [words for words in said if words not in page] == []
    assert ("can stop" in page) == status.can_stop
