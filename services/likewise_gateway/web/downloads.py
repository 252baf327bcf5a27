"""Files that the browser saves."""

import re
from collections.abc import Iterable

from starlette.responses import Response, StreamingResponse


def download(name: str, media_type: str, chunks: Iterable[bytes]) -> Response:
    safe_name = re.sub(r"[^A-Za-z0-9._-]+", "-", name)
    headers = {"Content-Disposition": f'attachment; filename="{safe_name}"'}
    return StreamingResponse(chunks, media_type=media_type, headers=headers)
