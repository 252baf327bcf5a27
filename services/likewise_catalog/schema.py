"""What a catalog's items have in common: their attributes' types and their vectors' length."""

import sqlalchemy as sa

from likewise.v1 import catalog_pb2 as pb
from likewise_catalog import catalogs
from likewise_catalog.attributes import Values, values_of
from likewise_catalog.tables import attribute_types
from likewise_formats import limits
from likewise_runtime.storage.records import upsert


class Schema:
    """Lives for one transaction. Its checks return a problem, or else record what is new."""

    def __init__(self, sql: sa.Connection, catalog: str) -> None:
        self._sql = sql
        self._catalog = catalog
        self._vector_length = catalogs.require(sql, catalog).vector_length
        rows = sql.execute(sa.select(attribute_types).filter_by(catalog=catalog))
        self._types: dict[str, str] = {row.name: row.type for row in rows}

    def attributes(self) -> list[pb.Attribute]:
        return [
            pb.Attribute(name=name, type=pb.AttributeType.Value(f"ATTRIBUTE_TYPE_{kind.upper()}"))
            for name, kind in sorted(self._types.items())
        ]

    def admit(self, item: pb.ItemInput) -> str:
        """An ingest may change an attribute's type, since it replaces every item's value."""
        length = len(item.vector)
        if length and self._vector_length not in (0, length):
            return f"its vector has {length:,} numbers; this catalog's have {self._vector_length:,}"
        if problem := self._record(self._news(values_of(item))):
            return problem
        if length and not self._vector_length:
            self._vector_length = length
            catalogs.set_vector_length(self._sql, self._catalog, length)
        return ""

    def admit_patch(self, values: Values) -> str:
        if not (news := self._news(values)):
            return ""
        for name, kind in news.items():
            if name in self._types:
                return f"the attribute {name} is of the type {self._types[name]}, not {kind}"
        return self._record(news)

    def _news(self, values: Values) -> dict[str, str]:
        return {name: kind for name, kind, _ in values if kind and self._types.get(name) != kind}

    def _record(self, news: dict[str, str]) -> str:
        if not news:
            return ""
        if len(self._types | news) > limits.ATTRIBUTES:
            return f"the catalog would have more than the limit of {limits.ATTRIBUTES} attributes"
        self._types |= news
        rows = [{"catalog": self._catalog, "name": n, "type": kind} for n, kind in news.items()]
        upsert(self._sql, attribute_types, rows)
        return ""
