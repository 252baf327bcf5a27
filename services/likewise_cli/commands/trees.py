"""`likewise tree ...`, and `export tree`, `export linkage` and `export dendrogram`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from likewise import Client
from likewise.trees import ROOT
from likewise.v1 import hierarchy_pb2 as pb
from likewise_cli.groups import cli, export
from likewise_cli.output import (
    json_option,
    output_option,
    print_json,
    print_table,
    printable,
    replacing,
)
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target, target_options

_VERSION = click.IntRange(1, 2**31 - 1)

published_option = click.option(
    "--published", is_flag=True, help="The published tree instead of the draft."
)


@contextmanager
def caught_up(target: Target) -> Iterator[Client]:
    with target.connect() as client:
        settle(client, ["embedding", "search", "training", "hierarchy"])
        yield client


@cli.group()
@target_options
def tree() -> None:
    """Show, rebuild, shape and publish the taxonomy."""


@tree.command()
@click.option("--depth", type=click.IntRange(1), help="Only this many levels.")
@published_option
@json_option
@pass_target
def show(target: Target, depth: int | None, published: bool, as_json: bool) -> None:
    """List the nodes with their ids and sizes."""
    with caught_up(target) as client:
        summary = client.tree.get(published=published)
        nodes = list(client.tree.nodes(max_depth=min(depth or 0, 100), published=published))
    if as_json:
        print_json({"tree": summary, "nodes": nodes})
        return
    click.echo(summary_text(summary))
    rows = ((n.id, n.size, "  " * n.depth + n.name + _note(n, summary)) for n in nodes)
    print_table(["id", "items", "name"], rows)


@tree.command()
@click.option(
    "--method",
    type=click.Choice(["ward", "complete", "average"]),
    help="The linkage; complete is the 2019 paper's.",
)
@click.option("--depth", type=click.IntRange(1, 6), help="The most levels.")
@click.option("--width", type=click.IntRange(2, 30), help="The most children of a node.")
@click.option("--fresh", is_flag=True, help="Do not prefer the present groups.")
@pass_target
def build(
    target: Target, method: str | None, depth: int | None, width: int | None, fresh: bool
) -> None:
    """Rebuild the draft. Edits, node ids and settings that you leave out are kept."""
    with caught_up(target) as client:
        started = client.tree.build(
            method=method or "", depth=depth or 0, width=width or 0, fresh=fresh
        )
        click.echo(summary_text(follow(client, started, pb.Tree)))


@tree.command("name")
@click.argument("words", nargs=-1)
@pass_target
def name_nodes(target: Target, words: Sequence[str]) -> None:
    """Name the nodes from WORDS, which needs LIKEWISE_TEXT_MODEL. No words drop the list."""
    with caught_up(target) as client:
        click.echo(summary_text(follow(client, client.tree.name_from(words), pb.Tree)))


@tree.command()
@click.argument("node")
@click.argument("name")
@pass_target
def rename(target: Target, node: str, name: str) -> None:
    """Give a node a name. An empty one goes back to an automatic name."""
    with target.connect() as client:
        report(client.tree.rename(node, name))


@tree.command()
@click.argument("nodes", nargs=-1, required=True)
@click.option("--name", default="", help="The joined node's name.")
@pass_target
def merge(target: Target, nodes: Sequence[str], name: str) -> None:
    """Join nodes into the first of them."""
    with target.connect() as client:
        report(client.tree.merge(nodes, name))


@tree.command()
@click.argument("node")
@click.option("--parts", type=click.IntRange(2, 30), default=2, show_default=True, help="How many.")
@click.option("--nest", is_flag=True, help="Make the parts its children, not its replacements.")
@pass_target
def split(target: Target, node: str, parts: int, nest: bool) -> None:
    """Divide a node into its most distinct parts."""
    with target.connect() as client:
        report(client.tree.split(node, parts, nest=nest))


@tree.command()
@click.argument("node")
@click.option("--to", "parent", required=True, metavar="NODE", help="The new parent.")
@pass_target
def move(target: Target, node: str, parent: str) -> None:
    """Hang a node from another parent."""
    with target.connect() as client:
        report(client.tree.move_node(node, parent))


@tree.command("move-items")
@click.argument("items", nargs=-1, required=True)
@click.option("--to", "node", required=True, metavar="NODE", help="Where to.")
@click.option("--new", default="", metavar="NAME", help="Into a new child of that node.")
@pass_target
def move_items(target: Target, items: Sequence[str], node: str, new: str) -> None:
    """Confirm items in a node."""
    with target.connect() as client:
        report(client.tree.move_items(items, node, new=new))


@tree.command()
@click.argument("node")
@click.option("--release", is_flag=True, help="Unpin it.")
@pass_target
def pin(target: Target, node: str, release: bool) -> None:
    """Keep a node exactly as it is through rebuilds."""
    with target.connect() as client:
        report(client.tree.pin(node, not release))


@tree.command()
@pass_target
def undo(target: Target) -> None:
    """Take back the latest edit."""
    with target.connect() as client:
        click.echo(f"Undone: {printable(client.tree.undo().description)}")


@tree.command()
@click.option("--version", type=_VERSION, help="Fail unless the draft is this version.")
@pass_target
def publish(target: Target, version: int | None) -> None:
    """Fix the draft as the published tree."""
    with caught_up(target) as client:
        click.echo(summary_text(client.tree.publish(version or 0)))


@tree.command()
@click.option("--items", is_flag=True, help="List the items that would move.")
@click.option("--from", "before", type=_VERSION, help="A kept version for the published tree.")
@click.option("--to", "after", type=_VERSION, help="A kept version for the draft.")
@json_option
@pass_target
def diff(target: Target, items: bool, before: int | None, after: int | None, as_json: bool) -> None:
    """Show what publishing the draft would change, or how two versions differ."""
    with caught_up(target) as client:
        draft = client.tree.get()
        moved = list(client.tree.moved_items(before or 0, after or 0)) if items else []
        changes = [] if items else list(client.tree.changes(before or 0, after or 0))
    if as_json:
        print_json(moved or changes)
        return
    first = f"version {before}" if before else f"published version {draft.published_version}"
    click.echo(f"From {first} to {f'version {after}' if after else f'draft {draft.version}'}:")
    if moved:
        rows = ((m.item_id, path_text(m.published_path), path_text(m.draft_path)) for m in moved)
        print_table(["item", "from", "to"], rows)
    elif changes:
        print_table(["id", "node", "change"], map(_change_row, changes))
    else:
        click.echo("no item would move." if items else "nothing would change.")


@tree.command()
@published_option
@json_option
@pass_target
def disagreements(target: Target, published: bool, as_json: bool) -> None:
    """List items that your own categories file apart from their neighbours in the tree."""
    with caught_up(target) as client:
        found = list(client.tree.disagreements(published=published))
    if as_json:
        print_json(found)
        return
    rows = (
        (
            *(row.node_id, path_text(row.node_path)),
            f"{path_text(row.usual_category.levels)} ({row.usual_share:.0%})",
            *(row.item_count, path_text(row.category.levels), row.item_ids[0]),
        )
        for row in found
    )
    print_table(["id", "node", "mostly", "but", "are in", "such as"], rows)


@export.command("tree")
@published_option
@click.option("--version", type=_VERSION, help="A kept version instead.")
@output_option
@pass_target
def export_tree(target: Target, published: bool, version: int | None, output: Path) -> None:
    """The root node (.json). A node has id, name, size, and children or items."""
    with caught_up(target) as client:
        root = client.tree.export(published=published, version=version or 0)
    with replacing(output) as path, path.open("w", encoding="utf-8") as file:
        json.dump(root, file, ensure_ascii=False, indent=1)


@export.command()
@output_option
@pass_target
def linkage(target: Target, output: Path) -> None:
    """Arrays `ids` and `linkage` (.npz): the full dendrogram in SciPy's form."""
    import numpy as np

    with caught_up(target) as client:
        ids, matrix = client.tree.linkage()
    with replacing(output) as path, path.open("wb") as file:
        np.savez(file, ids=np.array(ids, dtype=str), linkage=matrix)


