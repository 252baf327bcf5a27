"""The words of tagging. Cheap to import: it needs neither NumPy nor SciPy."""

from dataclasses import dataclass

METHODS = ("default", "2pknn", "2pknn-ml", "knn")
FEWEST_TAGGED_ITEMS = 4
STATED = 1
"""The bit of a ground that says that the item states the tag."""
CATEGORY = "category"
"""The facet whose values are category paths."""


@dataclass(frozen=True)
class ItemTags:
    """One item's tags. Its category paths count as given tags of the facet `category`."""

    given: frozenset[str] = frozenset()
    accepted: frozenset[str] = frozenset()
    rejected: frozenset[str] = frozenset()
    weight: float = 1.0
    """How many of the catalog's items it stands for; 0 if it was picked for a rare tag."""

    @property
    def carried(self) -> frozenset[str]:
        return (self.given | self.accepted) - self.rejected


@dataclass(frozen=True)
class Wording:
    """What an item says of itself. False if it says nothing."""

    title: str = ""
    description: str = ""
    brand: str = ""
    """Only hides values inside its name, such as the colour in Black Diamond."""

    def __bool__(self) -> bool:
        return bool(self.title or self.description)


def facet_of(tag: str) -> str:
    """`colour` for `colour:olive`, and nothing for a plain word."""
    facet, _, value = tag.partition(":")
    return facet if value else ""
