"""Files that the browser saves."""

import io
import itertools
import re
from collections.abc import Iterable, Iterator

from starlette.responses import Response, StreamingResponse

from likewise_formats.safe_csv import Cell, Writer

_PIECE_CHARACTERS = 1 << 16


def download(name: str, media_type: str, pieces: Iterable[bytes]) -> Response:
    """The first piece is read now, while a failure can still become a page."""
    rest = iter(pieces)
    content = itertools.chain([next(rest, b"")], rest)
    safe_name = re.sub(r"[^A-Za-z0-9._-]+", "-", name)
    headers = {"Content-Disposition": f'attachment; filename="{safe_name}"'}
    return StreamingResponse(content, media_type=media_type, headers=headers)


def download_table(name: str, header: Iterable[str], rows: Iterable[Iterable[Cell]]) -> Response:
    def pieces() -> Iterator[bytes]:
        text = io.StringIO(newline="")
        writer = Writer(text, header)
        for row in rows:
            writer.write(row)
            if text.tell() > _PIECE_CHARACTERS:
                yield text.getvalue().encode()
                text.seek(0)
                text.truncate()
        yield text.getvalue().encode()

    return download(name, "text/csv", pieces())
