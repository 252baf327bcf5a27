"""What standing sorting answers say of each item, and how far each person is trusted."""

import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import sqlalchemy as sa

from likewise_core.sorting.labels import CERTAIN, MOST_REFUSALS, NOWHERE, TRUST, Labels
from likewise_hierarchy.tables import sort_judgments
from likewise_hierarchy.trees import Lens
from likewise_runtime.storage.records import chunks, upsert

IN, OUT = "in", "out"
UNSURE = "unsure"
"""It was on a sheet that settled nothing, so it is asked about on its own."""
SKIP = "skip"
IMPORTED = "imported"
"""It was confirmed without a question. There may be one for every item."""
CONFIRMS = sort_judgments.c.verdict.in_([IN, IMPORTED])

# Everyone starts as if one of this many placements of theirs had been overturned.
_PRIOR_PLACEMENTS = round(1 / (1 - TRUST))
_LEAST_TRUST = 0.5


def record(
    sql: sa.Connection,
    lens: Lens,
    question: sa.Row[Any],
    verdicts: Mapping[str, str],
    leaf: int | None,
    labelled: Mapping[str, int],
) -> None:
    """`labelled` has the confirmed or given leaves that the items had before the answer."""
    earlier = _last_sorters(sql, lens, [item for item in verdicts if item in labelled])
    same = {"question_id": question.id, "annotator": question.annotator, "created": time.time()}
    rows = []
    for item, verdict in verdicts.items():
        again = verdict == IN and item in labelled
        rows.append(
            {**lens._asdict(), **same, "item_id": item, "verdict": verdict, "leaf": leaf}
            | {"upheld": labelled[item] == leaf if again else None}
            | {"earlier_annotator": earlier.get(item) if again else None}
        )
    if rows:
        sql.execute(sort_judgments.insert(), rows)


def record_imported(
    sql: sa.Connection, lens: Lens, leaves: Mapping[str, int], annotator: str
) -> None:
    same = {"question_id": "", "verdict": IMPORTED, "annotator": annotator, "created": time.time()}
    rows = [{**lens._asdict(), **same, "item_id": i, "leaf": leaf} for i, leaf in leaves.items()]
    upsert(sql, sort_judgments, rows)


def forget(sql: sa.Connection, lens: Lens, question: sa.Row[Any]) -> None:
    own = sort_judgments.delete().where(lens.rows_of(sort_judgments))
    own = own.filter_by(question_id=question.id)
    sql.execute(own.where(sort_judgments.c.item_id.in_(question.item_ids)))


def _last_sorters(sql: sa.Connection, lens: Lens, ids: Sequence[str]) -> dict[str, str | None]:
    c = sort_judgments.c
    query = sa.select(sort_judgments).where(lens.rows_of(sort_judgments), CONFIRMS)
    parts = (sql.execute(query.where(c.item_id.in_(p)).order_by(c.created)) for p in chunks(ids))
    return {r.item_id: r.annotator if r.verdict == IN else None for part in parts for r in part}


@dataclass(frozen=True)
class Record:
    """How one person's placements have fared."""

    placed: int = 0
    rechecked: int = 0
    upheld: int = 0

    @property
    def trust(self) -> float:
        """Doubtful placements are the ones asked again, so mistakes are set against all."""
        mistakes = (self.rechecked - self.upheld + 1) / (self.placed + _PRIOR_PLACEMENTS)
        return min(TRUST, max(_LEAST_TRUST, 1 - mistakes))


@dataclass(frozen=True)
class Judgments:
    """A lens's, oldest first, but for the imported: each took a click, so they fit in memory."""

    rows: Sequence[sa.Row[Any]]

    @classmethod
    def read(cls, sql: sa.Connection, lens: Lens) -> Self:
        query = sa.select(sort_judgments).where(lens.rows_of(sort_judgments))
        query = query.where(sort_judgments.c.verdict != IMPORTED)
        return cls(sql.execute(query.order_by(sort_judgments.c.created)).all())

    def records(self) -> dict[str, Record]:
        placed = Counter(row.annotator for row in self.rows if row.verdict == IN)
        again = Counter((row.earlier_annotator, row.upheld) for row in self.rows)
        return {
            name: Record(count, again[name, True] + again[name, False], again[name, True])
            for name, count in placed.items()
        }

    def labels(self, ids: Sequence[str], labelled: Sequence[int], leaves: Sequence[int]) -> Labels:
        """`labelled` has each item's confirmed or given node, or 0; `leaves` are the settled."""
        number = {leaf: at for at, leaf in enumerate(leaves)}
        row_of = {item: at for at, item in enumerate(ids)}
        numbers = np.array([number.get(leaf, NOWHERE) for leaf in labelled], np.int64)
        trust, records = np.full(len(ids), TRUST), self.records()
        refusals = set()
        for row in self.rows:
            if (at := row_of.get(row.item_id)) is None or row.leaf not in number:
                continue
            if row.verdict == IN:
                sorters = CERTAIN if row.upheld else records[row.annotator].trust
                trust[at] = sorters if row.leaf == labelled[at] else TRUST
            elif row.verdict == OUT and row.leaf != labelled[at]:
                refusals.add((at, number[row.leaf]))
        return Labels(numbers, trust, np.array(sorted(refusals), np.int64).reshape(-1, 2))

    def since(self, moment: float) -> Sequence[sa.Row[Any]]:
        return self.rows[bisect_right(self.rows, moment, key=lambda row: row.created) :]

    def latest_refused(self) -> set[str]:
        """The unticked items that a placer learns from."""
        return set([row.item_id for row in self.rows if row.verdict == OUT][-MOST_REFUSALS:])

    def items(self, verdict: str = "", annotator: str | None = None) -> set[str]:
        return {
            row.item_id
            for row in self.rows
            if verdict in ("", row.verdict) and annotator in (None, row.annotator)
        }
