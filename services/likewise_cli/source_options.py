"""The options that say how a source is read, and where its image URLs may point."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from ipaddress import ip_network
from typing import Any

import click

from likewise_formats.amounts import DECIMAL_MARKS
from likewise_formats.feeds import LAYOUTS
from likewise_formats.sources import SourceOptions

Command = Callable[..., None]


def _names(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in given for name in names.split(",") if name.strip()]


def _networks(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> Any:
    try:
        ranges = [str(ip_network(text, strict=False)) for text in _names(context, option, given)]
    except ValueError as error:
        raise click.BadParameter(f"{error}; write it like 10.0.0.0/8 or 127.0.0.1") from None
    return {"allow_networks": ",".join(ranges)} if ranges else {}


allow_network_option = click.option(
    "--allow-network",
    "network_settings",
    metavar="RANGE",
    multiple=True,
    callback=_networks,
    help="Let image URLs point into this private range, such as 10.0.0.0/8 or 127.0.0.1.",
)
"""Passes `network_settings`, to be spread into `Target.connect` or `Settings`."""

decimal_mark_option = click.option(
    "--decimal-mark",
    type=click.Choice(list(DECIMAL_MARKS)),
    help="Settles numbers such as 1,299.  [default: as the rest of the column shows]",
)

_TABLE_OPTIONS = (
    click.option("--encoding", metavar="NAME", help="Such as cp1251.  [default: detected]"),
    click.option("--delimiter", metavar="CHAR", help="Such as ';' or tab.  [default: detected]"),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
)
_OPTIONS = (
    click.option(
        "--without-photos",
        is_flag=True,
        help="Also store products that have words but no photo; the feed needs no image column.",
    ),
    click.option(
        "--tag-columns",
        metavar="A,B",
        multiple=True,
        callback=_names,
        help="Columns or attributes to read as facets: `c` yields the tag `c:value`.",
    ),
    click.option(
        "--attribute-columns",
        metavar="A,B",
        multiple=True,
        callback=_names,
        help="Columns to keep as attributes, each as COLUMN or NAME=COLUMN, and optionally "
        ":text, :number or :flag.",
    ),
    decimal_mark_option,
    click.option("--image-root", metavar="DIR|URL", help="Where relative image paths start."),
    click.option("--format", type=click.Choice(["folder", *LAYOUTS]), help="[default: detected]"),
    click.option("--id-column", metavar="NAME", help="The column of ids."),
    click.option(
        "--image-column",
        "image_columns",
        metavar="NAME",
        multiple=True,
        help="A column of image paths or URLs; may be repeated.",
    ),
    click.option("--title-column", metavar="NAME", help="The column of titles."),
    click.option("--description-column", metavar="NAME", help="The column of descriptions."),
    click.option("--tags-column", metavar="NAME", help="The column of plain tags."),
    click.option("--category-column", metavar="NAME", help="The column of category paths."),
    click.option("--vector-column", metavar="NAME", help="The column of your own vectors."),
    *_TABLE_OPTIONS,
    click.option("--feed", metavar="NAME", help="The feed to read, in a zip that holds several."),
)


def source_options(command: Command) -> Command:
    """Adds the options, and passes them as one `options: SourceOptions`."""

    @functools.wraps(command)
    def with_options(*leading: Any, **arguments: Any) -> None:
        given = {
            field.name: arguments.pop(field.name) for field in dataclasses.fields(SourceOptions)
        }
        options = SourceOptions(**{name: value for name, value in given.items() if value})
        command(*leading, options=options, **arguments)

    return _decorated(with_options, _OPTIONS)


def table_options(command: Command) -> Command:
    """Adds the options that `TableOptions` has, each passed under its own name."""
    return _decorated(command, _TABLE_OPTIONS)


def _decorated(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    for option in reversed(options):
        command = option(command)
    return command
