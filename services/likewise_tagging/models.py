"""The live tagger, word list and lessons of a catalog, cached by the keys that name them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import safetensors.numpy
import sqlalchemy as sa

from likewise.v1 import embedding_pb2
from likewise_core.arrays import Floats
from likewise_core.tagging.lessons import MAX_DECIDED_ITEMS, Lessons
from likewise_core.tagging.selection import Vocabulary
from likewise_core.tagging.storage import load_tagger
from likewise_core.tagging.tagger import Tagger
from likewise_core.tagging.words import WordTagger
from likewise_formats.tags import tag_key
from likewise_runtime.context import Context
from likewise_tagging import taggers
from likewise_tagging.known import Known
from likewise_tagging.tables import tagged_items

_CATALOGS_IN_MEMORY = 4


@dataclass(frozen=True)
class _Source:
    model: Tagger | WordTagger
    lessons: Lessons


@dataclass(frozen=True)
class Suggester:
    """One matrix of scores from both sources. Where both know a tag, the tagger speaks."""

    context: Context
    catalog: str
    sources: tuple[_Source, ...]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.joined([source.model.vocabulary for source in self.sources])

    def score_items(self, ids: Sequence[str]) -> Floats:
        """[item, tag], with 0 where an item's features are not there yet."""
        scores = np.zeros((len(ids), len(self.vocabulary.tags)), np.float32)
        row_of = {item_id: row for row, item_id in enumerate(ids)}
        for source in reversed(self.sources):
            located = self.context.features(self.catalog, ids, encoders=source.model.encoders)
            if located:
                found = source.lessons.score(source.model.embed(located.blocks()), located.ids)
                scores[np.ix_([row_of[i] for i in located.ids], self._columns(source))] = found
        return scores

    def score_photo(self, image: bytes) -> Floats:
        scores = np.zeros((1, len(self.vocabulary.tags)), np.float32)
        query = [embedding_pb2.Query(image=image)]
        if not self.sources:  # What is no photo is still refused.
            self.context.embed(self.catalog, (), query)
        for source in reversed(self.sources):
            if isinstance(source.model, Tagger) or has_text_model(self.context, self.catalog):
                blocks = self.context.embed(self.catalog, source.model.encoders, query)
                # Rounded as stored features are, so that a photo gets the same tags once stored.
                features = {n: b.astype(np.float16).astype(np.float32) for n, b in blocks.items()}
                scores[:, self._columns(source)] = source.lessons.score(
                    source.model.embed(features)
                )
        return scores

    def _columns(self, source: _Source) -> list[int]:
        return [self.vocabulary.column_of[tag] for tag in source.model.tags]


def has_text_model(context: Context, catalog: str) -> bool:
    request = embedding_pb2.GetFeatureSetRequest(catalog=catalog)
    return bool(context.peers.embedding.GetFeatureSet(request).feature_set.text_model)


def dump_words(vectors: Floats, scale: float) -> bytes:
    return safetensors.numpy.save({"vectors": vectors, "scale": np.array([scale])})


class Models:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.tagger = lru_cache(_CATALOGS_IN_MEMORY)(self._load_tagger)
        self._suggester = lru_cache(_CATALOGS_IN_MEMORY)(self._build_suggester)

    def suggester(self, state: taggers.State) -> Suggester:
        return self._suggester(
            state.catalog, state.model_key, state.words_key, tuple(state.words), state.decisions
        )

    def _load_tagger(self, key: str) -> Tagger:
        return load_tagger(self._context.blobs.get(key))

    def _build_suggester(
        self, catalog: str, model_key: str, words_key: str, words: tuple[str, ...], _decisions: int
    ) -> Suggester:
        models: list[Tagger | WordTagger] = [self.tagger(model_key)] if model_key else []
        if words_key:
            stored = safetensors.numpy.load(self._context.blobs.get(words_key))
            tags = tuple(map(tag_key, words))
            models.append(WordTagger(tags, stored["vectors"], float(stored["scale"][0])))
        return Suggester(self._context, catalog, tuple(self._taught(catalog, m) for m in models))

    def _taught(self, catalog: str, model: Tagger | WordTagger) -> _Source:
        c = tagged_items.c
        latest = sa.select(c.item_id, c.known).where(c.catalog == catalog, c.decided > 0)
        with self._context.read() as sql:
            rows = sql.execute(latest.order_by(c.decided.desc()).limit(MAX_DECIDED_ITEMS))
            decided = {item_id: Known.from_json(known).tags for item_id, known in rows}
        located = self._context.features(catalog, decided, encoders=model.encoders)
        embedded = model.embed(located.blocks()) if located else {}
        return _Source(model, Lessons(model, embedded, {i: decided[i] for i in located.ids}))
