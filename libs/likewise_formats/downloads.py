"""Downloads images politely: a few at a time from each host, with bounded waits and retries."""

import random
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from http.cookiejar import CookieJar, DefaultCookiePolicy

import httpcore2
import httpx2

from likewise_formats import limits
from likewise_formats.addresses import AddressGuard
from likewise_formats.errors import FormatError, quoted
from likewise_formats.network import Deadline, GuardedNetwork

_PASSING = {408, 425, 429, 500, 502, 503, 504}
_MOST_REDIRECTS = 5
_MOST_HOSTS_REMEMBERED = 10_000
_NETWORK_ERRORS = (httpcore2.NetworkError, httpcore2.TimeoutException, httpcore2.ProtocolError)
_HEADERS = {
    "User-Agent": "Likewise (product image ingest)",
    # Naming no newer format keeps CDNs from re-encoding, so an image keeps its hash.
    "Accept": "image/*, */*;q=0.5",
    "Accept-Encoding": "identity",
}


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
        self._client = httpx2.Client(
            transport=_Transport(guard, self._policy),
            headers=_HEADERS,
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            timeout=self._policy.silence_timeout,
            follow_redirects=True,
            max_redirects=_MOST_REDIRECTS,
            trust_env=False,
        )

    def download(self, url: str, known: Validators | None = None) -> Download:
        """Raises FormatError with the cause."""
        attempt = 0
        while True:
            attempt += 1
            try:
                return self._get(url, known or Validators())
            except _TryAgain as failure:
                if attempt == self._policy.attempts:
                    raise FormatError(f"{failure} (attempts: {attempt})") from None
            except httpx2.TooManyRedirects:
                raise FormatError(f"more than {_MOST_REDIRECTS} redirects") from None
            except httpx2.DecodingError as error:
                raise FormatError(f"the download is damaged ({error})") from None
            except (httpx2.InvalidURL, httpx2.RemoteProtocolError, UnicodeError):
                raise FormatError(f"{quoted(url)} is not a valid URL, or leads to none") from None
            time.sleep(self._policy.first_pause * 2 ** (attempt - 1) * random.uniform(0.5, 1))

    def close(self) -> None:
        self._client.close()

    def _get(self, url: str, known: Validators) -> Download:
        conditions = {"If-None-Match": known.etag, "If-Modified-Since": known.last_modified}
        asked = httpx2.Headers({k: v for k, v in conditions.items() if v}, encoding="latin-1")
        with self._client.stream("GET", url, headers=asked) as response:
            if response.status_code == 304 and asked:
                return Download(None, known)
            if response.status_code != 200:
                raise FormatError(status_text(response.status_code))
            # Object stores send a file that was uploaded gzipped as it is, whatever was asked for.
            data = _bounded(response.iter_bytes())
        headers = httpx2.Headers(response.headers.raw, encoding="latin-1")
        return Download(data, Validators(headers.get("etag", ""), headers.get("last-modified", "")))


class _Transport(httpx2.BaseTransport):
    """Every request passes here, so a redirect meets the same guard, turns and limits."""

    def __init__(self, guard: AddressGuard, policy: DownloadPolicy) -> None:
        self._policy = policy
        self._deadline = Deadline()
        self._hosts: dict[tuple[str, int | None], _Host] = {}
        self._pool = httpcore2.ConnectionPool(
            ssl_context=httpx2.create_ssl_context(),
            max_connections=None,
            max_keepalive_connections=64,
            keepalive_expiry=5,
            network_backend=GuardedNetwork(guard, self._deadline),
        )

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 65536:
            raise FormatError(f"{quoted(str(url))} is not an http or https URL")
        host = self._host(url)
        with host.slots:
            self._await_turn(host)
            try:
                response = self._exchange(request, host)
            except _NETWORK_ERRORS as error:
                raise self._unanswered(host, url, error) from None
            if response.status_code in _PASSING:
                resume = time.monotonic() + retry_seconds(response.headers.get("retry-after", ""))
                host.quiet_until = max(host.quiet_until, resume)
                raise _TryAgain(status_text(response.status_code))
        return response

    def close(self) -> None:
        self._pool.close()

    def _host(self, url: httpx2.URL) -> _Host:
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

    def _unanswered(self, host: _Host, url: httpx2.URL, error: Exception) -> _TryAgain:
        slow = isinstance(error, httpcore2.TimeoutException)
        cause = "timed out" if slow else f"failed: {error}"
        host.last_failure = f"the connection to {url.netloc.decode()} {cause}"
        host.unanswered += 1
        if host.unanswered >= self._policy.failures_until_down:
            host.down_until = time.monotonic() + self._policy.down_seconds
        return _TryAgain(host.last_failure)

    def _exchange(self, request: httpx2.Request, host: _Host) -> httpx2.Response:
        """Only an image's body is read: the client would read a redirect's without limit."""
        self._deadline.at = time.monotonic() + self._policy.total_timeout
        url = request.url
        with self._pool.stream(
            request.method,
            httpcore2.URL(scheme=url.scheme, host=url.raw_host, port=url.port, target=url.raw_path),
            headers=request.headers.raw,
            extensions=request.extensions,
        ) as reply:
            host.unanswered = 0
            headers, body = httpx2.Headers(reply.headers), b""
            if reply.status == 200 and (length := headers.get("content-length", "")).isdecimal():
                limits.check_image_size(int(length))
            if reply.status in (200, 304):  # Reading a 304 frees its connection for the next.
                body = _bounded(reply.iter_stream())
        return httpx2.Response(reply.status, headers=headers, stream=httpx2.ByteStream(body))


def status_text(code: int) -> str:
    return f"HTTP {code} {httpx2.codes.get_reason_phrase(code)}".strip()


def _bounded(chunks: Iterable[bytes]) -> bytes:
    body = bytearray()
    for chunk in chunks:
        body += chunk
        limits.check_image_size(len(body))
    return bytes(body)


def retry_seconds(retry_after: str) -> float:
    """It is a number of seconds or a date. At most an hour is remembered."""
    if retry_after.isdecimal():
        return min(float(retry_after), 3600)
    try:
        date = parsedate_tz(retry_after)
        return min(mktime_tz(date) - time.time(), 3600) if date else 0
    except (ValueError, OverflowError):
        return 0
