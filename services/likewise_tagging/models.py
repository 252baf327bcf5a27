"""The live tagger, word list and lessons of a catalog, cached by the keys that name them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import safetensors.numpy
import sqlalchemy as sa

from likewise.v1 import embedding_pb2
from likewise_core.arrays import Features, Floats, Ints
from likewise_core.encoders import IMAGE_TEXT, Encoders
from likewise_core.tagging.lessons import MAX_DECIDED_ITEMS, Lessons
from likewise_core.tagging.reader import Reader
from likewise_core.tagging.selection import Vocabulary
from likewise_core.tagging.statements import is_stated
from likewise_core.tagging.storage import load_tagger
from likewise_core.tagging.tagger import Tagger
from likewise_core.tagging.terms import STATED
from likewise_core.tagging.words import WordTagger
from likewise_formats.tags import tag_key
from likewise_runtime.context import Context
from likewise_tagging import taggers
from likewise_tagging.inputs import has_text_model, reads_words, wordings
from likewise_tagging.known import Known
from likewise_tagging.tables import tagged_items

_CATALOGS_IN_MEMORY = 4

Model = Tagger | WordTagger
_Keys = tuple[str, str, tuple[str, ...], Encoders]


class Scores(NamedTuple):
    """[item, tag]"""

    values: Floats
    grounds: Ints
    """See `Tagger.grounds`."""


@dataclass(frozen=True)
class Suggester:
    """One matrix of scores from all models. Where several know a tag, the first speaks."""

    context: Context
    catalog: str
    models: tuple[Model, ...]
    reader: Reader
    reads_words: bool

    @property
    def vocabulary(self) -> Vocabulary:
        return self.reader.vocabulary

    def score_items(self, ids: Sequence[str]) -> Scores:
        """With 0 where an item's features are not there yet."""
        scores, cases = self._blank(len(ids)), self._cases(ids)
        for model, lessons in self._taught:
            rows, embedded = self._embed(model, ids, cases)
            if rows:
                found = lessons.score(embedded, [ids[row] for row in rows])
                self._enter(scores, rows, model, embedded, found)
        scores.grounds[:] |= STATED * is_stated(cases)
        return scores

    def score_photo(self, image: bytes) -> Scores:
        scores, query = self._blank(1), [embedding_pb2.Query(image=image)]
        if not self.models:  # What is no photo is still refused.
            self.context.embed(self.catalog, (), query)
        for model, lessons in self._taught:
            if model.encoders == IMAGE_TEXT and not has_text_model(self.context, self.catalog):
                continue
            blocks = self.context.embed(self.catalog, model.encoders, query)
            # Rounded as stored features are, so that a photo gets the same tags once stored.
            embedded = model.embed(
                {name: rows.astype(np.float16).astype(np.float32) for name, rows in blocks.items()}
            )
            self._enter(scores, [0], model, embedded, lessons.score(embedded))
        return scores

    @cached_property
    def _taught(self) -> list[tuple[Model, Lessons]]:
        """Last model first, so that the first one's scores are entered over the others'."""
        c = tagged_items.c
        latest = sa.select(c.item_id, c.known).where(c.catalog == self.catalog, c.decided > 0)
        with self.context.read() as sql:
            rows = sql.execute(latest.order_by(c.decided.desc()).limit(MAX_DECIDED_ITEMS))
            decided = {item_id: Known.from_json(known).tags for item_id, known in rows}
        ids = list(decided)
        cases, taught = self._cases(ids), []
        for model in reversed(self.models):
            places, embedded = self._embed(model, ids, cases)
            decisions = {ids[place]: decided[ids[place]] for place in places}
            taught.append((model, Lessons(model, embedded, decisions)))
        return taught

    def _cases(self, ids: Sequence[str]) -> Ints:
        if not self.reads_words:
            return np.zeros((len(ids), len(self.vocabulary.tags)), np.int8)
        return self.reader.cases(list(wordings(self.context, self.catalog, ids).values()))

    def _embed(self, model: Model, ids: Sequence[str], cases: Ints) -> tuple[list[int], Features]:
        """The places in `ids` of the items that the model can score, and those items."""
        located = self.context.features(self.catalog, ids, encoders=model.encoders)
        row_of = {item_id: row for row, item_id in enumerate(ids)}
        rows, own = [row_of[item_id] for item_id in located.ids], cases[:, self._columns(model)]
        if isinstance(model, Tagger):
            return rows, model.embed(located.blocks(), own[rows]) if rows else {}
        # A listed word can be stated by an item that has no photo.
        features = {name: np.zeros((len(ids), n), np.float32) for name, n in model.widths.items()}
        for name, block in located.blocks(features).items() if rows else ():
            features[name][rows] = block
        return list(range(len(ids))), model.embed(features, own)

    def _blank(self, count: int) -> Scores:
        shape = count, len(self.vocabulary.tags)
        return Scores(np.zeros(shape, np.float32), np.zeros(shape, np.int8))

    def _enter(
        self, scores: Scores, rows: list[int], model: Model, embedded: Features, found: Floats
    ) -> None:
        places = np.ix_(rows, self._columns(model))
        scores.values[places] = found
        if isinstance(model, Tagger):
            scores.grounds[places] = model.grounds(embedded)

    def _columns(self, model: Model) -> list[int]:
        return [self.vocabulary.column_of[tag] for tag in model.tags]


def dump_words(vectors: Floats, scale: float) -> bytes:
    return safetensors.numpy.save({"vectors": vectors, "scale": np.array([scale])})


class Models:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.tagger = lru_cache(_CATALOGS_IN_MEMORY)(self._load_tagger)
        self._parts = lru_cache(_CATALOGS_IN_MEMORY)(self._load_parts)
        self._suggester = lru_cache(_CATALOGS_IN_MEMORY)(self._build_suggester)

    def suggester(self, state: taggers.State) -> Suggester:
        encoders = self._context.encoders(state.catalog) if state.words else ()
        keys = state.model_key, state.words_key, tuple(state.words), encoders
        return self._suggester(state.catalog, keys, state.decisions)

    def _load_tagger(self, key: str) -> Tagger:
        return load_tagger(self._context.blobs.get(key))

    def _build_suggester(self, catalog: str, keys: _Keys, _decisions: int) -> Suggester:
        return Suggester(self._context, catalog, *self._parts(keys))

    def _load_parts(self, keys: _Keys) -> tuple[tuple[Model, ...], Reader, bool]:
        model_key, words_key, words, encoders = keys
        tagger = self.tagger(model_key) if model_key else None
        models: list[Model] = [tagger] if tagger else []
        tags = tuple(map(tag_key, words))
        if words_key:
            stored = safetensors.numpy.load(self._context.blobs.get(words_key))
            models.append(WordTagger(tags, stored["vectors"], float(stored["scale"][0])))
        elif encoders:
            models.append(WordTagger(tags, encoders=encoders))
        vocabulary = Vocabulary.joined([model.vocabulary for model in models])
        reader = Reader(vocabulary, tagger.misleading if tagger else frozenset())
        return tuple(models), reader, reads_words(encoders or (tagger.encoders if tagger else ()))
