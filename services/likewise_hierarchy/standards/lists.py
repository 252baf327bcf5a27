"""The lists that a catalog has loaded."""

import hashlib
import json
import time
import zlib
from dataclasses import dataclass
from threading import Lock
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache, cached

from likewise.v1 import standards_pb2 as pb
from likewise_core.standards.categories import Standard
from likewise_formats.standards import CategoryList
from likewise_hierarchy.tables import standard_groups, standard_items, standard_lists
from likewise_runtime.errors import FailedPrecondition, NotFound
from likewise_runtime.storage.records import upsert


@dataclass(frozen=True)
class Loaded:
    summary: pb.StandardList
    digest: str
    standard: Standard

    @property
    def name(self) -> str:
        return self.summary.name

    def category(self, category_id: str | None) -> pb.StandardCategory | None:
        """None also for an id that an earlier version of the list had."""
        if (place := self.standard.places.get(category_id or "")) is None:
            return None
        return pb.StandardCategory(
            id=self.standard.ids[place], path=" > ".join(self.standard.paths[place])
        )

    def named(self, given: str) -> str:
        """The id of the category that a caller names by its id, or by its path in any case."""
        if given in self.standard.places:
            return given
        wanted = tuple(" ".join(name.split()).casefold() for name in given.split(">"))
        for category_id, path in zip(self.standard.ids, self.standard.paths, strict=True):
            if tuple(map(str.casefold, path)) == wanted:
                return category_id
        raise NotFound(f"the {self.name} list has no category {given[:200]!r}")

    def search(self, text: str) -> list[str]:
        words, ranked = text.casefold().split()[:20], []
        for category_id, path in zip(self.standard.ids, self.standard.paths, strict=True):
            whole, own = " > ".join(path).casefold(), path[-1].casefold()
            if category_id == text.strip() or all(word in whole for word in words):
                missing = sum(word not in own for word in words)
                ranked.append((missing, len(own) if words else 0, whole, category_id))
        return [category_id for *_, category_id in sorted(ranked)]


def store(sql: sa.Connection, catalog: str, read: CategoryList) -> None:
    """Replaces the list of that name and what was proposed from it. People's choices stay."""
    content, key = json.dumps(read.paths).encode(), {"catalog": catalog, "standard": read.name}
    row = {
        "version": read.version,
        "category_count": len(read.paths),
        "digest": hashlib.sha256(content).hexdigest()[:32],
        "paths": zlib.compress(content),
        "loaded": time.time(),
    }
    if sql.scalar(sa.select(standard_lists.c.digest).filter_by(**key)) != row["digest"]:
        for table in (standard_groups, standard_items):
            sql.execute(table.delete().filter_by(**key))
    upsert(sql, standard_lists, [key | row])


def summaries(sql: sa.Connection, catalog: str) -> list[pb.StandardList]:
    return [_summary(row) for row in _rows(sql, catalog)]


def find(sql: sa.Connection, catalog: str, name: str = "") -> Loaded:
    """The list of that name, or else the one that was loaded last."""
    for row in _rows(sql, catalog):
        if name.casefold() in ("", row.standard):
            return Loaded(_summary(row), row.digest, _standard(sql, catalog, row.digest))
    which = f"no list called {name[:50]!r}" if name else "no standard taxonomy"
    raise FailedPrecondition(
        f"the catalog has loaded {which}; run `likewise standard load` with Google's or Shopify's"
    )


def _rows(sql: sa.Connection, catalog: str) -> list[sa.Row[*tuple[Any, ...]]]:
    c = standard_lists.c
    query = sa.select(c.standard, c.version, c.category_count, c.digest).filter_by(catalog=catalog)
    return list(sql.execute(query.order_by(c.loaded.desc())))


def _summary(row: sa.Row[*tuple[Any, ...]]) -> pb.StandardList:
    return pb.StandardList(name=row.standard, version=row.version, category_count=row[2])


@cached(LRUCache(4), lambda _sql, _catalog, digest: digest, Lock())
def _standard(sql: sa.Connection, catalog: str, digest: str) -> Standard:
    query = sa.select(standard_lists.c.paths).filter_by(catalog=catalog, digest=digest).limit(1)
    paths = json.loads(zlib.decompress(sql.execute(query).scalar_one()))
    return Standard(list(paths), list(map(tuple, paths.values())))
