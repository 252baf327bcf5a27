"""`likewise tag`, `likewise tags ...` and `likewise export tags`."""

import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import click

from likewise import Client
from likewise.v1 import tagging_pb2 as pb
from likewise.v1.catalog_pb2 import TagRename, TagState
from likewise_cli.confirmation import confirm, yes_option
from likewise_cli.groups import cli, export
from likewise_cli.output import json_option, output_option, print_json, print_table, replacing
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target, target_options
from likewise_core.tagging.terms import METHODS
from likewise_formats.safe_csv import write_rows

_STATES = ("given", "suggested", "auto", "accepted", "rejected")
_IDS_AT_ONCE = 1000
_NOTHING_LEARNED = (
    "The tagger has nothing to learn from: give at least 4 items tags or categories, "
    "or list words with `likewise tags words`."
)

_top_option = click.option(
    "--top", type=click.IntRange(1, 1000), metavar="K", help="The K best, whatever their scores."
)
_limit_option = click.option(
    "--limit", type=click.IntRange(1), default=50, show_default=True, help="At most this many."
)


@contextmanager
def _up_to_date(target: Target) -> Iterator[Client]:
    with target.connect() as client:
        _settle(client)
        yield client


def _settle(client: Client) -> None:
    settle(client, ["catalog", "embedding", "tagging"])


def _state(state: TagState.ValueType) -> str:
    return TagState.Name(state).removeprefix("TAG_STATE_").lower()


def _fields(tag: pb.ScoredTag) -> dict[str, Any]:
    score = round(tag.score, 5) if tag.HasField("score") else None
    return {"id": tag.item_id, "tag": tag.spelling, "score": score, "state": _state(tag.state)}


def _show(header: Sequence[str], rows: Iterable[dict[str, Any]], as_json: bool) -> None:
    chosen = [{name: row[name] for name in header} for row in rows]
    if as_json:
        print_json(chosen)
    else:
        print_table(header, ([_cell(value) for value in row.values()] for row in chosen))


def _cell(value: object) -> object:
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else value


def _warn_if_untrained(client: Client) -> None:
    tagger = client.tags.tagger()
    if not tagger.tag_count and not tagger.words:
        click.echo(_NOTHING_LEARNED, err=True)


@cli.command()
@click.argument("image", type=click.Path(dir_okay=False, path_type=Path))
@_top_option
@json_option
@pass_target
def tag(target: Target, image: Path, top: int | None, as_json: bool) -> None:
    """Suggest tags for a photo, without storing it."""
    photo = image.read_bytes()
    with _up_to_date(target) as client:
        found = client.tags.of_photo(photo, top or 0)
        _warn_if_untrained(client)
    _show(["tag", "score", "state"], map(_fields, found), as_json)


@export.command("tags")
@_top_option
@output_option
@pass_target
def export_tags(target: Target, top: int | None, output: Path) -> None:
    """Write id,tag,score,state for every item's tags, or for its K best suggestions."""
    with (
        _up_to_date(target) as client,
        replacing(output) as partial,
        partial.open("w", newline="", encoding="utf-8") as file,
    ):
        fields = (_fields(found).values() for found in client.tags.export(top or 0))
        rows = (["" if cell is None else cell for cell in row] for row in fields)
        count = write_rows(file, ["id", "tag", "score", "state"], rows)
        _warn_if_untrained(client)
    click.echo(f"Wrote {count:,} tags to {output}.", err=True)


@cli.group()
@target_options
def tags() -> None:
    """Review suggested tags, and set up the tagger."""


@tags.command("list")
@click.argument("text", default="")
@json_option
@pass_target
def list_tags(target: Target, text: str, as_json: bool) -> None:
    """List the tags, or those that hold TEXT, with their thresholds and counts."""
    with _up_to_date(target) as client:
        rows = [
            {"tag": s.spelling, "threshold": round(s.threshold, 5) or None}
            | {"if_stated": round(s.stated_threshold, 5) or None}
            | {state: getattr(s, f"{state}_count") for state in _STATES}
            for s in client.tags.summaries(text)
        ]
    _show(["tag", "threshold", *_STATES, "if_stated"], rows, as_json)


@tags.command()
@click.argument("tag_name", metavar="TAG")
@click.option(
    "--state",
    "states",
    multiple=True,
    type=click.Choice(_STATES),
    help="Only items in this state; may be repeated.  [default: suggested, auto]",
)
@_limit_option
@json_option
@pass_target
def review(target: Target, tag_name: str, states: Sequence[str], limit: int, as_json: bool) -> None:
    """List a tag's items, highest score first."""
    wanted = [TagState.Value(f"TAG_STATE_{state.upper()}") for state in states]
    with _up_to_date(target) as client:
        found = islice(client.tags.items(tag_name, wanted), limit)
        _show(["id", "score", "state"], map(_fields, found), as_json)


@tags.command()
@click.argument("item_id", metavar="ID")
@json_option
@pass_target
def show(target: Target, item_id: str, as_json: bool) -> None:
    """List an item's tags in every state."""
    with _up_to_date(target) as client:
        _show(["tag", "score", "state"], map(_fields, client.tags.of_item(item_id)), as_json)


