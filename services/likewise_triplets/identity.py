"""What makes two questions the same, and which questions are kept for validation."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from likewise.v1 import triplets_pb2 as pb
from likewise.v1.catalog_pb2 import Item
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.storage.records import chunks
from likewise_triplets.tables import answers, leases

Shown = Sequence[Sequence[str]]
"""Three pairs of item id and image hash, the anchor first. No photo is an empty hash."""

# Changing either would train on answers that judged earlier versions, or the other way round.
VALIDATION_ONE_IN = 10
_KEY_DIGITS = 32

_LONGEST_NAME = 200


@dataclass(frozen=True)
class Scope:
    """One lens of one catalog."""

    catalog: str
    lens: str

    @property
    def params(self) -> dict[str, str]:
        """For a statement that was built with `of_the_lens`."""
        return {"in_catalog": self.catalog, "in_lens": self.lens}

    def select(
        self, table: sa.Table, *columns: sa.ColumnElement[Any]
    ) -> sa.Select[*tuple[Any, ...]]:
        return sa.select(*columns or [table]).select_from(table).where(self.rows_of(table))

    def rows_of(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return sa.and_(table.c.catalog == self.catalog, table.c.lens == self.lens)

    def question_row(self, shown: Shown, purpose: int) -> dict[str, Any]:
        place = {"catalog": self.catalog, "lens": self.lens}
        return place | {"key": key_of(shown), "shown": shown, "purpose": purpose}


def of_the_lens(table: sa.Table) -> sa.ColumnElement[bool]:
    return sa.and_(
        table.c.catalog == sa.bindparam("in_catalog"), table.c.lens == sa.bindparam("in_lens")
    )


_ASKED = sa.union_all(
    *(
        sa.select(table.c.key, table.c.annotator, counts).where(
            of_the_lens(table), table.c.key.in_(sa.bindparam("keys", expanding=True))
        )
        for table, counts in ((answers, answers.c.retracted.is_(None)), (leases, leases.c.open))
    )
)


def key_of(shown: Shown) -> str:
    anchor, *options = (item_id for item_id, _ in shown)
    return hashlib.sha256(json.dumps([anchor, *sorted(options)]).encode()).hexdigest()[:_KEY_DIGITS]


def is_validation(key: str) -> bool:
    """A property of the question, so that no repeat, export or import can cross the split."""
    return int(key, 16) % VALIDATION_ONE_IN == 0


def asked_keys(
    sql: sa.Connection, scope: Scope, keys: Sequence[str], annotator: str | None = None
) -> set[str]:
    """Those of `keys` that this person, or anyone, has answered or holds."""
    asked: set[str] = set()
    for chunk in chunks(keys):
        rows = sql.execute(_ASKED, scope.params | {"keys": chunk})
        asked.update(key for key, who, counted in rows if counted and annotator in (None, who))
    return asked


def photo_of(item: Item) -> str:
    """The hash of the image that a question shows."""
    return next(iter(item.image_hashes), "")


def shown_messages(shown: Shown) -> list[pb.ShownItem]:
    return [pb.ShownItem(item_id=item_id, image_hash=image) for item_id, image in shown]


def annotator_name(name: str) -> str:
    name = name.strip()
    if len(name) > _LONGEST_NAME or "\0" in name:
        raise InvalidArgument(f"an annotator's name is text of at most {_LONGEST_NAME} characters")
    return name
