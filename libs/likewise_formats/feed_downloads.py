"""Downloads a feed into a file. Unlike an image, it may be far too large to hold in memory."""

import time
from collections.abc import Callable, Iterator
from email.utils import mktime_tz, parsedate_tz
from typing import IO

import httpcore2
import httpx2

from likewise_formats import limits
from likewise_formats.addresses import AddressGuard
from likewise_formats.downloads import status_text
from likewise_formats.errors import FormatError
from likewise_formats.network import Deadline, GuardedNetwork

# Shops often write their feed only once it is asked for.
_SILENCE_S = 300
_LONGEST_S = 3 * 3600
_MOST_REDIRECTS = 5
_HEADERS = {"User-Agent": "Likewise (product feed sync)", "Accept-Encoding": "identity"}


def download_feed(
    url: str, file: IO[bytes], guard: AddressGuard, progress: Callable[[int], None]
) -> float:
    """Returns when the feed was written. Raises FormatError, which never quotes the URL."""
    client = httpx2.Client(
        transport=_Transport(guard),
        headers=_HEADERS,
        timeout=httpx2.Timeout(_SILENCE_S, connect=15),
        follow_redirects=True,
        max_redirects=_MOST_REDIRECTS,
        trust_env=False,
    )
    try:
        with client, client.stream("GET", url) as response:
            if response.status_code != 200:
                raise FormatError(f"its address answers {status_text(response.status_code)}")
            # A gzipped body stays so: the reader unpacks it, within its limits.
            for chunk in response.iter_raw():
                file.write(chunk)
                if file.tell() > limits.FEED_BYTES:
                    limit = limits.FEED_BYTES // limits.GIB
                    raise FormatError(f"it is larger than the limit of {limit} GiB")
                progress(file.tell())
    except httpcore2.TimeoutException:
        raise FormatError("the download timed out") from None
    except (httpcore2.NetworkError, httpcore2.ProtocolError) as error:
        raise FormatError(f"the download failed: {error}") from None
    except httpx2.TooManyRedirects:
        raise FormatError(f"its address has more than {_MOST_REDIRECTS} redirects") from None
    except (httpx2.InvalidURL, httpx2.RemoteProtocolError, UnicodeError):
        raise FormatError("its address is not a valid URL, or leads to none") from None
    try:
        written = parsedate_tz(response.headers.get("last-modified", ""))
        return max(0, min(mktime_tz(written), time.time())) if written else time.time()
    except (ValueError, OverflowError):
        return time.time()


class _Transport(httpx2.BaseTransport):
    def __init__(self, guard: AddressGuard) -> None:
        deadline = Deadline()
        deadline.at = time.monotonic() + _LONGEST_S
        self._pool = httpcore2.ConnectionPool(
            ssl_context=httpx2.create_ssl_context(),
            network_backend=GuardedNetwork(guard, deadline),
        )

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        url = request.url
        if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 65536:
            raise FormatError("its address is not an http or https URL, or leads to none")
        to = httpcore2.URL(scheme=url.scheme, host=url.raw_host, port=url.port, target=url.raw_path)
        reply = self._pool.handle_request(
            httpcore2.Request("GET", to, headers=request.headers.raw, extensions=request.extensions)
        )
        return httpx2.Response(reply.status, headers=reply.headers, stream=_Body(reply))

    def close(self) -> None:
        self._pool.close()


class _Body(httpx2.SyncByteStream):
    def __init__(self, reply: httpcore2.Response) -> None:
        self._reply = reply

    def __iter__(self) -> Iterator[bytes]:
        """The client would read a redirect's without limit."""
        return self._reply.iter_stream() if self._reply.status == 200 else iter(())

    def close(self) -> None:
        self._reply.close()
