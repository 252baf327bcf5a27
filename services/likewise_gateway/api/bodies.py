"""How messages lie in an HTTP body: alone, a line each, or in Connect's envelopes."""

import json
import struct
import zlib
from collections.abc import AsyncIterator
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor
from google.protobuf.message_factory import GetMessageClass

from likewise.stubs import LARGEST_MESSAGE
from likewise_formats.limits import MIB
from likewise_gateway.api.failures import Code, Failure
from likewise_runtime.errors import InvalidArgument

Chunks = AsyncIterator[bytes]

COMPRESSED, END_OF_STREAM = 1, 2
_PREFIX = struct.Struct(">BI")
_LONGEST_CAUSE = 1000


async def whole(chunks: Chunks, largest: int = LARGEST_MESSAGE) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        check_size(len(body), largest)
    return bytes(body)


async def alone(chunks: Chunks) -> Chunks:
    yield await whole(chunks)


async def lines(chunks: Chunks) -> Chunks:
    """Blank lines are left out."""
    line = bytearray()
    async for chunk in chunks:
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            line += end
            if line.strip():
                yield bytes(line)
            line.clear()
        line += rest
        check_size(len(line))
    if line.strip():
        yield bytes(line)


async def envelopes(chunks: Chunks) -> Chunks:
    """Each with its prefix, for `opened`."""
    waiting = bytearray()
    async for chunk in chunks:
        waiting += chunk
        while len(waiting) >= _PREFIX.size:
            _, size = _PREFIX.unpack_from(waiting)
            check_size(size)
            if len(waiting) < (end := _PREFIX.size + size):
                break
            yield bytes(waiting[:end])
            del waiting[:end]
    if waiting:
        raise InvalidArgument("the body ends in the middle of a message")


def opened(envelope: bytes) -> bytes:
    flags, message = envelope[0], envelope[_PREFIX.size :]
    if flags & ~COMPRESSED:
        raise InvalidArgument(f"a request's envelope cannot have the flags {flags}")
    return unzipped(message) if flags else message


def sealed(message: bytes, flags: int = 0) -> bytes:
    return _PREFIX.pack(flags, len(message)) + message


def unzipped(data: bytes) -> bytes:
    unzip = zlib.decompressobj(16 + zlib.MAX_WBITS)
    try:
        message = unzip.decompress(data, LARGEST_MESSAGE + 1)
    except zlib.error:
        raise InvalidArgument("the request is said to be gzip, and is not") from None
    check_size(len(message))
    if data and (unzip.unused_data or not unzip.eof):
        raise InvalidArgument("the request is not one whole gzip file")
    return message


def check_size(size: int, largest: int = LARGEST_MESSAGE) -> None:
    if size > largest:
        message = f"the request is larger than the limit of {largest // MIB} MiB"
        raise Failure(Code.RESOURCE_EXHAUSTED, message, 413)


def from_json(kind: Descriptor, data: bytes) -> bytes:
    """An unknown field is refused: with `catalog` misspelt, a write would go to the default."""
    try:
        fields = json.loads(data.strip() or b"{}", object_pairs_hook=_each_once)
    except (ValueError, RecursionError) as error:
        raise InvalidArgument(f"the request is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidArgument(f"the request must be a JSON object with the fields of {kind.name}")
    try:
        message: bytes = json_format.ParseDict(fields, GetMessageClass(kind)()).SerializeToString()
    except (json_format.ParseError, TypeError, ValueError, OverflowError, SystemError) as error:
        cause = " ".join(str(error)[:_LONGEST_CAUSE].split()).encode(errors="replace").decode()
        raise InvalidArgument(f"the request is not a {kind.name}: {cause}") from None
    return message


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise InvalidArgument(f"the request has the field {name[:100]!r} twice")
        fields[name] = value
    return fields


def to_json(kind: Descriptor, data: bytes) -> bytes:
    """Empty lists and zeros are written too, so that a caller need not test for them."""
    message = GetMessageClass(kind).FromString(data)
    return dumped(json_format.MessageToDict(message, always_print_fields_with_no_presence=True))


def dumped(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
