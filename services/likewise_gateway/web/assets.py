"""Scripts and styles, under a path that changes with their content so that caches may keep them."""

import hashlib
import mimetypes
from pathlib import Path

from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_FOLDER = Path(__file__).parent / "static"
_CONTENT = b"".join(file.read_bytes() for file in sorted(_FOLDER.iterdir()))
PREFIX = f"/static/{hashlib.sha256(_CONTENT).hexdigest()[:12]}"

# Some systems' registries call scripts plain text, and browsers refuse such modules.
mimetypes.add_type("text/javascript", ".js")


class Assets(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=_FOLDER)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "public, max-age=31536000, immutable"
        return response
