"""`likewise lens`."""

from collections.abc import Callable
from typing import Any

import click

from likewise.v1.triplets_pb2 import Lens
from likewise_cli.commands.metrics import METHOD
from likewise_cli.groups import cli
from likewise_cli.output import json_option, print_json, print_table
from likewise_cli.progress import settle
from likewise_cli.target import Target, pass_target, target_options


@cli.group()
@target_options
def lens() -> None:
    """Create and list lenses: questions with their own answers, metric and tree."""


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
    return picker(method(tags(titles(json_option(command)))))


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
        ["lens", "answers", "picker", "method", "learns from tags", "shows titles", "question"],
        (
            [
                x.name,
                x.answer_count,
                x.picker,
                x.method,
                yes[x.learn_from_tags],
                yes[not x.hide_titles],
                x.question,
            ]
            for x in lenses
        ),
    )
