"""The kinds of entry in the change feed."""

from enum import StrEnum


class ChangeType(StrEnum):
    MENU_PUBLISHED = "menu.published"
    METRIC_CHANGED = "metric.changed"
    IMPORT_FINISHED = "import.finished"
    TAGS_CHANGED = "tags.changed"
    PLACEMENTS_CHANGED = "placements.changed"
    ITEMS_DELETED = "items.deleted"
