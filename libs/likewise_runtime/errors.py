"""Failures that a caller can act on, one class per canonical status code."""

import re

import grpc

from likewise.errors import code_numbered

DISK_FULL = "the disk is full"
# By their words, since SQLite, Qdrant Edge and safetensors each have exceptions of their own.
_NO_ROOM = re.compile(r"No space left on device|Disk quota exceeded|database or disk is full")


class ServiceError(Exception):
    """Raised anywhere below an RPC or an operation; its message reaches the caller."""

    code = grpc.StatusCode.INTERNAL


class InvalidArgument(ServiceError):
    code = grpc.StatusCode.INVALID_ARGUMENT


class NotFound(ServiceError):
    code = grpc.StatusCode.NOT_FOUND


class AlreadyExists(ServiceError):
    code = grpc.StatusCode.ALREADY_EXISTS


class FailedPrecondition(ServiceError):
    code = grpc.StatusCode.FAILED_PRECONDITION


class Aborted(ServiceError):
    code = grpc.StatusCode.ABORTED


class ResourceExhausted(ServiceError):
    code = grpc.StatusCode.RESOURCE_EXHAUSTED


class Unavailable(ServiceError):
    code = grpc.StatusCode.UNAVAILABLE


class Cancelled(ServiceError):
    code = grpc.StatusCode.CANCELLED


def status_of(error: BaseException) -> tuple[grpc.StatusCode, str]:
    """The code and message that `error` stands for; a peer's status passes through unchanged."""
    if isinstance(error, ServiceError):
        return error.code, str(error)
    if isinstance(error, grpc.RpcError) and isinstance(error, grpc.Call):
        return error.code(), error.details() or error.code().name
    if is_out_of_room(error):
        advice = "nothing acknowledged is lost. Free some space, then run `likewise tidy`"
        return grpc.StatusCode.RESOURCE_EXHAUSTED, f"{DISK_FULL}; {advice}"
    return grpc.StatusCode.INTERNAL, f"internal error ({type(error).__name__}: {error})"


def is_out_of_room(error: BaseException) -> bool:
    return bool(_NO_ROOM.search(str(error).partition("\n")[0]))


def is_transient(code: grpc.StatusCode) -> bool:
    """Whether the same work can succeed later without anyone's help."""
    return code.name in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "ABORTED")


def is_outage(code: grpc.StatusCode) -> bool:
    """Whether a service's own work should wait: also for a peer that is yet to be upgraded."""
    return is_transient(code) or code == grpc.StatusCode.UNIMPLEMENTED


class EarlierFailure(ServiceError):
    """A failure that was recorded elsewhere, raised again with its own code."""

    def __init__(self, number: int, message: str) -> None:
        super().__init__(message)
        self.code = code_numbered(number)
