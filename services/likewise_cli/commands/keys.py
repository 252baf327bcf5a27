"""`likewise keys`."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta

import click

from likewise.keys import ALL_ROLES, RoleName, catalogs_of, role_name, state_name
from likewise.v1 import access_pb2 as pb
from likewise_cli.confirmation import confirm, yes_option
from likewise_cli.groups import cli
from likewise_cli.output import json_option, print_json, print_table, printable
from likewise_cli.target import Target, pass_target, target_options

_ROLE = click.Choice(ALL_ROLES)
_ROLE_HELP = "A respondent only answers and sorts. From reader on, each includes the one before."


@cli.group()
@target_options
def keys() -> None:
    """Create, list and revoke API keys and invitations.

    Keys are on when Likewise is started with LIKEWISE_ADMIN_KEY, which is the first admin key.
    Commands present the key in LIKEWISE_API_KEY.
    """


def _grant_options(command: Callable[..., None]) -> Callable[..., None]:
    catalogs = click.option(
        "--catalogs", metavar="A,B", help="Its catalogs, or '*' for all.  [default: --catalog]"
    )
    days = click.option("--days", type=click.IntRange(1, 36500), help="End it after this long.")
    return click.argument("name")(catalogs(days(json_option(command))))


@keys.command()
@click.option("--role", type=_ROLE, required=True, help=_ROLE_HELP)
@click.option(
    "--rate-limit",
    type=click.FloatRange(0),
    default=0,
    metavar="CALLS",
    help="A second.  [default: the gateway's]",
)
@_grant_options
@pass_target
def create(
    target: Target,
    name: str,
    role: RoleName,
    catalogs: str | None,
    days: int | None,
    rate_limit: float,
    as_json: bool,
) -> None:
    """Create a key for a person or a program, and print its secret."""
    with target.connect() as client:
        made = client.keys.create(
            name, role, _scope(target, catalogs), expires=_after(days), rate_limit=rate_limit
        )
    if as_json:
        return print_json(made)
    click.echo(f"Created {_described(made.key)}. Its secret is shown only now:", err=True)
    return click.echo(made.secret)


@keys.command()
@click.option("--role", type=_ROLE, default="respondent", show_default=True, help=_ROLE_HELP)
@_grant_options
@pass_target
def invite(
    target: Target, name: str, role: RoleName, catalogs: str | None, days: int | None, as_json: bool
) -> None:
    """Print a link that signs a person in to the web app, once and within a week."""
    with target.connect() as client:
        made = client.keys.invite(name, role, _scope(target, catalogs), expires=_after(days))
    if as_json:
        return print_json(made)
    how = "the web app's address followed by this path" if made.url[0] == "/" else "this link"
    click.echo(f"Invited {_described(made.key)}. Send them {how}:", err=True)
    return click.echo(made.url)


@keys.command("list")
@json_option
@pass_target
def list_keys(target: Target, as_json: bool) -> None:
    """List keys and invitations, newest first."""
    with target.connect() as client:
        found = list(client.keys.list())
    print_json(found) if as_json else _print_keys(found)


@keys.command()
@click.argument("key_id", metavar="ID")
@yes_option
@pass_target
def revoke(target: Target, key_id: str, yes: bool) -> None:
    """End a key or an invitation, and sign out the browsers that use it."""
    with target.connect() as client:
        for key in client.keys.list():
            if key.id == key_id:
                confirm(f"This ends {_described(key)} for good.", yes)
        click.echo(f"Revoked {_described(client.keys.revoke(key_id))}.")


@keys.command()
@json_option
@pass_target
def whoami(target: Target, as_json: bool) -> None:
    """Show what your key allows."""
    with target.connect() as client:
        caller = client.keys.caller()
    if as_json:
        return print_json(caller)
    if not caller.keys_required:
        return click.echo("Keys are off: everyone on this machine may do everything.")
    return click.echo(_granted(caller.grant))


def _scope(target: Target, catalogs: str | None) -> list[str]:
    return [target.catalog] if catalogs is None else [name.strip() for name in catalogs.split(",")]


def _after(days: int | None) -> datetime | None:
    return datetime.now(UTC) + timedelta(days) if days else None


def _granted(grant: pb.Grant) -> str:
    return printable(f"{grant.name}, {role_name(grant.role)} of {catalogs_of(grant)}")


def _described(key: pb.Key) -> str:
    return f"{_granted(key.grant)} (id {key.id})"


def _print_keys(found: Iterable[pb.Key]) -> None:
    rows = []
    for key in found:
        grant = key.grant
        ends = f"{grant.expire_time.ToDatetime():%F}" if grant.HasField("expire_time") else "never"
        kind = "invitation" if key.invitation else "key"
        who = [grant.name, role_name(grant.role), catalogs_of(grant)]
        rows.append([key.id, kind, *who, state_name(key.state), ends])
    print_table(["id", "kind", "name", "role", "catalogs", "state", "ends"], rows)
