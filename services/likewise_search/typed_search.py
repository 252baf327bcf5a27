"""The items that fit typed words, by the word encoder, the image-text model, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from likewise.v1 import embedding_pb2
from likewise.v1 import search_pb2 as pb
from likewise_core import relevance
from likewise_core.arrays import Floats
from likewise_core.keywords import query_keywords
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_search import indexes
from likewise_search.indexes import IndexRow
from likewise_search.lookups import Among, Lookups, Scope
from likewise_search.spaces import TEXT, WORDS, word_encoders
from likewise_search.vector_store import Hit, Target

_LONGEST_TEXT = 2000

Hits = Mapping[str, Hit]


class TypedSearch:
    def __init__(self, context: Context, lookups: Lookups) -> None:
        self._context = context
        self._lookups = lookups

    def __call__(self, request: pb.SearchTextRequest, among: Among = None) -> pb.SearchTextResponse:
        catalog, scope = request.catalog, Scope.of(request, among)
        if not request.text.strip() or len(request.text) > _LONGEST_TEXT:
            raise InvalidArgument(f"give a text of up to {_LONGEST_TEXT:,} characters, not blank")

        @cache
        def caption() -> Floats:
            asked = embedding_pb2.EmbedTextRequest(catalog=catalog, texts=[request.text])
            return np.array(self._context.peers.embedding.EmbedText(asked).vectors[0].values)

        def by_photos(within: Scope) -> list[Hit]:
            if not self._context.settings.text_model:
                return []
            nearest = self._lookups.nearest
            return (
                self._lookups.using(catalog, TEXT, lambda i: nearest(i, caption(), within))[1] or []
            )

        def by_all(index: IndexRow) -> list[Hit]:
            deep = replace(scope, limit=max(scope.limit, relevance.DEPTH))
            seen = by_photos(deep)
            meant, exact = self._by_words(index, request.text, deep, seen)
            if seen:
                seen = by_photos(_only([*meant, *(hit.item_id for hit in seen)]))
            return _ranked(meant, exact, {hit.item_id: hit for hit in seen}, index.item_count)

        index, hits = self._lookups.using(catalog, WORDS, by_all)
        if index is None and not self._context.settings.text_model:
            raise self._no_words(catalog)
        hits = by_photos(scope) if hits is None else hits[: scope.limit]
        return pb.SearchTextResponse(matches=self._lookups.matches(request, hits))

    def _by_words(
        self, index: IndexRow, text: str, scope: Scope, seen: Sequence[Hit]
    ) -> tuple[Hits, Hits]:
        """By meaning and by keywords, each for all the items that any source puts forward."""
        encoders = indexes.space_of(self._context, index).encoders
        features = self._context.embed(index.catalog, encoders, [embedding_pb2.Query(title=text)])
        meaning = features[encoders[0].main.name][0]
        keywords = query_keywords(text)

        def found(target: Target, within: Scope) -> dict[str, Hit]:
            return {hit.item_id: hit for hit in self._lookups.nearest(index, target, within)}

        meant, exact = found(meaning, scope), found(keywords, scope)
        candidates = {*meant, *exact, *(hit.item_id for hit in seen)}
        for hits, target in ((meant, meaning), (exact, keywords)):
            if rest := candidates - hits.keys():
                hits |= found(target, _only([*rest]))
        if not meaning.any():  # The sentence model is not at hand.
            meant = {item: replace(meant[item], distance=0) for item in exact if item in meant}
        return meant, exact

    def _no_words(self, catalog: str) -> Exception:
        if word_encoders(self._context.encoders(catalog)):
            return FailedPrecondition("the catalog's words are being indexed; try again shortly")
        return FailedPrecondition(
            f"the catalog {catalog!r} has no words to search: if its items have titles, run "
            "`likewise encoders set --words default`; "
            "or set LIKEWISE_TEXT_MODEL to search its photos by words"
        )


def _only(item_ids: Sequence[str]) -> Scope:
    return Scope(len(item_ids), among=item_ids)


def _ranked(meant: Hits, exact: Hits, seen: Hits, item_count: int) -> list[Hit]:
    misfits = relevance.misfits(
        relevance.closeness({item: hit.distance for item, hit in meant.items()}),
        relevance.keyword_shares({item: -hit.distance for item, hit in exact.items()}, item_count),
        relevance.closeness({item: hit.distance for item, hit in seen.items()}),
    )
    hits = [replace(hit, distance=misfits[item]) for item, hit in {**meant, **seen}.items()]
    return sorted(hits, key=lambda hit: (hit.distance, hit.item_id))
