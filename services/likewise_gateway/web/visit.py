"""One request: what it asks for, whom it calls, and the ways to answer it."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote, urlencode

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from likewise.v1 import catalog_pb2, common_pb2, embedding_pb2, operations_pb2, triplets_pb2
from likewise_gateway.web import guards
from likewise_gateway.web.identity import Identity
from likewise_gateway.web.page_links import Pager
from likewise_gateway.web.views import render, wants_json
from likewise_runtime.errors import InvalidArgument
from likewise_runtime.names import DEFAULT

_NOTICE_COOKIE = "likewise_notice"
_LARGEST_NUMBER = 2**31 - 1
_OF_ONE_LENS = ("lens", "node", "node_lens", "published", "after", "page", "start")
_PAGES_OF_ANY_LENS = ("/item", "/search", "/tag", "/import", "/sort")


class Visit:
    """Ids and tags travel in query strings, where no browser or proxy resolves `..` or `/`."""

    def __init__(self, request: Request, identity: Identity, form: FormData) -> None:
        self.request = request
        self.identity = identity
        self._form = form
        self.catalog: str = request.path_params.get("catalog", "")
        self.lens = self.text("lens") or DEFAULT
        self.client = identity.client.using(catalog=self.catalog, lens=self.lens)
        self.rpc = self.client.rpc
        self.pager = Pager(request.url.path, request.query_params)
        self.csrf = guards.csrf_token(request)
        self.notice = ""

    def texts(self, name: str) -> list[str]:
        values = self._form.getlist(name) or self.request.query_params.getlist(name)
        return [value for value in values if isinstance(value, str)]

    def text(self, name: str) -> str:
        return next(iter(self.texts(name)), "")

    def exact(self, name: str) -> list[str]:
        """Values that the template filter `exact` protected from a form's newline rewriting."""
        return [unquote(value) for value in self.texts(name)]

    def chosen(self, name: str, what: str) -> list[str]:
        if not (values := self.exact(name)):
            raise InvalidArgument(f"select at least one {what} first")
        return values

    def number(self, name: str, default: int = 0) -> int:
        text = self.text(name).strip() or str(default)
        if not (text.isdecimal() and len(text) <= 10 and int(text) <= _LARGEST_NUMBER):
            raise InvalidArgument(f"{name} must be a whole number, not {text[:40]!r}")
        return int(text)

    def file(self, name: str) -> UploadFile:
        file = self._form.get(name)
        if not isinstance(file, UploadFile) or not file.filename:
            raise InvalidArgument("choose a file first")
        return file

    def may(self, role: str) -> bool:
        """Whether they can do what `role` can. A respondent does a part of an annotator's work."""
        if self.identity.role == common_pb2.ROLE_RESPONDENT:
            return role == "respondent"
        least = "annotator" if role == "respondent" else role
        return self.identity.role >= common_pb2.Role.Value(f"ROLE_{least.upper()}")

    def require(self, role: str) -> None:
        """For a page that would otherwise start on work, or show controls, that they cannot use."""
        if not self.may(role):
            raise HTTPException(403, "Your access does not include this.")

    def require_same_sign_in(self) -> None:
        """A page stays open, and its answers stay queued, while someone else signs in."""
        if self.texts("sign_in") not in ([], [self.identity.sign_in]):
            raise HTTPException(401, "Someone else has signed in on this browser.")

    @cached_property
    def catalog_record(self) -> catalog_pb2.Catalog:
        return self.rpc.catalog.GetCatalog(catalog_pb2.GetCatalogRequest()).catalog

    @cached_property
    def lenses(self) -> list[triplets_pb2.Lens]:
        """The first page, for menus."""
        return list(self.rpc.triplets.ListLenses(triplets_pb2.ListLensesRequest()).lenses)

    @cached_property
    def lens_record(self) -> triplets_pb2.Lens:
        listed = next((lens for lens in self.lenses if lens.name == self.lens), None)
        return listed or self.rpc.triplets.GetLens(triplets_pb2.GetLensRequest()).lens

    @cached_property
    def feature_set(self) -> embedding_pb2.FeatureSet:
        return self.rpc.embedding.GetFeatureSet(embedding_pb2.GetFeatureSetRequest()).feature_set

    def items(self, ids: Iterable[str]) -> dict[str, catalog_pb2.Item]:
        """Those that still exist, in the order given."""
        wanted = list(dict.fromkeys(ids))
        found: dict[str, catalog_pb2.Item] = {}
        for start in range(0, len(wanted), 1000):
            request = catalog_pb2.BatchGetItemsRequest(
                item_ids=wanted[start : start + 1000], with_descriptions=True, with_attributes=True
            )
            found |= {item.id: item for item in self.rpc.catalog.BatchGetItems(request).items}
        return found

    def url(self, path: str = "", **query: Any) -> str:
        """An address in this catalog, under this lens. Empty parameters are left out."""
        query = {"lens": self.lens} | query
        if query["lens"] == DEFAULT:
            del query["lens"]
        pairs = {name: 1 if value is True else value for name, value in query.items() if value}
        address = f"/c/{quote(self.catalog, safe='')}{path}"
        return f"{address}?{urlencode(pairs, doseq=True)}" if pairs else address

    @property
    def here(self) -> str:
        """This page's own address, with its parameters."""
        return f"{self.request.url.path}?{self.request.url.query}"

    def under_lens(self, lens: str, section: str) -> str:
        """This page with the same product, tag or search. One lens's groups are not another's."""
        path = self.request.url.path.removeprefix(self.url(lens=DEFAULT))
        query = self.request.query_params
        if lens == self.lens:
            return self.here
        kept = [pair for pair in query.multi_items() if pair[0] not in _OF_ONE_LENS]
        if kept and not path.startswith(_PAGES_OF_ANY_LENS):
            return self.url(section, lens=lens)
        if "node" in query and not path.startswith("/search"):
            return self.url(section, lens=lens)
        address = self.url(path, lens=lens)
        return f"{address}{'&' if '?' in address else '?'}{urlencode(kept)}" if kept else address

    def image_url(self, image_hash: str, large: bool = False) -> str:
        return self.url(f"/images/{image_hash}", lens=DEFAULT, large=large)

    def return_url(self, parameter: str = "then") -> str:
        """The address in a parameter, if it is a page of this catalog."""
        then, home = self.text(parameter), self.url(lens=DEFAULT)
        return then if then.startswith((f"{home}/", f"{home}?")) else self.url()

    def page(self, template: str, **values: Any) -> Response:
        """A whole page, which shows what the last change left to be said."""
        self.notice = unquote(self.request.cookies.get(_NOTICE_COOKIE, ""))
        response = self.fragment(template, **values)
        if self.notice:
            response.delete_cookie(_NOTICE_COOKIE)
        return response

    def fragment(self, template: str, **values: Any) -> Response:
        response = render(template, visit=self, url=self.url, **values)
        guards.keep_csrf_token(self.request, response, self.csrf)
        return response

    def done(self, location: str, notice: str = "") -> Response:
        """Ends a change by going to another page."""
        response: Response = RedirectResponse(location, 303)
        if wants_json(self.request):
            response = JSONResponse({"location": location})
        if notice:
            guards.set_cookie(self.request, response, _NOTICE_COOKIE, quote(notice[:300]), 60)
        return response

    def follow(self, operation: operations_pb2.Operation, then: str, back: str = "") -> Response:
        """Shows the operation's progress, and goes on once it has succeeded, or else back."""
        return self.done(self.url("/operation", id=operation.id, then=then, back=back or then))
