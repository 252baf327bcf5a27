"""A change in words, for the command line and the web app."""

from likewise.v1.changes_pb2 import Change
from likewise_runtime.events.change_types import ChangeType
from likewise_runtime.names import DEFAULT

MEANINGS = {
    ChangeType.MENU_PUBLISHED: "A menu is published",
    ChangeType.METRIC_CHANGED: "Search uses another metric",
    ChangeType.IMPORT_FINISHED: "An import has finished",
    ChangeType.TAGS_CHANGED: "Products' tags change, automatic ones too",
    ChangeType.PLACEMENTS_CHANGED: "Products move in the draft or the published menu",
    ChangeType.ITEMS_DELETED: "Products are deleted",
}


def summary(change: Change, item_count: int = 0) -> str:
    """What its type leaves unsaid. `item_count` is for a change that came without its ids."""
    count = item_count or len(change.item_ids)
    products = change.item_ids[0] if len(change.item_ids) == 1 else _counted(count)
    lens = "" if change.lens in ("", DEFAULT) else f", lens {change.lens}"
    match change.type:
        case ChangeType.MENU_PUBLISHED | ChangeType.METRIC_CHANGED:
            return f"version {change.version}{lens}"
        case ChangeType.IMPORT_FINISHED:
            run = change.import_run
            return (
                f"{run.source}: {run.added:,} added, {run.changed:,} changed, "
                f"{run.unchanged:,} unchanged, {run.failed:,} failed"
            )
        case ChangeType.PLACEMENTS_CHANGED:
            return f"{products} in the {'published menu' if change.published else 'draft'}{lens}"
    return f"{products}, by the tagger" if change.automatic else products


def _counted(count: int) -> str:
    return f"{count:,} product{'' if count == 1 else 's'}"
