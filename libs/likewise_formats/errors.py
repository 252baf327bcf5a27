"""The one error that reading a merchant's file can raise."""

from collections.abc import Sequence


class FormatError(ValueError):
    """A file cannot be used. The message names the cause and, where there is one, the fix."""


class MissingColumn(FormatError):
    """A table needs a column to be chosen. `columns` has each one's name and first value."""

    def __init__(self, message: str, name: str = "", columns: Sequence[tuple[str, str]] = ()):
        super().__init__(message)
        self.name = name
        """The column that an option names, if that is what the table lacks."""
        self.columns = columns


def quoted(value: str, longest: int = 60) -> str:
    """A value from a file, short and printable enough to stand in a message."""
    return repr(value if len(value) <= longest else value[:longest] + "...")
