"""Gathers the words about each node's items, from which the nodes are named."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

import grpc
import numpy as np

from likewise.v1 import catalog_pb2, embedding_pb2
from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.arrays import Floats
from likewise_core.departments import Embed
from likewise_core.encoders import IMAGE_TEXT, Encoder, of_kind
from likewise_core.hierarchy.groups import group_rows
from likewise_core.hierarchy.names import MAX_NAME, Named, name_nodes
from likewise_core.hierarchy.outline import ROOT, Outline
from likewise_core.hierarchy.taxonomy import Taxonomy
from likewise_core.hierarchy.terms import Vocabulary, Wording
from likewise_core.standards.categories import Standard
from likewise_hierarchy import messages, trees
from likewise_hierarchy.standards import lists
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import Views
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.operations.run import Run

_ITEMS_PER_NODE = 96
_ITEMS_IN_ALL = 40_000
_ITEMS_AROUND = 300
_MOST_WORDS = 1000

Typical = Callable[[int, int], Sequence[str]]
"""Gives up to so many items to judge a node by."""


class Namer:
    """Fetches each item once, however often a tree is named."""

    def __init__(self, context: Context, catalog: str, words: Sequence[str]) -> None:
        self._context, self._catalog, self._words = context, catalog, words
        self._wordings: dict[str, Wording] = {}
        self._vocabulary: Vocabulary | None = None

    def name(
        self,
        outline: Outline,
        sizes: Mapping[int, int],
        typical: Typical,
        only: Collection[int] | None = None,
    ) -> Named:
        """Names all nodes, or `only` some."""
        parents = {outline.nodes[n].parent for n in (outline.nodes if only is None else only)}
        nodes = [node.id for node in outline.nodes.values() if node.parent in parents - {None}]
        if not nodes:
            return Named(outline, [], False, set())
        count = max(8, min(_ITEMS_PER_NODE, _ITEMS_IN_ALL // len(nodes)))
        members = {node: typical(node, count) for node in nodes}
        # A few nodes say too little about the catalog's language and habits.
        around = [] if only is None else typical(ROOT, _ITEMS_AROUND)
        self._fetch(set(around).union(*members.values()) - self._wordings.keys())
        known = self._wordings
        if self._vocabulary is None:
            sample = [known[item] for item in sorted(known)]
            self._vocabulary = Vocabulary(sample, self._embed(), self._standard())
        samples = {
            node: [self._vocabulary.terms(known[item]) for item in items if item in known]
            for node, items in members.items()
        }
        return name_nodes(outline, self._vocabulary, samples, sizes, only)

    def name_rows(
        self,
        ids: Sequence[str],
        distances: Floats,
        taxonomy: Taxonomy,
        only: Collection[int] | None = None,
    ) -> Named:
        """The same for a tree that is not stored yet."""
        outline, members = taxonomy.outline, group_rows(taxonomy.leaves)
        leaf_sizes = {leaf: len(rows) for leaf, rows in members.items()}
        ranked = {leaf: r[np.argsort(distances[r], kind="stable")] for leaf, r in members.items()}

        def typical(node: int, count: int) -> list[str]:
            quotas = outline.quotas(node, leaf_sizes, count)
            return [ids[row] for leaf, quota in quotas.items() for row in ranked[leaf][:quota]]

        return self.name(outline, outline.sizes(leaf_sizes), typical, only)

    def _embed(self) -> Embed | None:
        encoder = of_kind(self._context.encoders(self._catalog), "words")
        return partial(_phrase_vectors, self._context, self._catalog, encoder) if encoder else None

    def _standard(self) -> Standard | None:
        """The list that was loaded last."""
        with self._context.read() as sql:
            is_loaded = lists.summaries(sql, self._catalog)
            return lists.find(sql, self._catalog).standard if is_loaded else None

    def _fetch(self, ids: Collection[str]) -> None:
        context, catalog = self._context, self._catalog
        listed = _best_words(context, catalog, ids, self._words) if self._words and ids else {}
        for item in context.items(catalog, ids, attributes=True):
            self._wordings[item.id] = _wording(item, listed.get(item.id, ""))


def rename_draft(views: Views, run: Run) -> pb.Tree:
    """The job that brings automatic names up to date with titles, tags or a new word list."""
    context, lens = views.context, Lens(run.catalog, run.lens)
    run.progress(0, 0, "Naming nodes")
    with views.reading(lens) as (sql, view):
        draft, words = view.tree, run.params.get("words", view.tree.words)
        namer = Namer(context, lens.catalog, words)
        # Only a person who asks for new names changes the automatic ones of settled nodes.
        fixed = view.outline.frozen() | {n.id for n in view.outline.nodes.values() if n.renamed}
        only = None if run.background else view.outline.nodes.keys() - fixed
        outline = namer.name(view.outline, view.sizes, partial(view.typical, sql), only).outline
    if outline != view.outline or words != draft.words:
        stored = trees.encoded(outline)
        with context.lock(*lens), run.write() as tx:
            trees.update(tx.sql, draft, version=draft.version + 1, words=words, outline=stored)
    with views.reading(lens) as (sql, view):
        return messages.tree(sql, lens, view)


def checked_words(context: Context, catalog: str, given: Sequence[str]) -> list[str]:
    """Fails with FAILED_PRECONDITION, saying how to turn it on, when the text model is off."""
    words = list(dict.fromkeys(filter(None, (" ".join(word.split()) for word in given))))
    if len(words) > _MOST_WORDS or any(len(word) > MAX_NAME for word in words):
        raise InvalidArgument(f"give at most {_MOST_WORDS:,} words of up to {MAX_NAME} characters")
    if words:
        _embedded(context, catalog, words[:1])
    return words


def _wording(item: catalog_pb2.Item, listed: str) -> Wording:
    tags = (tag.spelling for tag in item.tags if tag.state != catalog_pb2.TAG_STATE_REJECTED)
    categories = (tuple(path.levels) for path in item.categories)
    brand = item.attributes["brand"].text if "brand" in item.attributes else ""
    return Wording(item.title, brand, tuple(tags), tuple(categories), listed)


def _phrase_vectors(
    context: Context, catalog: str, encoder: Encoder, phrases: Sequence[str]
) -> Floats:
    queries = (embedding_pb2.Query(title=phrase) for phrase in phrases)
    return context.embed(catalog, (encoder,), queries)[encoder.main.name]


def _best_words(
    context: Context, catalog: str, ids: Collection[str], words: Sequence[str]
) -> dict[str, str]:
    """The word that best fits each item's photo."""
    try:
        vectors = np.array(_embedded(context, catalog, words), np.float32)
    except grpc.RpcError as error:
        # A text model that was turned off later must not keep the tree from being built.
        if error.code() != grpc.StatusCode.FAILED_PRECONDITION:
            raise
        return {}
    return {
        item: words[best]
        for batch in context.features(catalog, ids, encoders=IMAGE_TEXT).batches()
        for item, best in zip(batch.ids, (batch.main() @ vectors.T).argmax(1), strict=True)
    }


def _embedded(context: Context, catalog: str, words: Sequence[str]) -> list[list[float]]:
    request = embedding_pb2.EmbedTextRequest(catalog=catalog, texts=words)
    return [list(block.values) for block in context.peers.embedding.EmbedText(request).vectors]
