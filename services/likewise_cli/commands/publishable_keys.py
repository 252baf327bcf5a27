"""`likewise keys publishable`."""

from collections.abc import Callable, Iterable, Sequence

import click

from likewise import Client
from likewise.v1 import storefront_pb2 as pb
from likewise.v1.catalog_pb2 import ListAttributesRequest
from likewise_cli.commands.keys import keys
from likewise_cli.output import json_option, print_json, print_table, printable
from likewise_cli.target import Target, pass_target, target_options


@keys.group()
@target_options
def publishable() -> None:
    """Keys that are safe in a web page: they open one catalog's storefront routes to named sites.

    They also work while other keys are off.
    """


def _grant_options(command: Callable[..., None]) -> Callable[..., None]:
    origins = click.option(
        "--origin",
        "origins",
        multiple=True,
        metavar="URL",
        help="A site that may use it, such as https://shop.example. Repeatable.",
    )
    attributes = click.option(
        "--attributes",
        metavar="A,B",
        help="What pages may see, filter and group by. Add `tag` to let them filter by tags.",
    )
    rate = click.option(
        "--rate-limit",
        type=click.FloatRange(0),
        metavar="CALLS",
        help="A second, for all shoppers together.  [a new key's: 100]",
    )
    return origins(attributes(rate(json_option(command))))


@publishable.command()
@click.argument("name")
@_grant_options
@pass_target
def create(
    target: Target,
    name: str,
    origins: Sequence[str],
    attributes: str | None,
    rate_limit: float | None,
    as_json: bool,
) -> None:
    """Create a key for a shop's pages, and print it."""
    with target.connect() as client:
        made = client.publishable_keys.create(
            name, _split(origins), _split([attributes or ""]), rate_limit=rate_limit or 0
        )
        _report(client, "Created", made)
    print_json(made) if as_json else click.echo(made.key)


@publishable.command()
@click.argument("key")
@click.option("--name", help="What it is for.")
@_grant_options
@pass_target
def update(
    target: Target,
    key: str,
    name: str | None,
    origins: Sequence[str],
    attributes: str | None,
    rate_limit: float | None,
    as_json: bool,
) -> None:
    """Change what a key allows. An option replaces its whole list, and the rest stays."""
    with target.connect() as client:
        changed = client.publishable_keys.update(
            key,
            name=name,
            origins=_split(origins) or None,
            attributes=None if attributes is None else _split([attributes]),
            rate_limit=rate_limit,
        )
        _report(client, "Changed", changed)
    if as_json:
        print_json(changed)


@publishable.command("list")
@json_option
@pass_target
def list_keys(target: Target, as_json: bool) -> None:
    """List the catalog's publishable keys, newest first."""
    with target.connect() as client:
        found = client.publishable_keys.all()
    if as_json:
        return print_json(found)
    rows = (
        [one.key, g.name, ", ".join(g.origins), ", ".join(g.attributes), f"{g.rate_limit:g}"]
        for one in found
        for g in [one.grant]
    )
    return print_table(["key", "name", "origins", "attributes", "calls/s"], rows)


@publishable.command()
@click.argument("key")
@pass_target
def revoke(target: Target, key: str) -> None:
    """End a key. Pages that hold it stop showing products."""
    with target.connect() as client:
        ended = client.publishable_keys.revoke(key)
    click.echo(printable(f"Revoked the publishable key {ended.grant.name}."))


def _split(texts: Iterable[str]) -> list[str]:
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _report(client: Client, done: str, key: pb.PublishableKey) -> None:
    grant = key.grant
    shows = ", ".join(["titles", "photos", *grant.attributes])
    lines = [f"{done} {grant.name}, which shows {shows} to {', '.join(grant.origins)}."]
    listed = client.rpc.catalog.ListAttributes(ListAttributesRequest())
    known = {attribute.name for attribute in listed.attributes}
    if unknown := [name for name in grant.attributes if name not in known | {"tag"}]:
        lines.append(f"Note: no product has {', '.join(unknown)} yet.")
    for line in lines:
        click.echo(printable(line), err=True)