@export.command()
@click.option("--node", default=ROOT, help="Only this node's items.")
@click.option("--tips", type=click.IntRange(1, 200), default=40, show_default=True, help="Rows.")
@published_option
@output_option
@pass_target
def dendrogram(target: Target, node: str, tips: int, published: bool, output: Path) -> None:
    """The top of the dendrogram, with thumbnails (.svg)."""
    with caught_up(target) as client:
        # Exporting the linkage computes it again if items have come or gone.
        client.tree.linkage()
        picture = client.tree.dendrogram_svg(node, max_tips=tips, published=published)
    with replacing(output) as path:
        path.write_bytes(picture)


def summary_text(summary: pb.Tree) -> str:
    if not summary.version:
        return "There is no tree yet; ingest some items first."
    menu = (
        f"\nSettled leaves {summary.settled_leaf_count:,}; items confirmed "
        f"{summary.confirmed_count:,}, given {summary.given_count:,}, "
        f"predicted {summary.predicted_count:,}"
    )
    return (
        f"{'Published' if summary.published else 'Draft'} version {summary.version}: "
        f"items {summary.item_count:,}, nodes {summary.node_count:,}, "
        f"{summary.settings.method} linkage, metric {summary.metric_version}"
    ) + menu * bool(summary.settled_leaf_count)


def _note(node: pb.TreeNode, summary: pb.Tree) -> str:
    if node.pinned:
        return " (pinned)"
    return " (proposed)" if node.depth and summary.settled_leaf_count and not node.settled else ""


def report(edit: pb.TreeEdit) -> None:
    click.echo(f"{printable(edit.description)} ({edit.node_id})")


def path_text(names: Sequence[str]) -> str:
    return " > ".join(names) or "(root)"


def _change_row(change: pb.NodeChange) -> tuple[str, str, str]:
    notes = {
        "new": not change.published_path and change.draft_path,
        "removed": change.published_path and not change.draft_path,
        f"was {path_text(change.published_path)}": change.renamed or change.moved,
        f"+{change.items_gained}": change.items_gained,
        f"-{change.items_lost}": change.items_lost,
    }
    note = ", ".join(text for text, applies in notes.items() if applies)
    return change.node_id, path_text(change.draft_path or change.published_path), note
