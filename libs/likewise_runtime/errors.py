"""Failures that a caller can act on, one class per canonical status code."""

from typing import ClassVar

import grpc


class ServiceError(Exception):
    """Raised anywhere below an RPC or an operation; its message reaches the caller."""

    code: ClassVar[grpc.StatusCode] = grpc.StatusCode.INTERNAL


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
    return grpc.StatusCode.INTERNAL, f"internal error ({type(error).__name__}: {error})"


def is_transient(code: grpc.StatusCode) -> bool:
    """Whether the same work can succeed later without anyone's help."""
    return code in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
