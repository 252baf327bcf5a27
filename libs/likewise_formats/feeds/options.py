"""The options that say how to read a source."""

from collections.abc import Sequence
from dataclasses import dataclass

from likewise_formats.tables import TableOptions


@dataclass(frozen=True, kw_only=True)
class SourceOptions(TableOptions):
    """The options of `likewise ingest` that say how to read a source. Empty means detect it."""

    format: str = ""
    id_column: str = ""
    image_columns: Sequence[str] = ()
    title_column: str = ""
    description_column: str = ""
    tags_column: str = ""
    category_column: str = ""
    tag_columns: Sequence[str] = ()
    """Each column `c` yields the tag `c:value`."""
    attribute_columns: Sequence[str] = ()
    """Each as `COLUMN` or `NAME=COLUMN`, perhaps with `:text`, `:number` or `:flag` after it."""
    decimal_mark: str = ""
    """point or comma, for numbers that can be read either way."""
    vector_column: str = ""
    without_photos: bool = False
    image_root: str = ""
    """The folder or URL at which relative image paths start."""
    feed: str = ""
    """The feed to read, in a zip that holds several."""

    def named_columns(self) -> list[str]:
        """Those that stand in for one of the format's own."""
        names = self.id_column, self.title_column, self.tags_column, self.category_column
        return [name for name in (*names, *self.image_columns) if name]

    def added_columns(self) -> list[str]:
        """Those that any format can have."""
        names = *self.tag_columns, *self.attribute_columns, self.description_column
        return [name for name in (*names, self.vector_column) if name]

    @property
    def needs_images(self) -> bool:
        return not self.without_photos and not self.vector_column
