"""Opens a file on this machine as its source remembers, asking for its columns if need be."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from likewise import Client, LikewiseError
from likewise.v1.catalog_pb2 import FindMissingImagesRequest
from likewise.v1.sources_pb2 import MatchSourcesRequest, SourceMatch
from likewise_cli.output import print_table, printable
from likewise_domain.readings import Ask, Reading, matched
from likewise_formats.errors import MissingColumn
from likewise_formats.feeds import FORMAT_LABELS
from likewise_formats.products import is_url
from likewise_formats.sources import Source, SourceOptions, open_source
from likewise_formats.streams import copy_to_disk, file_opener


def path_name(path: str | Path) -> str:
    """Two folders that are both called "photos" are not one source."""
    return os.fsencode(os.path.normpath(Path(path).absolute())).decode(errors="replace")[-500:]


@contextmanager
def read_local(client: Client, path: Path, ask: Ask) -> Iterator[Reading]:
    root = ask.options.image_root
    if root and not is_url(root) and Path(root).is_dir():  # It is remembered.
        ask = replace(ask, options=replace(ask.options, image_root=str(Path(root).absolute())))
    with ExitStack() as cleanup:
        if path.exists() and not (path.is_file() or path.is_dir()):  # A pipe gives its text once.
            path = copy_to_disk(file_opener(path), cleanup)
        read = partial(matched, partial(open_source, path), _Holdings(client))
        try:
            reading = cleanup.enter_context(read(ask))
        except MissingColumn as error:
            if error.name or not _can_ask():
                raise
            chosen = _choose_columns(error, ask.options)
            reading = cleanup.enter_context(read(replace(ask, options=chosen)))
        yield reading


def describe(source: Source) -> str:
    used = "; ".join(f"{role}: {', '.join(names)}" for role, names in source.columns.items())
    if not source.layout:
        table = next(Path(source.name).glob("*.csv"), None)
        hint = f" For the ids and tags in {table.name}, name that file instead." if table else ""
        return f"Reading {source.name} as a folder of photos.{hint}"
    if "id" not in source.columns:
        used += "; id: the image's path (--id-column names a column)"
    kind = "generic" if source.format == "generic" else FORMAT_LABELS[source.format]
    return f"Reading {source.name} as {'an' if kind[0] in 'AEe' else 'a'} {kind} feed. {used}"


def announce(reading: Reading, ask: Ask) -> None:
    lines = [describe(reading.source)]
    if reading.by_content:
        extent = "some of the products" if reading.partial else "the products"
        lines.append(f"It lists {extent} of the source {reading.name}; --source names another.")
    if remembered := [name for name in reading.options if not getattr(ask.options, name)]:
        flags = ", ".join(flag_of(name) for name in remembered)
        lines.append(f"Remembered from last time: {flags}; --forget reads it afresh.")
    for line in (*lines, *(f"Warning: {note}." for note in reading.notes)):
        click.echo(printable(line), err=True)


def flag_of(option: str) -> str:
    return "--" + option.replace("image_columns", "image_column").replace("_", "-")


def _can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _choose_columns(error: MissingColumn, options: SourceOptions) -> SourceOptions:
    click.echo("These columns have no usual names. Your choice is remembered.")
    numbered = [(number, *column) for number, column in enumerate(error.columns, 1)]
    print_table(["", "column", "example"], [(n, name, text[:50]) for n, name, text in numbered])
    names = ["", *(name for name, _ in error.columns)]

    def ask(what: str) -> str:
        choices = click.IntRange(0, len(error.columns))
        return names[int(click.prompt(f"The column of {what} (0 for none)", 0, type=choices))]

    item_id, images = options.id_column or ask("ids"), ask("photos")
    return replace(
        options,
        id_column=item_id,
        image_columns=[images] if images else options.image_columns,
        without_photos=options.without_photos or not images,
        title_column=options.title_column or ask("titles"),
        tags_column=options.tags_column or ask("tags"),
        category_column=options.category_column or ask("categories"),
    )


class _Holdings:
    """A catalog that is yet to be made has nothing."""

    def __init__(self, client: Client) -> None:
        self._rpc = client.rpc

    def match(self, ids: Sequence[str]) -> Sequence[SourceMatch]:
        try:
            return self._rpc.sources.MatchSources(MatchSourcesRequest(item_ids=ids)).matches
        except LikewiseError as error:
            if error.code.name != "NOT_FOUND":
                raise
            return []

    def has_any_image(self, hashes: Sequence[str]) -> bool:
        missing = self._rpc.catalog.FindMissingImages(FindMissingImagesRequest(hashes=hashes))
        return len(missing.hashes) < len(hashes)
