"""The items that fit typed words, by the word encoder, the image-text model, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from likewise.v1 import embedding_pb2
from likewise.v1 import search_pb2 as pb
from likewise_core import relevance
from likewise_core.arrays import Floats
from likewise_core.encoders import Encoders
from likewise_core.keywords import query_keywords
from likewise_runtime.context import Context
from likewise_runtime.errors import FailedPrecondition, InvalidArgument
from likewise_search import indexes
from likewise_search.indexes import IndexRow
from likewise_search.lookups import Lookups
from likewise_search.result_pages import Find, page_of
from likewise_search.scopes import Scope, only
from likewise_search.spaces import TEXT, WORDS, word_encoders
from likewise_search.vector_store import Hit, Target

_LONGEST_TEXT = 2000

Hits = Mapping[str, Hit]


class TypedSearch:
    def __init__(self, context: Context, lookups: Lookups) -> None:
        self._context = context
        self._lookups = lookups

    def __call__(self, request: pb.SearchTextRequest) -> pb.SearchTextResponse:
        catalog, text = request.catalog, request.text
        if not text.strip() or len(text) > _LONGEST_TEXT:
            raise InvalidArgument(f"give a text of up to {_LONGEST_TEXT:,} characters, not blank")

        @cache
        def caption() -> Floats:
            asked = embedding_pb2.EmbedTextRequest(catalog=catalog, texts=[text])
            return np.array(self._context.peers.embedding.EmbedText(asked).vectors[0].values)

        def by_photos(within: Scope) -> list[Hit]:
            if not self._context.settings.text_model:
                return []
            nearest = self._lookups.nearest
            return (
                self._lookups.using(catalog, TEXT, lambda i: nearest(i, caption(), within))[1] or []
            )

        @cache
        def meaning(encoders: Encoders) -> Floats:
            features = self._context.embed(catalog, encoders, [embedding_pb2.Query(title=text)])
            return np.asarray(features[encoders[0].main.name][0])

        def by_all(index: IndexRow, scope: Scope) -> list[Hit]:
            deep = replace(scope, limit=max(scope.limit, relevance.DEPTH))
            seen = by_photos(deep)
            vector = meaning(indexes.space_of(self._context, index).encoders)
            meant, exact = self._by_words(index, text, vector, deep, seen)
            if seen:
                seen = by_photos(only({*meant, *(hit.item_id for hit in seen)}, scope.one_per))
            ranked = _ranked(meant, exact, {hit.item_id: hit for hit in seen}, index.item_count)
            return ranked[: scope.limit]

        def page(index: IndexRow | None, find: Find) -> list[Hit]:
            return page_of(self._context, catalog, self._lookups.scope(request, index), find)

        index, hits = self._lookups.using(catalog, WORDS, lambda i: page(i, partial(by_all, i)))
        if index is None and not self._context.settings.text_model:
            raise self._no_words(catalog)
        if hits is None:
            hits = page(self._lookups.live(catalog, TEXT), by_photos)
        return pb.SearchTextResponse(matches=self._lookups.matches(request, hits))

    def _by_words(
        self, index: IndexRow, text: str, meaning: Floats, scope: Scope, seen: Sequence[Hit]
    ) -> tuple[Hits, Hits]:
        """By meaning and by keywords, each for all the items that any source puts forward."""
        keywords = query_keywords(text)

        def found(target: Target, within: Scope) -> dict[str, Hit]:
            return {hit.item_id: hit for hit in self._lookups.nearest(index, target, within)}

        meant, exact = found(meaning, scope), found(keywords, scope)
        candidates = {*meant, *exact, *(hit.item_id for hit in seen)}
        for hits, target in ((meant, meaning), (exact, keywords)):
            if rest := candidates - hits.keys():
                hits |= found(target, only(rest, scope.one_per))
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


def _ranked(meant: Hits, exact: Hits, seen: Hits, item_count: int) -> list[Hit]:
    misfits = relevance.misfits(
        relevance.closeness({item: hit.distance for item, hit in meant.items()}),
        relevance.keyword_shares({item: -hit.distance for item, hit in exact.items()}, item_count),
        relevance.closeness({item: hit.distance for item, hit in seen.items()}),
    )
    hits = [replace(hit, distance=misfits[item]) for item, hit in {**meant, **seen}.items()]
    return sorted(hits, key=lambda hit: (hit.distance, hit.item_id))
