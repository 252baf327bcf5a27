"""The service's operations: fitting, teaching, scoring words and measuring."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import sqlalchemy as sa

from likewise.v1 import catalog_pb2, embedding_pb2
from likewise.v1 import tagging_pb2 as pb
from likewise_core.encoders import Encoders
from likewise_core.tagging.population import Labels
from likewise_core.tagging.references import choose_references, draw, is_sample
from likewise_core.tagging.terms import CATEGORY, ItemTags
from likewise_core.tagging.words import ANYTHING, phrase
from likewise_formats.tags import tag_key
from likewise_runtime.context import Context
from likewise_runtime.operations.run import Run
from likewise_runtime.storage.records import upsert
from likewise_tagging import fits, taggers
from likewise_tagging.automatic import recording_thresholds
from likewise_tagging.inputs import has_text_model, reads_words, wordings
from likewise_tagging.known import Known
from likewise_tagging.models import dump_words
from likewise_tagging.scorer import Scorer
from likewise_tagging.tables import tag_facts, tag_scores, tagged_items
from likewise_tagging.tables import taggers as tagger_rows

_BATCH = 1000
_TAUGHT_AT_ONCE = 2000
_MOST_HELD_OUT = 2000


class Jobs:
    def __init__(self, context: Context, scorer: Scorer) -> None:
        self._context = context
        self._scorer = scorer

    def fit(self, run: Run) -> pb.Tagger:
        """A background run that was interrupted while scoring goes on from there."""
        before = self._state(run)
        if before.needs_fit or not run.background:
            run.progress(0, 0, "Choosing examples for the tagger")
            items = choose_references(self._examples(before))
            key = taggers.new_blob_key(self._context, run.catalog)
            fitted = fits.Fitted()
            if fits.is_enough(items):
                examples = self._training(
                    run.catalog, items, before.method, partial(self._examples, before)
                )
                fitted = run.compute("Fitting the tagger", fits.fit, examples, before.method, key)
            size = self._context.require_catalog(run.catalog).item_count
            with run.write() as tx, recording_thresholds(tx, run.catalog):
                taggers.install(
                    tx.sql,
                    before,
                    fitted.precisions,
                    model_key=key if fitted.precisions else "",
                    summary=fitted.summary,
                    tagged_count=round(sum(i.weight for i in items.values() if i.carried)),
                )
                # Should this run be cancelled while scoring, that one finishes the work.
                tx.schedule(taggers.FIT, run.catalog, delay=5, items=size)
            if before.model_key:
                self._context.blobs.delete(before.model_key)
        return self._score_all(run)

    def suggest_from_words(self, run: Run) -> pb.Tagger:
        words: list[str] = run.params["words"]
        key = ""
        if words and has_text_model(self._context, run.catalog):
            run.progress(0, 0, "Reading the words")
            vectors = []
            texts = [*map(phrase, words), ANYTHING]
            for start in range(0, len(texts), _BATCH):
                some = texts[start : start + _BATCH]
                request = embedding_pb2.EmbedTextRequest(catalog=run.catalog, texts=some)
                reply = self._context.peers.embedding.EmbedText(request)
                vectors += [vector.values[:] for vector in reply.vectors]
            key = taggers.new_blob_key(self._context, run.catalog)
            self._context.blobs.put(
                key, dump_words(np.array(vectors, np.float32), reply.logit_scale)
            )
        with run.write() as tx:
            facts = [{"catalog": run.catalog, "tag": tag_key(w), "spelling": w} for w in words]
            upsert(tx.sql, tag_facts, facts, keep=True)
            edition = uuid.uuid4().hex
            state = taggers.change(tx.sql, run.catalog, words=words, words_key=key, edition=edition)
            # Accepted words are the tagger's to learn only while they are not on the list.
            if state.decisions:
                taggers.change(tx.sql, run.catalog, outdated=tagger_rows.c.outdated + 1)
            # Should this run be cancelled, that one finishes the scoring.
            tx.schedule(taggers.FIT, run.catalog, delay=5)
        return self._score_all(run)

    def teach(self, run: Run) -> None:
        """Scores again the items that a reviewer of the decided tags will see next."""
        facts = sa.select(tag_facts.c.tag, tag_facts.c.untaught).filter_by(catalog=run.catalog)
        everything = sa.select(tagged_items.c.item_id).filter_by(catalog=run.catalog)
        with self._context.read() as sql:
            untaught = sql.execute(facts.where(tag_facts.c.untaught > 0)).all()
            ids = sql.scalars(everything.limit(_TAUGHT_AT_ONCE + 1)).all()
            if len(ids) > _TAUGHT_AT_ONCE:
                share = max(100, _TAUGHT_AT_ONCE // max(len(untaught), 1))
                tops = (sql.scalars(_top(run.catalog, row.tag).limit(share)) for row in untaught)
                ids = list(dict.fromkeys(item_id for top in tops for item_id in top))
        if untaught:
            run.progress(0, 0, "Learning from decisions")
            self._scorer.rescore(run.catalog, ids, run.write)
        with run.write() as tx:
            for tag, count in untaught:
                fact = tag_facts.update().filter_by(catalog=run.catalog, tag=tag)
                tx.sql.execute(fact.values(untaught=tag_facts.c.untaught - count))

    def evaluate(self, run: Run) -> pb.TaggerEvaluation:
        """Holds out a fifth of the tagged items, chosen by their ids."""
        state = self._state(run)
        held: dict[str, ItemTags] = {}

        def others() -> Iterator[tuple[str, ItemTags]]:
            return (pair for pair in self._examples(state) if not _is_held_out(pair[0]))

        def kept() -> Iterator[tuple[str, ItemTags]]:
            for item_id, tags in self._examples(state):
                if not _is_held_out(item_id):
                    yield item_id, tags
                elif tags.carried:
                    held[item_id] = tags
                    if len(held) > 2 * _MOST_HELD_OUT:
                        for dropped in sorted(held, key=draw)[_MOST_HELD_OUT:]:
                            del held[dropped]

        items = choose_references(kept())
        held = {item_id: held[item_id] for item_id in sorted(held, key=draw)[:_MOST_HELD_OUT]}
        result = pb.TaggerEvaluation(
            method=run.params["method"] or state.method, target_precision=state.precision
        )
        if held and fits.is_enough(items):
            training = self._training(run.catalog, items, result.method, others)
            test = self._located(run.catalog, held, training.rows.encoders)
            stage, options = "Measuring the tagger", (result.method, state.precision)
            figures = run.compute(stage, fits.measure, training, test, *options)
            result.MergeFrom(pb.TaggerEvaluation(**figures))
        return result

    def _training(
        self,
        catalog: str,
        references: fits.Items,
        method: str,
        everything: Callable[[], Iterator[tuple[str, ItemTags]]],
    ) -> fits.Examples:
        examples = self._located(catalog, references)
        if method != "default" or not is_sample(references):
            return examples
        labels = Labels.of(everything)
        rows = self._context.features(catalog, labels.ids, encoders=examples.rows.encoders)
        rows = rows.subset(rows.storage_order())
        return replace(examples, population=(labels.of_items(rows.ids), rows))

    def _located(self, catalog: str, items: fits.Items, encoders: Encoders = ()) -> fits.Examples:
        rows = self._context.features(catalog, items, encoders=encoders)
        rows = rows.subset([rows.row_of[item_id] for item_id in items if item_id in rows.row_of])
        said = wordings(self._context, catalog, rows.ids) if reads_words(rows.encoders) else {}
        return fits.Examples(rows, {i: items[i] for i in rows.ids}, list(said.values()))

    def _state(self, run: Run) -> taggers.State:
        with self._context.read() as sql:
            return taggers.read(sql, run.catalog)

    def _known(self, catalog: str) -> Iterator[tuple[str, Known]]:
        c = tagged_items.c
        has_features = (c.image_hash != "") | (c.content != "")
        query = sa.select(c.item_id, c.known).where(c.catalog == catalog, has_features)
        with (
            self._context.read() as sql,
            sql.execute(query.execution_options(yield_per=_BATCH)) as rows,
        ):
            for item_id, known in rows:
                yield item_id, Known.from_json(known)

    def _examples(self, state: taggers.State) -> Iterator[tuple[str, ItemTags]]:
        """Only what feeds and people said. Decisions on listed words teach the word list alone."""
        given = {tag for _, known in self._known(state.catalog) for tag in known.tags.given}
        has_tags = any(not tag.startswith(f"{CATEGORY}:") for tag in given)
        words = state.word_tags - given
        for item_id, known in self._known(state.catalog):
            tags = (
                known.tags
                if has_tags
                else replace(known.tags, given=known.tags.given | known.folders)
            )
            yield item_id, replace(tags, accepted=tags.accepted - words) if words else tags

    def _score_all(self, run: Run) -> pb.Tagger:
        state = self._state(run)
        c = tagged_items.c
        behind = sa.and_(c.catalog == run.catalog, c.edition != state.edition)
        with self._context.read() as sql:
            total = sql.scalar(sa.select(sa.func.count()).where(behind)) or 0
        done, last = 0, ""
        while True:
            run.progress(min(done, total), total, "Tagging")
            query = sa.select(c.item_id).where(behind, c.item_id > last).order_by(c.item_id)
            with self._context.read() as sql:
                ids = sql.scalars(query.limit(_BATCH)).all()
            if not ids:
                return self._state(run).as_message()
            self._scorer.rescore(run.catalog, ids, run.write)
            done, last = done + len(ids), ids[-1]


def _is_held_out(item_id: str) -> bool:
    return draw(item_id) % 5 == 0


def _top(catalog: str, tag: str) -> sa.Select[str]:
    query = sa.select(tag_scores.c.item_id)
    query = query.filter_by(catalog=catalog, tag=tag, state=catalog_pb2.TAG_STATE_SUGGESTED)
    return query.order_by(tag_scores.c.score.desc())
