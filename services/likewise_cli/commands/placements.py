"""`likewise sort ...`."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from likewise import Client
from likewise.v1 import sorting_pb2 as pb
from likewise.v1.catalog_pb2 import IngestFailure
from likewise.v1.hierarchy_pb2 import STANDING_CONFIRMED
from likewise_cli.confirmation import confirm, yes_option
from likewise_cli.groups import cli
from likewise_cli.import_reports import print_notes
from likewise_cli.output import (
    PARTLY_FAILED,
    as_dict,
    json_option,
    print_json,
    print_table,
    printable,
)
from likewise_cli.progress import bar, settle
from likewise_cli.source_options import table_options
from likewise_cli.target import Target, pass_target, target_options
from likewise_formats.placements import read_placements
from likewise_formats.tables import TableOptions

# Training is left out: the placer does not read the lens's metric, so it need not be waited for.
_FEEDING_THE_DRAFT = ["embedding", "search", "hierarchy"]

annotator_option = click.option("--annotator", default="", metavar="NAME", help="Who is sorting.")


@contextmanager
def _with_draft(target: Target) -> Iterator[Client]:
    with target.connect() as client:
        settle(client, _FEEDING_THE_DRAFT)
        yield client


@cli.group()
@target_options
def sort() -> None:
    """Finish the menu by saying where products go."""


@sort.command("next")
@click.option("--count", type=click.IntRange(1, 1000), default=10, show_default=True)
@click.option(
    "--target",
    "share",
    type=click.FloatRange(0.5, 0.999),
    help="Once the estimate has reached this share, ask more of the checks that can show it.",
)
@annotator_option
@json_option
@pass_target
def next_questions(
    target: Target, count: int, share: float | None, annotator: str, as_json: bool
) -> None:
    """Ask where products go, with up to five likely categories for each.

    Answer with `sort import`. Questions that are still open come first.
    """
    with _with_draft(target) as client:
        asked = client.sorting.questions(count, annotator, kinds=["place"], target=share or 0)
        options = {q.item_ids[0]: [" > ".join(group.path) for group in q.groups] for q in asked}
        if as_json:
            print_json([{"item": item, "options": paths} for item, paths in options.items()])
            return
        items = client.items.get_many(list(options))
    for item, paths in options.items():
        click.echo(printable(f"{item}  {items[item].title if item in items else ''}".rstrip()))
        for path in paths:
            click.echo(printable(f"    {path}"))
    if not options:
        click.echo("Nothing is left to ask.")


@sort.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@annotator_option
@json_option
@table_options
@yes_option
@pass_target
def import_placements(
    target: Target, file: Path, annotator: str, as_json: bool, yes: bool, **reading: str | None
) -> None:
    """Confirm products at categories, from a table with the columns id and category.

    A category is a path such as "Home > Mugs", and is created if need be. A row answers its
    product's open question. One without a category is passed over, and a bad one fails alone.
    """
    options = TableOptions(**{name: value for name, value in reading.items() if value})
    with _with_draft(target) as client:
        read = read_placements(file, options, client.items.existing)
        rows = [row for row in read if row.path]
        if count := _overruled(client, {row.id: row.path for row in rows}):
            confirm(f"This moves {count:,} of the products away from a confirmed place.", yes)
        with bar("Importing", len(rows), iterable=rows, delay=1) as progress:
            pairs = ((row.id, row.path) for row in progress)
            result = client.sorting.import_placements(pairs, annotator)
        settle(client, _FEEDING_THE_DRAFT)
    failed = [
        IngestFailure(source=f"{file}:{rows[failure.index].line}", reason=failure.reason)
        for failure in result.failures
    ]
    counts = {
        "confirmed": result.confirmed_count,
        "unchanged": result.unchanged_count,
        "blank": len(read) - len(rows),
    }
    if as_json:
        print_json({**counts, "answered": result.answered_count, "failed": failed})
    else:
        print_notes("Failed", failed, len(failed))
        counts["failed"] = len(failed)
        click.echo(", ".join(f"{count:,} {what}" for what, count in counts.items()) + ".")
    if failed:
        sys.exit(PARTLY_FAILED if len(failed) < len(rows) else 1)


@sort.command()
@click.option(
    "--target",
    "share",
    type=click.FloatRange(0.5, 0.999),
    default=0.9,
    show_default=True,
    help="The share in the right place that you want.",
)
@json_option
@pass_target
def status(target: Target, share: float, as_json: bool) -> None:
    """Estimate the share of products in the right place, from random checks."""
    with _with_draft(target) as client:
        found = client.sorting.status(share)
    if as_json:
        # JSON's mapping of protobuf would write the counts as text, and leave out what is unset.
        given = {field.name: value for field, value in found.ListFields()}
        plain = {
            field.name: given.get(field.name, None if field.has_presence else field.default_value)
            for field in found.DESCRIPTOR.fields
            if not field.is_repeated
        }
        print_json(as_dict(found) | plain)
        return
    click.echo(_verdict(found))
    click.echo(f"{found.confirmed_count:,} of {found.item_count:,} products are confirmed.")
    if found.weakest_groups:
        rows = (
            (" > ".join(weak.group.path), weak.group.size, round(weak.doubtful_count))
            for weak in found.weakest_groups
        )
        print_table(["weakest groups", "items", "doubtful"], rows)


def _verdict(found: pb.SortStatus) -> str:
    if not found.HasField("estimate"):
        return (
            f"No estimate yet: too few random checks have been answered ({found.check_count}). "
            "They come among the questions of `likewise sort next`."
        )
    text = (
        f"About {found.estimate:.0%} are in the right place ({found.low:.0%} to {found.high:.0%}), "
        f"by {found.check_count:,} random checks. "
    )
    if found.can_stop:
        return f"{text}That meets {found.target:.0%}: you can stop here."
    placements = max(1, round(found.effort_left / 2))
    if found.estimate < found.target:
        return f"{text}{found.target:.0%} needs about {placements:,} more placements."
    return (
        f"{text}That may meet {found.target:.0%}. About {placements:,} more placements from "
        f"`likewise sort next --target {found.target:g}` should show it."
    )


def _overruled(client: Client, paths: Mapping[str, Sequence[str]]) -> int:
    return sum(
        [node.name.casefold() for node in placed.path]
        != [name.casefold() for name in paths[placed.item_id]]
        for placed in client.tree.placements(list(paths))
        if placed.standing == STANDING_CONFIRMED
    )
