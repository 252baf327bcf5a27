"""What a sentence model reads of a product."""

VERSION = 1
"""Part of the settings that stored features record: raise it when passages change."""

_MOST_CHARACTERS = 400


def passage(title: str, description: str) -> str:
    """The title, or else the start of the description. Empty if the product has no words."""
    return " ".join((title.strip() or description).split())[:_MOST_CHARACTERS]
