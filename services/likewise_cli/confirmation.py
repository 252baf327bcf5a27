"""Before a change that cannot be undone."""

import sys

import click

from likewise_cli.output import printable

yes_option = click.option("--yes", is_flag=True, help="Do not ask, even at a terminal.")


def confirm(effect: str, yes: bool) -> None:
    """Says what is about to happen, and asks if someone is there. A script goes on."""
    click.echo(printable(effect), err=True)
    if not yes and sys.stdin.isatty() and sys.stderr.isatty():
        click.confirm("Go on?", abort=True, err=True)
