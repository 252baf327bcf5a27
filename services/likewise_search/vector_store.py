"""The interface to Qdrant. A collection holds one index's points, and can always be rebuilt."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from likewise_core.arrays import Floats
from likewise_core.keywords import Keywords
from likewise_search.payloads import ITEM, Condition, Payloads, Types, Value, value_at

GRAPH_FROM_POINTS = 20_000
"""Below this many points an exact scan is about as quick as a graph, and needs no building."""

KEYWORDS = "keywords"
"""The name of the sparse vector."""

_LEAST_CANDIDATES = 64

Target = Floats | Keywords


@dataclass(frozen=True)
class Points:
    """One point an image, or one for an item that has none."""

    item_ids: Sequence[str]
    positions: Sequence[int]
    hashes: Sequence[str]
    vectors: Floats
    payloads: Payloads
    keywords: Sequence[Keywords] | None = None

    def described(
        self, sparse: Callable[[Keywords], object]
    ) -> Iterable[tuple[str, Any, dict[str, Any]]]:
        """Each point's id, vectors and payload."""
        rows = zip(self.item_ids, self.positions, self.hashes, self.vectors, strict=True)
        for row, (item, position, image_hash, dense) in enumerate(rows):
            vectors = dense.tolist()
            if self.keywords is not None:
                vectors = {"": vectors, KEYWORDS: sparse(self.keywords[row])}
            filled = {key: value for key, value in self.payloads.get(item, {}).items() if value}
            yield point_id(item, position), vectors, {ITEM: item, "hash": image_hash, **filled}


@dataclass(frozen=True)
class Hit:
    item_id: str
    image_hash: str
    distance: float
    value: Value | None = None
    """Of the attribute that the search asked for."""
    like: str = ""
    """The item of a basket that found it."""


def hit_of(payload: Mapping[str, Any], distance: float, key: str) -> Hit:
    return Hit(payload[ITEM], payload["hash"], distance, value_at(payload, key) if key else None)


def point_id(item_id: str, position: int) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{position}:{item_id}"))


def candidates(limit: int) -> int:
    """How many a search of the graph keeps in hand: more are slower, and miss less."""
    return max(_LEAST_CANDIDATES, 2 * limit)


def alike(payloads: Payloads) -> Iterable[tuple[dict[str, Any], list[str]]]:
    """Each payload with the items that are to have it, which one request can set."""
    groups: dict[str, tuple[dict[str, Any], list[str]]] = {}
    for item, payload in payloads.items():
        groups.setdefault(repr(payload), (dict(payload), []))[1].append(item)
    return groups.values()


class Builder(Protocol):
    """Can be pickled, so that a collection is filled and its graph built in another process."""

    def build(
        self,
        name: str,
        dimension: int,
        batches: Iterable[Points],
        types: Types,
        *,
        keywords: bool = False,
        halves: bool = False,
    ) -> None:
        """With `halves`, 16 bits hold every number of the vectors."""


class VectorStore(Protocol):
    @property
    def builder(self) -> Builder: ...

    @property
    def mends_graphs(self) -> bool:
        """Whether new and changed points join the graph without the collection being rebuilt."""

    @property
    def scans_up_to(self) -> int:
        """A filter that is estimated to keep so few is scanned anyway, and faster than `exact`."""

    def count(self, name: str) -> int | None:
        """The number of points, or None if the collection is missing or damaged."""

    def replace(self, name: str, item_ids: Sequence[str], points: Points) -> None:
        """Makes `points` the only points of these items."""

    def set_payloads(self, names: Sequence[str], payloads: Payloads) -> None:
        """In each of these collections. Items that it lacks are passed over."""

    def index_attributes(self, name: str, types: Types) -> None:
        """Gives each a payload index, in place of one of another type."""

    def vector(self, name: str, item_id: str) -> Floats | None:
        """That of an item's first image, if the collection has it."""

    def search(
        self,
        name: str,
        target: Target,
        limit: int,
        where: Condition | None = None,
        *,
        key: str = "",
        exact: bool = False,
    ) -> list[Hit]:
        """The nearest points that meet the condition, each with its value at an attribute's `key`.

        For keywords, the distance is minus the sum of the shared ones' weights times their rarity.
        """

    def neighbours(self, name: str, vector: Floats, count: int) -> Sequence[Any]:
        """The ids of about the nearest points, for `OfPoints`."""

    def estimate(self, name: str, where: Condition) -> int:
        """How many points meet the condition, by the payload indexes alone."""

    def select(self, name: str, where: Condition | None, key: str = "") -> Iterable[Hit]:
        """All points that meet the condition, in no order and without distances."""

    def publish(self, name: str, catalog: str, lens: str) -> None:
        """Points the lens's alias at this collection in one step, for programs that read Qdrant."""

    def names(self) -> list[str]: ...

    def drop(self, name: str) -> None: ...

    def close(self) -> None: ...
