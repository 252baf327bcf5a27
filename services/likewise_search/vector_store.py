"""The interface to Qdrant. A collection holds one index's points, and can always be rebuilt."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from likewise_core.arrays import Floats
from likewise_core.keywords import Keywords

GRAPH_FROM_POINTS = 20_000
"""Below this many points an exact scan is about as quick as a graph, and needs no building."""

KEYWORDS = "keywords"
"""The name of the sparse vector."""

_LEAST_CANDIDATES = 96

Target = Floats | Keywords


@dataclass(frozen=True)
class Points:
    """One point an image, or one for an item that has none."""

    item_ids: Sequence[str]
    positions: Sequence[int]
    hashes: Sequence[str]
    vectors: Floats
    tags: Mapping[str, Sequence[str]]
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
            payload = {"item": item, "hash": image_hash, "tags": list(self.tags.get(item, ()))}
            yield point_id(item, position), vectors, payload


@dataclass(frozen=True)
class Hit:
    item_id: str
    image_hash: str
    distance: float


def point_id(item_id: str, position: int) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{position}:{item_id}"))


def candidates(limit: int) -> int:
    """How many a search of the graph keeps in hand: more are slower, and miss less."""
    return max(_LEAST_CANDIDATES, 2 * limit)


def by_tags(tags: Mapping[str, Sequence[str]]) -> Mapping[tuple[str, ...], list[str]]:
    """The items that have the same tags, which one request can set."""
    alike = defaultdict(list)
    for item, its_tags in tags.items():
        alike[tuple(its_tags)].append(item)
    return alike


class Builder(Protocol):
    """Can be pickled, so that a collection is filled and its graph built in another process."""

    def build(
        self, name: str, dimension: int, batches: Iterable[Points], *, keywords: bool = False
    ) -> None: ...


class VectorStore(Protocol):
    @property
    def builder(self) -> Builder: ...

    def count(self, name: str) -> int | None:
        """The number of points, or None if the collection is missing or damaged."""

    def replace(self, name: str, item_ids: Sequence[str], points: Points) -> None:
        """Makes `points` the only points of these items."""

    def set_tags(self, name: str, tags: Mapping[str, Sequence[str]]) -> None: ...

    def vector(self, name: str, item_id: str) -> Floats | None:
        """That of an item's first image, if the collection has it."""

    def search(
        self,
        name: str,
        target: Target,
        limit: int,
        tags: Sequence[str] = (),
        among: Sequence[str] | None = None,
    ) -> list[Hit]:
        """The nearest points that have all `tags` and belong to the items `among`.

        For keywords, the distance is minus the sum of the shared ones' weights times their rarity.
        """

    def publish(self, name: str, catalog: str, lens: str) -> None:
        """Points the lens's alias at this collection in one step, for programs that read Qdrant."""

    def names(self) -> list[str]: ...

    def drop(self, name: str) -> None: ...

    def close(self) -> None: ...
