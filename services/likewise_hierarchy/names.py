"""Gathers the words about each node's items, from which the nodes are named."""

from collections.abc import Callable, Collection, Mapping, Sequence

import grpc
import numpy as np

from likewise.v1 import catalog_pb2, embedding_pb2
from likewise.v1 import hierarchy_pb2 as pb
from likewise_core.encoders import IMAGE_TEXT
from likewise_core.hierarchy.names import MAX_NAME, Terms, name_nodes, terms_of
from likewise_core.hierarchy.outline import Outline
from likewise_hierarchy import messages, trees
from likewise_hierarchy.trees import Lens
from likewise_hierarchy.views import Views
from likewise_runtime.context import Context
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.operations.run import Run

_ITEMS_PER_NODE = 96
_ITEMS_IN_ALL = 40_000
_MOST_WORDS = 1000


def named(
    context: Context,
    catalog: str,
    outline: Outline,
    sizes: Mapping[int, int],
    typical: Callable[[int, int], Sequence[str]],
    words: Sequence[str],
    only: Collection[int] | None = None,
) -> Outline:
    """Names all nodes, or `only` some. `typical(node, count)` gives items to judge a node by."""
    parents = {outline.nodes[node].parent for node in (outline.nodes if only is None else only)}
    nodes = [node.id for node in outline.nodes.values() if node.parent in parents - {None}]
    count = max(8, min(_ITEMS_PER_NODE, _ITEMS_IN_ALL // max(1, len(nodes))))
    members = {node: typical(node, count) for node in nodes}
    ids = {item for items in members.values() for item in items}
    best_word = _best_words(context, catalog, ids, words) if words and ids else {}
    terms = {
        item.id: _terms(item, best_word.get(item.id, "")) for item in context.items(catalog, ids)
    }
    samples = {node: [terms[i] for i in items if i in terms] for node, items in members.items()}
    return name_nodes(outline, samples, sizes, only)


def rename_draft(views: Views, run: Run) -> pb.Tree:
    """The job that brings automatic names up to date with tags, or with a new word list."""
    context, lens = views.context, Lens(run.catalog, run.lens)
    run.progress(0, 0, "Naming nodes")
    with views.reading(lens) as (sql, view):
        draft, words = view.tree, run.params.get("words", view.tree.words)
        outline = named(
            context, lens.catalog, view.outline, view.sizes, lambda *a: view.typical(sql, *a), words
        )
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


def _terms(item: catalog_pb2.Item, word: str) -> Terms:
    tags = [tag.spelling for tag in item.tags if tag.state != catalog_pb2.TAG_STATE_REJECTED]
    return terms_of(item.title, tags, [path.levels for path in item.categories], word)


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
