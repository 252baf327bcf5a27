"""What each person's answers count for when questions are chosen. Training decides it."""

from collections.abc import Mapping

import sqlalchemy as sa

from likewise_triplets.identity import Scope
from likewise_triplets.tables import annotator_weights


def weights_of(sql: sa.Connection, scope: Scope) -> dict[str, float]:
    """Anyone who is missing counts in full."""
    return {row.annotator: row.weight for row in sql.execute(scope.select(annotator_weights))}


def replace_weights(sql: sa.Connection, scope: Scope, weights: Mapping[str, float]) -> None:
    sql.execute(annotator_weights.delete().where(scope.rows_of(annotator_weights)))
    place = {"catalog": scope.catalog, "lens": scope.lens}
    if rows := [place | {"annotator": name, "weight": value} for name, value in weights.items()]:
        sql.execute(annotator_weights.insert(), rows)
