"""Downloads images politely: a few at a time from each host, with bounded waits and retries."""

import base64
import random
import threading
import time
import zlib
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

import httpcore
import httpx

from likewise_formats import limits
from likewise_formats.addresses import AddressGuard
from likewise_formats.errors import FormatError, quoted
from likewise_formats.network import Deadline, GuardedNetwork

_REDIRECTS = {301, 302, 303, 307, 308}
_PASSING = {408, 425, 429, 500, 502, 503, 504}
_MOST_REDIRECTS = 5
_MOST_HOSTS_REMEMBERED = 10_000
_NETWORK_ERRORS = (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError)


@dataclass(frozen=True)
class DownloadPolicy:
    per_host: int = 8
    attempts: int = 3
    first_pause: float = 0.5
    """Seconds before the first retry; it doubles."""
    longest_pause: float = 60
    """A host that asks for a longer `Retry-After` is left alone, and its images fail."""
    silence_timeout: float = 15
    total_timeout: float = 120
    failures_until_down: int = 30
    """After this many unanswered requests in a row, a host's images fail at once for a while."""
    down_seconds: float = 30


@dataclass(frozen=True)
class Validators:
    """What a server said about an earlier download, so that it can answer "not modified"."""

    etag: str = ""
    last_modified: str = ""


@dataclass(frozen=True)
class Download:
    data: bytes | None
    """None if the image is the one that the validators describe."""
    validators: Validators


class _TryAgain(Exception):
    """A failure that may pass."""


class _Host:
    def __init__(self, slots: int) -> None:
        self.slots = threading.Semaphore(slots)
        self.quiet_until = self.down_until = 0.0
        self.unanswered = 0
        self.last_failure = ""


class Downloader:
    """Shared by threads. It ignores proxy settings, which would hide the address from the guard."""

    def __init__(self, guard: AddressGuard, policy: DownloadPolicy | None = None) -> None:
        self._policy = policy or DownloadPolicy()
        self._deadline = Deadline()
        self._hosts: dict[tuple[str, int | None], _Host] = {}
        self._pool = httpcore.ConnectionPool(
            ssl_context=httpx.create_ssl_context(),
            max_connections=None,
            max_keepalive_connections=64,
            keepalive_expiry=5,
            network_backend=GuardedNetwork(guard, self._deadline),
        )

    def download(self, url: str, known: Validators | None = None) -> Download:
        """Raises FormatError with the cause."""
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._follow(_parsed(url), known or Validators())
            except _TryAgain as failure:
                if attempt == self._policy.attempts:
                    raise FormatError(f"{failure} (attempts: {attempt})") from None
            time.sleep(self._policy.first_pause * 2 ** (attempt - 1) * random.uniform(0.5, 1))

    def close(self) -> None:
        self._pool.close()

    def _follow(self, url: httpx.URL, known: Validators) -> Download:
        for _ in range(_MOST_REDIRECTS + 1):
            host = self._host(url)
            with host.slots:
                self._await_turn(host)
                try:
                    outcome = self._request(url, known, host)
                except _NETWORK_ERRORS as error:
                    raise self._unanswered(host, url, error) from None
            if isinstance(outcome, Download):
                return outcome
            url = _parsed(outcome, base=url)
        raise FormatError(f"more than {_MOST_REDIRECTS} redirects")

    def _host(self, url: httpx.URL) -> _Host:
        if len(self._hosts) > _MOST_HOSTS_REMEMBERED:
            self._hosts = {}
        return self._hosts.setdefault((url.host, url.port), _Host(self._policy.per_host))

    def _await_turn(self, host: _Host) -> None:
        if time.monotonic() < host.down_until:
            raise FormatError(f"{host.last_failure}, many times in a row")
        while (pause := host.quiet_until - time.monotonic()) > 0:
            if pause > self._policy.longest_pause:
                raise FormatError(f"the host asks for a pause of {pause:.0f} s; retry after that")
            time.sleep(pause)

    def _unanswered(self, host: _Host, url: httpx.URL, error: Exception) -> _TryAgain:
        slow = isinstance(error, httpcore.TimeoutException)
        cause = "timed out" if slow else f"failed: {error}"
        host.last_failure = f"the connection to {url.netloc.decode()} {cause}"
        host.unanswered += 1
        if host.unanswered >= self._policy.failures_until_down:
            host.down_until = time.monotonic() + self._policy.down_seconds
        return _TryAgain(host.last_failure)

    def _request(self, url: httpx.URL, known: Validators, host: _Host) -> Download | str:
        """The image, or where a redirect points."""
        self._deadline.at = time.monotonic() + self._policy.total_timeout
        timeouts = dict.fromkeys(("connect", "read", "write"), self._policy.silence_timeout)
        with self._pool.stream(
            "GET",
            httpcore.URL(scheme=url.scheme, host=url.raw_host, port=url.port, target=url.raw_path),
            headers=_request_headers(url, known),
            extensions={"timeout": timeouts},
        ) as response:
            host.unanswered = 0
            headers = {k.decode().lower(): v.decode("latin-1") for k, v in response.headers}
            status = response.status
            if status == 200:
                fresh = Validators(headers.get("etag", ""), headers.get("last-modified", ""))
                return Download(_body(response, headers), fresh)
            if status == 304 and known != Validators():
                response.read()  # Which frees the connection for the next request.
                return Download(None, known)
            if status in _REDIRECTS and "location" in headers:
                return headers["location"].encode("latin-1").decode(errors="replace")
        cause = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}".strip()
        if status not in _PASSING:
            raise FormatError(cause)
        resume = time.monotonic() + _seconds(headers.get("retry-after", ""))
        host.quiet_until = max(host.quiet_until, resume)
        raise _TryAgain(cause)


