"""The API's messages in the words of the pages, for people who have seen no id or command."""

import re

_SIGNED_OUT = "you are no longer signed in"
_WHOLE = {
    r"^internal error": "this is a fault in Likewise; the server's log has the details",
    r"^Likewise at \S+ (is not available|did not answer)": "Likewise is not answering just now",
    r"^this needs the role \w+, and .* can only answer": "your access is for answering and sorting",
    r"^this needs the role": "your access does not include this",
    r"^this session has ended": _SIGNED_OUT,
    r"^this gateway needs an API key": _SIGNED_OUT,
    r"^this gateway does not know this key": "Likewise does not know this key or invitation",
    r"^this key is over its limit": "that was too much at once; try again in a moment",
    r"^the \w+ tree has no node": (
        "that group is no longer in the taxonomy; it may have been merged, deleted or rebuilt"
    ),
    r"^the catalog \S+ has no operation": "that piece of work is no longer on record",
    r"^the lens \S+ has (asked no|no sorting) question": "its question is no longer on record",
    r"^no item of the catalog \S+ has the image": "that photo is no longer in the catalog",
    r"^there is no upload": "that upload is gone, as uploads are kept for a day; upload it again",
    r"^there is no export": "that export is gone, as exports are kept for a week",
    r"^there is no dismissal": "that has been undone already",
    r"^(request_id|page_token|the page token)": "this page is out of date; reload it",
}
_WORDS = {
    "an item": "a product",
    "item": "product",
    "items": "products",
    "node": "group",
    "nodes": "groups",
    "leaf": "group",
    "child": "group",
    "siblings": "groups side by side",
    "the root": "the top level",
    "tree": "taxonomy",
    "metric version": "version",
    "metric": "version",
    "ingest": "import",
    "retract": "undo",
}
# What is in quotes is the user's own text.
_QUOTED = r"""(?<!\w)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`"""
_WORD = re.compile(rf"{_QUOTED}|(?<![\w./-])({'|'.join(_WORDS)})(?![\w/-]|\.\w)")
_COMMAND = re.compile(r"; [^;']*`likewise [^;]*")


def in_plain_words(message: str) -> str:
    for pattern, plain in _WHOLE.items():
        if re.search(pattern, message):
            return plain
    return _WORD.sub(lambda found: _WORDS.get(found[1], found[0]), _COMMAND.sub("", message))
