"""`likewise lens`."""

import sys
from collections.abc import Callable
from typing import Any

import click

from likewise.v1.triplets_pb2 import Lens
from likewise_cli.commands.metrics import METHOD
from likewise_cli.groups import cli
from likewise_cli.output import json_option, print_json, print_table, printable
from likewise_cli.progress import settle
from likewise_cli.target import Target, pass_target, target_options
from likewise_runtime.names import DEFAULT


@cli.group()
@target_options
def lens() -> None:
    """Create, list, rename and delete lenses: questions with their own answers, metric and tree."""


def _settings(command: Callable[..., None]) -> Callable[..., None]:
    picker = click.option(
        "--picker",
        type=click.Choice(["information", "bayes-factor", "random"]),
        help="How questions are chosen; a new lens uses information.",
    )
    method = click.option("--method", type=METHOD, help="What is trained in the background.")
    tags = click.option(
        "--learn-from-tags/--no-learn-from-tags",
        default=None,
        help="Whether tags and categories teach it too; for a new lens they do not.",
    )
    titles = click.option(
        "--hide-titles/--show-titles",
        default=None,
        help="Whether questions show photos alone; for a new lens they show titles too.",
    )
    title = click.option("--title", help="What pages call it, in any script.")
    return title(picker(method(tags(titles(json_option(command))))))


@lens.command()
@click.argument("name")
@click.option("--question", required=True, help='Such as "Which is more alike in colour?"')
@_settings
@pass_target
def create(target: Target, name: str, as_json: bool, **settings: Any) -> None:
    """Create a lens. Other commands then take --lens NAME."""
    with target.connect() as client:
        created = client.lenses.create(name, **settings)
        settle(client)
    print_json(created) if as_json else _print_lenses([created])


@lens.command()
@click.argument("name", default="")
@click.option("--question", help="What people are asked.")
@_settings
@pass_target
def update(target: Target, name: str, as_json: bool, **settings: Any) -> None:
    """Change a lens's settings. Its answers stay."""
    with target.connect() as client:
        updated = client.lenses.update(name, **settings)
    print_json(updated) if as_json else _print_lenses([updated])


@lens.command()
@click.argument("name")
@click.argument("title")
@pass_target
def rename(target: Target, name: str, title: str) -> None:
    """Set what pages call a lens. Commands and programs go on using NAME."""
    with target.connect() as client:
        renamed = client.lenses.update(name, title=title)
    click.echo(printable(f"The lens {name} is now shown as {renamed.title or name}."))


@lens.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Do not ask.")
@pass_target
def delete(target: Target, name: str, yes: bool) -> None:
    """Delete a lens with its answers, metrics, index and trees. Products and tags stay."""
    with target.connect() as client:
        held = client.lenses.contents(name)
        what = (
            f"the lens {name} with {held.answers:,} answers, {held.sorting_answers:,} sorting "
            f"answers, {held.versions:,} learned versions, {held.settled_groups:,} settled groups"
            + (" and its published tree" if held.published else "")
        )
        if not yes and name != DEFAULT:
            if not sys.stdin.isatty():
                raise click.ClickException(f"this would delete {what}; add --yes")
            click.confirm(f"Delete {what}?", abort=True, err=True)
        client.lenses.delete(name)
        settle(client)
    click.echo(f"Deleted {what}.")


@lens.command("list")
@json_option
@pass_target
def list_lenses(target: Target, as_json: bool) -> None:
    """List the catalog's lenses."""
    with target.connect() as client:
        lenses = list(client.lenses.all())
    print_json(lenses) if as_json else _print_lenses(lenses)


def _print_lenses(lenses: list[Lens]) -> None:
    yes = {True: "yes", False: "no"}
    print_table(
        [
            "lens",
            "answers",
            "picker",
            "method",
            "learns from tags",
            "shows titles",
            "question",
            "title",
        ],
        (
            [
                x.name,
                x.answer_count,
                x.picker,
                x.method,
                yes[x.learn_from_tags],
                yes[not x.hide_titles],
                x.question,
                x.title,
            ]
            for x in lenses
        ),
    )
