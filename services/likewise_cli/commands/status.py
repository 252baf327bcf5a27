"""`likewise status`."""

import click

from likewise_cli.groups import cli
from likewise_cli.output import json_option, print_json
from likewise_cli.progress import settle
from likewise_cli.summary import print_summary, summarise
from likewise_cli.target import Target, pass_target


@cli.command()
@click.option("--wait", is_flag=True, help="First let all background work finish.")
@json_option
@pass_target
def status(target: Target, wait: bool, as_json: bool) -> None:
    """Show a catalog's items, answers, metric, tree, tags and waiting work."""
    with target.connect() as client:
        if wait:
            settle(client)
        summary = summarise(client)
    (print_json if as_json else print_summary)(summary)
