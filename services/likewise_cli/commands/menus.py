"""The `likewise tree` commands that start a menu, review it and bring back its versions."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import click

from likewise.v1 import hierarchy_pb2 as pb
from likewise_cli.commands.trees import caught_up, path_text, report, summary_text, tree
from likewise_cli.output import json_option, print_json, print_table, printable
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target
from likewise_formats.menu_paths import parse_paths, read_paths
from likewise_formats.streams import errors_of, open_file

_SHOWN = 20
_TITLE = 40


@tree.command()
@click.option("--collection", "collections", multiple=True, metavar="PATH", help="Only a label.")
@click.option("--place", "places", multiple=True, metavar="PATH", help="A place, despite its name.")
@click.option("--dry-run", is_flag=True, help="Only list the categories.")
@pass_target
def adopt(target: Target, collections: Sequence[str], places: Sequence[str], dry_run: bool) -> None:
    """Make your categories the settled menu, and file the products that have none.

    Branches such as "Sale" are taken to be collections, which are no places.
    """
    with caught_up(target) as client:
        if dry_run:
            rows = (
                (path_text(b.path.levels), b.item_count, "collection" if b.collection else "place")
                for b in client.tree.categories()
            )
            print_table(["category", "items", "is a"], rows)
            return
        follow(client, client.tree.adopt(collections=collections, places=places), pb.Tree)
        settle(client, ["hierarchy"])
        click.echo(summary_text(client.tree.get()))
        left_out = [tuple(b.path.levels) for b in client.tree.categories() if b.collection]
        request = pb.ListReviewItemsRequest(kind=pb.REVIEW_KIND_MISFILED, page_size=1)
        misfiled = client.rpc.hierarchy.ListReviewItems(request).total
        homeless = sum(n.size for n in client.tree.nodes() if not (n.settled or n.child_count))
    if tops := [path_text(path) for path in left_out if path[:-1] not in left_out]:
        click.echo(printable(f"Left as collections: {', '.join(tops)}"))
    if misfiled:
        click.echo(f"Seem misfiled: {misfiled:,}; see `likewise tree review`.")
    if homeless:
        click.echo(f"Fit no category: {homeless:,}; `likewise tree review` proposes new ones.")


@tree.command()
@click.argument("paths", nargs=-1)
@click.option(
    "--file", type=click.Path(dir_okay=False, path_type=Path), help="A path on each line."
)
@click.option("--encoding", default="", help="The file's, if it is not found by itself.")
@pass_target
def add(target: Target, paths: Sequence[str], file: Path | None, encoding: str) -> None:
    """Add PATHS, such as "Home > Mugs", to the menu, and file products by their names."""
    wanted = parse_paths(paths) if paths else []
    if file:
        with ExitStack() as cleanup, errors_of(file.name):
            wanted += read_paths(open_file(file, cleanup), encoding)
    if not wanted:
        raise click.UsageError('give paths such as "Home > Mugs", or --file')
    with caught_up(target) as client:
        report(client.tree.add_paths(wanted))
        settle(client, ["hierarchy"])
        click.echo(summary_text(client.tree.get()))


@tree.command()
@click.argument("node")
@pass_target
def release(target: Target, node: str) -> None:
    """Make a settled node a proposal again, or remove it if it is empty."""
    with target.connect() as client:
        report(client.tree.release(node))


@tree.command()
@json_option
@pass_target
def review(target: Target, as_json: bool) -> None:
    """List misfiled and moved products, possible new categories, and leaves to split."""
    most = None if as_json else _SHOWN
    with caught_up(target) as client:
        misfiled, moved = (list(islice(client.tree.review(k), most)) for k in ("misfiled", "moved"))
        offers = client.tree.offers()
        items = {} if as_json else client.items.get_many([i.item_id for i in misfiled + moved])
    if as_json:
        found = {"new_categories": list(offers.new_categories), "splits": list(offers.splits)}
        print_json({"misfiled": misfiled, "moved": moved} | found)
        return
    titles = defaultdict(str, {id_: item.title[:_TITLE] for id_, item in items.items()})
    tables: dict[tuple[str, ...], list[tuple[object, ...]]] = {
        ("misfiled?", "title", "is in", "may belong in", "id"): [
            (i.item_id, titles[i.item_id], *map(path_text, (i.path, i.other_path)), i.other_node_id)
            for i in misfiled
        ],
        ("moved", "title", "from", "to"): [
            (i.item_id, titles[i.item_id], path_text(i.other_path), path_text(i.path))
            for i in moved
        ],
        ("new category?", "items", "id"): [(n.name, n.size, n.id) for n in offers.new_categories],
        ("split?", "into", "id"): [
            (path_text(s.path), " | ".join(s.part_names), s.node.id) for s in offers.splits
        ],
    }
    for header, rows in tables.items():
        if rows:
            print_table(header, rows[:_SHOWN])
            click.echo("(--json lists them all)\n" if len(rows) >= _SHOWN else "")
    if not any(tables.values()):
        click.echo("Nothing to review.")


@tree.command()
@json_option
@pass_target
def versions(target: Target, as_json: bool) -> None:
    """List every published version, and the drafts that adopting or restoring replaced."""
    with target.connect() as client:
        found = list(client.tree.versions())
    if as_json:
        print_json(found)
        return
    rows = (
        (
            *(kept.version, kept.item_count),
            f"{kept.create_time.ToDatetime():%Y-%m-%d %H:%M} UTC",
            "published" if kept.published else "was published" if kept.was_published else "draft",
        )
        for kept in found
    )
    print_table(["version", "items", "time", "state"], rows)


@tree.command()
@click.argument("version", type=click.IntRange(1, 2**31 - 1))
@pass_target
def restore(target: Target, version: int) -> None:
    """Make a kept VERSION the draft. The present draft is kept too."""
    with caught_up(target) as client:
        click.echo(summary_text(follow(client, client.tree.restore(version), pb.Tree)))
