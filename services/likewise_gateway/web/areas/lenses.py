"""Lenses: the questions that a catalog asks."""

import itertools
import re

from starlette.responses import Response

from likewise.v1 import triplets_pb2 as pb
from likewise_gateway.web.areas.catalogs import slug
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.visit import Visit

area = Area()

# What nearly every question says, and so cannot tell lenses apart.
_FILLER = re.compile(
    "which|one|of|these|two|is|are|has|have|looks?|an?|the|more|most|alike|like|similar|closer"
    "|in|to|for|this|its?"
)


@area.get("/lenses")
def lenses(visit: Visit) -> Response:
    request = pb.ListLensesRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    return visit.page("lenses.html", reply=visit.rpc.triplets.ListLenses(request))


@area.post("/lenses")
def create(visit: Visit) -> Response:
    settings = _settings(visit)
    name = _free_name(settings.question, {lens.name for lens in visit.client.lenses.all()})
    visit.rpc.triplets.CreateLens(pb.CreateLensRequest(lens=name, settings=settings))
    return visit.done(visit.url("/answer", lens=name), f"Created the lens {name}.")


@area.post("/lenses/update")
def update(visit: Visit) -> Response:
    visit.rpc.triplets.UpdateLens(pb.UpdateLensRequest(settings=_settings(visit)))
    return visit.done(visit.url("/lenses"), f"Saved the lens {visit.lens}.")


def _settings(visit: Visit) -> pb.LensSettings:
    return pb.LensSettings(
        question=visit.text("question").strip(),
        learn_from_tags=bool(visit.text("learn_from_tags")),
        hide_titles=bool(visit.text("hide_titles")),
    )


def _free_name(question: str, taken: set[str]) -> str:
    words = [word for word in slug(question).split("-") if not _FILLER.fullmatch(word)]
    stem = slug("-".join(words[-3:]))[:50] or "lens"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)
