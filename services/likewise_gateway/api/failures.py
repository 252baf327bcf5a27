"""Failures as the Connect protocol writes them. The storefront's routes write them alike."""

import logging
import math
from typing import Any

import grpc
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from likewise.stubs import RETRY_HEADER
from likewise_runtime.errors import ServiceError, status_of
from likewise_runtime.rpc.local import Pairs

log = logging.getLogger(__name__)

Code = grpc.StatusCode

STATUSES = {
    Code.CANCELLED: 499,
    Code.UNKNOWN: 500,
    Code.INVALID_ARGUMENT: 400,
    Code.DEADLINE_EXCEEDED: 504,
    Code.NOT_FOUND: 404,
    Code.ALREADY_EXISTS: 409,
    Code.PERMISSION_DENIED: 403,
    Code.RESOURCE_EXHAUSTED: 429,
    Code.FAILED_PRECONDITION: 400,
    Code.ABORTED: 409,
    Code.OUT_OF_RANGE: 400,
    Code.UNIMPLEMENTED: 501,
    Code.INTERNAL: 500,
    Code.UNAVAILABLE: 503,
    Code.DATA_LOSS: 500,
    Code.UNAUTHENTICATED: 401,
}


class Failure(ServiceError):
    """`status` is for what HTTP tells apart and the codes do not, such as a body's size."""

    def __init__(self, code: Code, message: str, status: int = 0, trailers: Pairs = ()) -> None:
        super().__init__(message)
        self.code = code
        self.status = status or STATUSES[code]
        self.headers = {}
        if wait := dict(trailers).get(RETRY_HEADER):
            self.headers = {RETRY_HEADER: wait, "retry-after": str(math.ceil(int(wait) / 1000))}
        if code == Code.UNAUTHENTICATED:
            self.headers = {"www-authenticate": "Bearer"}

    def as_json(self) -> dict[str, Any]:
        return {"code": name_of(self.code), "message": str(self)}

    def response(self) -> JSONResponse:
        return JSONResponse(self.as_json(), self.status, self.headers)


def name_of(code: Code) -> str:
    return "canceled" if code == Code.CANCELLED else code.name.lower()


def failure_of(error: Exception) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, ClientDisconnect):
        return Failure(Code.CANCELLED, "the request broke off")
    if isinstance(error, HTTPException):
        return Failure(Code.INVALID_ARGUMENT, error.detail, error.status_code)
    if isinstance(error, grpc.Call):
        trailers: Any = error.trailing_metadata() or ()
        return Failure(*status_of(error), trailers=trailers)
    if isinstance(error, ServiceError):
        return Failure(*status_of(error))
    log.error("a request to the HTTP API failed", exc_info=error)
    return Failure(Code.INTERNAL, "this is a fault in Likewise; the server's log has the details")