@tags.command()
@click.argument("tag_name", metavar="TAG")
@click.argument("item_id", metavar="ID")
@json_option
@pass_target
def why(target: Target, tag_name: str, item_id: str, as_json: bool) -> None:
    """Quote an item's words, and list its look-alikes, for and against a tag."""
    with _up_to_date(target) as client:
        found = client.tags.evidence(item_id, tag_name)
    rows = [
        {"id": item.item_id, "similarity": round(item.similarity, 5), "speaks": side}
        for side, items in (("for", found.supporting), ("against", found.opposing))
        for item in items
    ]
    quotes = [
        {"id": item_id, "similarity": 1.0, "speaks": "for" if quote.supports else "against"}
        | {"source": quote.source, "quote": quote.before + quote.value + quote.after}
        | {"value": quote.value}
        for quote in found.quotes
    ]
    if as_json:
        print_json([*quotes, *rows])
        return
    if quotes:
        _show(["speaks", "source", "value", "quote"], quotes, as_json)
    if quotes and rows:
        click.echo()
    if rows or not quotes:
        _show(["id", "similarity", "speaks"], rows, as_json)


@tags.command()
@_limit_option
@json_option
@pass_target
def doubtful(target: Target, limit: int, as_json: bool) -> None:
    """List given tags that look wrong, most doubtful first."""
    with _up_to_date(target) as client:
        rows = [
            _fields(found.given)
            | {"doubt": round(found.doubt, 5), "alternative": found.alternative.spelling or None}
            for found in islice(client.tags.doubtful(), limit)
        ]
    _show(["id", "tag", "doubt", "alternative"], rows, as_json)


def _add_decision(
    name: str, text: str, call: Callable[[Client], Callable[[str, Sequence[str]], int]]
) -> None:
    @tags.command(name, help=text)
    @click.argument("tag_name", metavar="TAG")
    @click.argument("item_ids", metavar="ID...", nargs=-1, required=True)
    @pass_target
    def decide(target: Target, tag_name: str, item_ids: Sequence[str]) -> None:
        with target.connect() as client:
            starts = range(0, len(item_ids), _IDS_AT_ONCE)
            changed = sum(call(client)(tag_name, item_ids[i : i + _IDS_AT_ONCE]) for i in starts)
            _settle(client)
        click.echo(f"Items changed: {changed:,}")


_add_decision("accept", "Accept a tag for items.", lambda client: client.items.accept_tag)
_add_decision("reject", "Reject a tag for items.", lambda client: client.items.reject_tag)
_add_decision("undo", "Withdraw a decision.", lambda client: client.items.withdraw_decision)


@tags.command()
@click.argument("tag_name", metavar="TAG")
@click.argument("new_name")
@click.option("--dry-run", is_flag=True, help="Only say what would change.")
@pass_target
def rename(target: Target, tag_name: str, new_name: str, dry_run: bool) -> None:
    """Rename a tag, or merge it into the tag that has the new name."""
    with target.connect() as client:
        planned = client.tags.preview_rename(tag_name, new_name)
        click.echo(_described(planned), err=not dry_run)
        if dry_run:
            return
        changed = client.items.rename_tag(tag_name, new_name)
        _settle(client)
    click.echo(f"Items changed: {changed:,}")
    click.echo("`likewise tags undo-rename` takes it back.", err=True)


def _described(rename: TagRename) -> str:
    old = f"{rename.spelling!r} (items: {rename.held_count:,})"
    if not rename.merged:
        return f"{old} becomes {rename.new_spelling!r}."
    return (
        f"{old} merges into {rename.new_spelling!r} (items: {rename.target_count:,}). "
        f"Rejections dropped because the item holds the other tag: {rename.overruled_count:,}."
    )


@tags.command("undo-rename")
@pass_target
def undo_rename(target: Target) -> None:
    """Take back the latest rename or merge."""
    with target.connect() as client:
        undone = client.tags.undo_rename()
        _settle(client)
    click.echo(f"{undone.spelling!r} is no longer {undone.new_spelling!r}.")


@tags.command()
@click.option("--method", type=click.Choice(METHODS), help="The tagger to use.")
@click.option(
    "--precision",
    type=click.FloatRange(0.5, 0.999),
    help="The share of automatic tags that should be right.",
)
@click.option("--refit", is_flag=True, help="Fit the tagger again, even if little has changed.")
@json_option
@pass_target
def tagger(
    target: Target, method: str | None, precision: float | None, refit: bool, as_json: bool
) -> None:
    """Show the tagger, after changing the settings that are given."""
    with target.connect() as client:
        if method or precision:
            client.tags.configure(method=method, precision=precision)
        _settle(client)
        found = follow(client, client.tags.fit(), pb.Tagger) if refit else client.tags.tagger()
        _warn_if_untrained(client)
    if as_json:
        print_json(found)
        return
    settings = {
        "method": found.method,
        "precision target": f"{found.precision:g}",
        "version": found.version,
        "tags learned": f"{found.tag_count:,}",
        "items learned from": f"{found.reference_count:,}",
        "inputs": ", ".join(found.inputs),
        "single-valued facets": ", ".join(found.single_valued_facets),
        "words": ", ".join(found.words),
    }
    print_table(["setting", "value"], settings.items())


@tags.command()
@click.argument("listed", metavar="WORD...", nargs=-1)
@click.option("--clear", is_flag=True, help="Stop suggesting words.")
@yes_option
@pass_target
def words(target: Target, listed: Sequence[str], clear: bool, yes: bool) -> None:
    """Suggest tags from a list of words, which replaces the earlier list.

    They are looked for in titles and descriptions, and in photos if the text model is on.
    """
    if bool(listed) == clear:
        raise click.UsageError("give some words, or --clear")
    with _up_to_date(target) as client:
        if dropped := [word for word in client.tags.tagger().words if word not in listed]:
            confirm(f"These words leave the list: {shlex.join(dropped)}", yes)
        found = follow(client, client.tags.suggest_from_words(listed), pb.Tagger)
    click.echo(f"Words suggested: {len(found.words):,}. See `likewise tags list`.")
