"""`likewise encoders`."""

import click

from likewise import Client
from likewise.v1.operations_pb2 import Operation
from likewise.v1.training_pb2 import EncoderChange
from likewise_cli.confirmation import confirm, yes_option
from likewise_cli.groups import cli
from likewise_cli.output import json_option, print_json, print_table, printable
from likewise_cli.progress import follow, settle
from likewise_cli.target import Target, pass_target, target_options


@cli.group()
@target_options
def encoders() -> None:
    """Show and change the models that read a catalog's photos and words."""


@encoders.command("list")
@json_option
@pass_target
def list_encoders(target: Target, as_json: bool) -> None:
    """List the catalog's encoders, and say what it does not read."""
    with target.connect() as client:
        print_json(client.encoders.get()) if as_json else _print_encoders(client)


@encoders.command("set")
@click.option("--photo", metavar="MODEL", help="An image model's hub name or folder, or default.")
@click.option(
    "--words",
    metavar="MODEL",
    help="A sentence model's hub name or folder, default, terms (no model) or off.",
)
@click.option(
    "--vectors/--no-vectors", default=None, help="Whether to read the items' own vectors."
)
@json_option
@pass_target
def set_encoders(
    target: Target, photo: str | None, words: str | None, vectors: bool | None, as_json: bool
) -> None:
    """Change encoders in place. Every lens is refitted from its answers, and search goes on."""
    if not photo and not words and vectors is None:
        raise click.UsageError("give --photo, --words, --vectors or --no-vectors")
    with target.connect() as client:
        operation = client.encoders.change(photo=photo or "", words=words or "", vectors=vectors)
        _finish(client, operation, as_json)


@encoders.command()
@json_option
@pass_target
def rollback(target: Target, as_json: bool) -> None:
    """Return to the encoders and metrics that were live before the last change."""
    with target.connect() as client:
        _finish(client, client.encoders.roll_back(), as_json)


@encoders.command()
@yes_option
@pass_target
def drop(target: Target, yes: bool) -> None:
    """Drop the previous encoders' features now. The last change can then not be rolled back."""
    with target.connect() as client:
        settle(client)
        kept = client.encoders.get().previous
        if kept:
            confirm("After this, the last change of encoders cannot be rolled back.", yes)
        client.encoders.drop_previous()
        settle(client)
    click.echo("Dropped the previous encoders' features." if kept else "There is nothing to drop.")


def _finish(client: Client, operation: Operation, as_json: bool) -> None:
    change = follow(client, operation, EncoderChange)
    settle(client)
    if as_json:
        print_json(change)
        return
    if not change.changed:
        click.echo("The catalog has these encoders already.")
    for lens, version in sorted(change.metric_versions.items()):
        click.echo(f"The lens {lens} is now at version {version}.")
    _print_encoders(client)


def _print_encoders(client: Client) -> None:
    reply = client.encoders.get()
    lists = {"live": reply.encoders, "being prepared": reply.staged, "previous": reply.previous}
    rows = [
        (state, encoder.kind, encoder.model or "-", sum(block.width for block in encoder.blocks))
        for state, listed in lists.items()
        for encoder in listed
    ]
    if not rows:
        click.echo("No encoders yet: a catalog gets them with its first items.")
        return
    print_table(["state", "kind", "model", "numbers"], rows)
    if reply.previous:
        until = reply.drop_time.ToDatetime()
        click.echo(f"`likewise encoders rollback` works until {until:%Y-%m-%d %H:%M} UTC.")
    for warning in reply.warnings:
        click.echo(printable(warning), err=True)
