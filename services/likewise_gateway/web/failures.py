"""Failures as pages, or as JSON for the scripts that show them beside a form."""

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlencode

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from likewise.errors import LikewiseError
from likewise_gateway.web.guards import SECURITY_HEADERS
from likewise_gateway.web.views import render, sentence, wants_json
from likewise_gateway.web.wording import in_plain_words
from likewise_runtime.errors import ServiceError

Reply = TypeVar("Reply")

_STATUSES = {
    "INVALID_ARGUMENT": 400,
    "OUT_OF_RANGE": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "ABORTED": 409,
    "FAILED_PRECONDITION": 409,
    "RESOURCE_EXHAUSTED": 429,
    "CANCELLED": 503,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 503,
}
_HEADINGS = {
    401: "Please sign in",
    403: "You cannot do that here",
    404: "Not found",
    409: "Not possible right now",
    410: "Ask for a new invitation",
    429: "Too many requests",
    500: "Something went wrong",
    503: "Likewise is not answering",
}


def failure_response(request: Request, error: Exception) -> Response:
    status, message = _explain(error)
    if (
        status == 401
        and request.method == "GET"
        and "text/html" in request.headers.get("accept", "")
    ):
        here = f"{request.url.path}?{request.url.query}".rstrip("?")
        return RedirectResponse(f"/sign-in?{urlencode({'then': here})}", 303)
    response: Response = JSONResponse({"error": message})
    if not wants_json(request):
        response = render(
            "failure.html",
            heading=_HEADINGS.get(status, "That did not work"),
            message=message,
            status=status,
            catalog=request.path_params.get("catalog", ""),
        )
    response.status_code = status
    # Starlette answers unexpected errors from outside all middleware.
    response.headers.update(SECURITY_HEADERS)
    return response


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        missing = error.status_code == 404
        return error.status_code, "There is no page at this address." if missing else error.detail
    if isinstance(error, LikewiseError | ServiceError):
        return _STATUSES.get(error.code.name, 500), sentence(in_plain_words(str(error)))
    return 500, "This is a fault in Likewise. The server's log has the details."


def if_ready(call: Callable[[], Reply]) -> Reply | None:
    """For a part of a page whose service is down or has not yet caught up."""
    try:
        return call()
    except LikewiseError as error:
        if error.code.name in ("UNAVAILABLE", "FAILED_PRECONDITION", "NOT_FOUND"):
            return None
        raise
