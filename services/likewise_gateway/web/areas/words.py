"""Tags and group names from a typed list."""

import re

from starlette.responses import Response

from likewise.v1 import embedding_pb2, hierarchy_pb2, tagging_pb2
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.rpc.encoders import encoders_of

area = Area("/c/{catalog}/words")


def _typed(visit: Visit) -> list[str]:
    words = (word.strip() for word in re.split(r"[,\n]", visit.text("words")))
    return list(dict.fromkeys(filter(None, words)))


@area.get("")
def page(visit: Visit) -> Response:
    tagger = visit.rpc.tagging.GetTagger(tagging_pb2.GetTaggerRequest()).tagger
    tree = visit.rpc.hierarchy.GetTree(hierarchy_pb2.GetTreeRequest()).tree
    encoders = visit.rpc.embedding.GetEncoders(embedding_pb2.GetEncodersRequest()).encoders
    reads_words = any(encoder.reads == "words" for encoder in encoders_of(encoders))
    return visit.page(
        "words.html", tag_words=tagger.words, name_words=tree.words, reads_words=reads_words
    )


@area.post("/tags")
def suggest(visit: Visit) -> Response:
    request = tagging_pb2.SuggestFromWordsRequest(words=_typed(visit))
    return visit.follow(visit.rpc.tagging.SuggestFromWords(request).operation, visit.url("/tags"))


@area.post("/names")
def name(visit: Visit) -> Response:
    request = hierarchy_pb2.NameTreeRequest(words=_typed(visit))
    return visit.follow(visit.rpc.hierarchy.NameTree(request).operation, visit.url("/tree"))
