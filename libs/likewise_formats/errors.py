"""The one error that reading a merchant's file can raise."""


class FormatError(ValueError):
    """A file cannot be used. The message names the cause and, where there is one, the fix."""


def quoted(value: str, longest: int = 60) -> str:
    """A value from a file, short and printable enough to stand in a message."""
    return repr(value if len(value) <= longest else value[:longest] + "...")
