"""The released place of `likewise_runtime.rpc.pages`."""

from likewise_runtime.rpc.pages import (
    DEFAULT_PAGE,
    LARGEST_PAGE,
    PageRequest,
    page,
    page_of,
    page_size,
)

__all__ = ["DEFAULT_PAGE", "LARGEST_PAGE", "PageRequest", "page", "page_of", "page_size"]
