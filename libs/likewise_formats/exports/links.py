"""Tells the links that Likewise wrote from those that the shop chose.

A store does not say who added a link, and Likewise does not see which of its files were imported.
So each list of links that a file offered is remembered, and one counts as imported if the shop
has most of it. Every doubt goes the shop's way: such a link stays.
"""

from collections.abc import Container, Iterable, Sequence
from itertools import islice
from typing import NamedTuple

MOST_LINKS = 10
_REMEMBERED = 10

Offers = list[list[str]]
"""The latest first."""


class Links(NamedTuple):
    wanted: list[str]
    """The shop's own, in their order, and then Likewise's."""
    offers: Offers


def plan_links(
    present: Sequence[str],
    nearest: Iterable[str],
    count: int,
    offers: Offers,
    listed: Container[str],
) -> Links:
    """Fills a product's links up to `count`. `listed` are the products that the shop still has."""
    imported = [offer for offer in offers if _is_imported(offer, present, listed)]
    own = [link for link in present if not any(link in offer for offer in imported)]
    new = list(islice((item for item in nearest if item not in own), max(0, count - len(own))))
    # Imported offers go first, so that previews do not crowd them out. A link that is the shop's
    # leaves them all, or a later file could make an offer look imported that never was.
    kept = (tuple(link for link in offer if link not in own) for offer in (new, *imported, *offers))
    remembered = [list(offer) for offer in dict.fromkeys(kept) if offer][:_REMEMBERED]
    wanted = own + new
    return Links(list(present) if set(wanted) == set(present) else wanted, remembered)


def _is_imported(offer: Sequence[str], present: Sequence[str], listed: Container[str]) -> bool:
    possible = [link for link in offer if link in listed or link in present]
    return 2 * sum(link in present for link in possible) > len(possible)