def _parsed(url: str, base: httpx.URL | None = None) -> httpx.URL:
    try:
        parsed = base.join(url) if base else httpx.URL(url)
        valid = bool(parsed.host) and 0 < (parsed.port or 80) < 65536
    except (httpx.InvalidURL, ValueError):
        raise FormatError(f"{quoted(url)} is not a valid URL") from None
    if parsed.scheme not in ("http", "https") or not valid:
        raise FormatError(f"{quoted(url)} is not an http or https URL")
    return parsed


def _request_headers(url: httpx.URL, known: Validators) -> list[tuple[bytes, bytes]]:
    login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
    headers = {
        "Host": url.netloc.decode(),
        "User-Agent": "Likewise (product image ingest)",
        # Naming no newer format keeps CDNs from re-encoding, so an image keeps its hash.
        "Accept": "image/*, */*;q=0.5",
        "Accept-Encoding": "identity",
        "Authorization": f"Basic {login}" if url.userinfo else "",
        "If-None-Match": known.etag,
        "If-Modified-Since": known.last_modified,
    }
    return [(name.encode(), value.encode("latin-1")) for name, value in headers.items() if value]


def _body(response: httpcore.Response, headers: dict[str, str]) -> bytes:
    if (length := headers.get("content-length", "")).isdecimal():
        limits.check_image_size(int(length))
    body = bytearray()
    for chunk in response.iter_stream():
        body += chunk
        limits.check_image_size(len(body))
    if headers.get("content-encoding", "").lower() != "gzip":
        return bytes(body)
    try:  # Object stores send a file that was uploaded gzipped as it is, whatever was asked for.
        data = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(body, limits.IMAGE_BYTES + 1)
    except zlib.error as error:
        raise FormatError(f"the download is damaged ({error})") from None
    limits.check_image_size(len(data))
    return data


def _seconds(retry_after: str) -> float:
    """It is a number of seconds or a date. At most an hour is remembered."""
    if retry_after.isdecimal():
        return min(float(retry_after), 3600)
    try:
        date = parsedate_tz(retry_after)
        return min(mktime_tz(date) - time.time(), 3600) if date else 0
    except (ValueError, OverflowError):
        return 0
