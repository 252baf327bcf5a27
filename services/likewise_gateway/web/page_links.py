"""Next and previous links over the API's forward-only page tokens."""

from urllib.parse import urlencode

from starlette.datastructures import QueryParams

GRID_PAGE = 60
LIST_PAGE = 40

# Addresses would grow without end if they held every earlier token.
_REMEMBERED = 6


class Pager:
    """The parameters `after` are the latest tokens, and `page` is this page's number."""

    def __init__(self, path: str, query: QueryParams) -> None:
        self._path = path
        self._others = [pair for pair in query.multi_items() if pair[0] not in ("after", "page")]
        self._tokens = query.getlist("after")
        self.token = self._tokens[-1] if self._tokens else ""
        number = query.get("page", "")
        self.number = int(number) if number.isdecimal() and len(number) < 10 else 1

    def first(self) -> str:
        return self._url([], 1)

    def previous(self) -> str:
        """Empty when that page's token is no longer known."""
        known = len(self._tokens) > 1 or self.number == 2
        return self._url(self._tokens[:-1], self.number - 1) if known else ""

    def next(self, token: str) -> str:
        return self._url([*self._tokens, token][-_REMEMBERED:], self.number + 1)

    def _url(self, tokens: list[str], number: int) -> str:
        place = [("page", str(number)), *(("after", token) for token in tokens)] if tokens else []
        query = urlencode(self._others + place)
        return f"{self._path}?{query}" if query else self._path
