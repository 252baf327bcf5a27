"""Lenses: the questions that a catalog asks."""

import re

from starlette.responses import Response

from likewise.v1 import triplets_pb2 as pb
from likewise_gateway.web.areas.catalogs import free_name, slug
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.names import DEFAULT

area = Area()

# What nearly every question says, and so cannot tell lenses apart.
_FILLER = re.compile(
    "which|one|of|these|two|is|are|has|have|looks?|an?|the|more|most|alike|like|similar|closer"
    "|in|to|for|this|its?"
)


@area.get("/lenses")
def lenses(visit: Visit) -> Response:
    visit.require("reader")
    request = pb.ListLensesRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    return visit.page("lenses.html", reply=visit.rpc.triplets.ListLenses(request))


@area.post("/lenses")
def create(visit: Visit) -> Response:
    settings = _settings(visit)
    title = settings.title or _subject(settings.question)
    name = free_name(slug(title) or "lens", {lens.name for lens in visit.client.lenses.all()})
    if settings.title or not title.isascii():
        settings.title = "" if title == name else title
    made = visit.rpc.triplets.CreateLens(pb.CreateLensRequest(lens=name, settings=settings)).lens
    return visit.done(visit.url("/answer", lens=name), f"Created the lens {made.title or name}.")


@area.post("/lenses/update")
def update(visit: Visit) -> Response:
    saved = visit.rpc.triplets.UpdateLens(pb.UpdateLensRequest(settings=_settings(visit))).lens
    return visit.done(visit.url("/lenses"), f"Saved the lens {saved.title or saved.name}.")


@area.get("/lenses/delete")
def deletion(visit: Visit) -> Response:
    visit.require("editor")
    return visit.page("lens_deletion.html", contents=visit.client.lenses.contents())


@area.post("/lenses/delete")
def delete(visit: Visit) -> Response:
    visit.require("editor")
    title = visit.lens_record.title or visit.lens
    if visit.text("name").strip() not in (visit.lens, title):
        raise InvalidArgument(f"type {title!r} to delete this lens")
    visit.client.lenses.delete(visit.lens)
    return visit.done(visit.url("/lenses", lens=DEFAULT), f"Deleted the lens {title}.")


def _settings(visit: Visit) -> pb.LensSettings:
    return pb.LensSettings(
        title=next(iter(visit.texts("title")), None),
        question=visit.text("question").strip(),
        learn_from_tags=bool(visit.text("learn_from_tags")),
        hide_titles=bool(visit.text("hide_titles")),
    )


def _subject(question: str) -> str:
    words = (word.strip("?¿!¡.,:;\"'()«»\uff1f\u3002\u061f") for word in question.lower().split())
    return " ".join([word for word in words if word and not _FILLER.fullmatch(word)][-3:])[:50]
