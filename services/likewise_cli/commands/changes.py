"""`likewise changes` and `likewise webhooks`."""

from collections.abc import Callable, Sequence
from itertools import islice

import click
from google.protobuf.timestamp_pb2 import Timestamp

from likewise.v1.changes_pb2 import Change
from likewise.v1.webhooks_pb2 import Webhook
from likewise.webhooks import STATES, StateName, state_name
from likewise_cli.confirmation import confirm, yes_option
from likewise_cli.groups import cli
from likewise_cli.output import json_option, print_json, print_table, printable
from likewise_cli.target import Target, pass_target, target_options
from likewise_domain.change_words import summary
from likewise_runtime.events.change_types import ChangeType

Command = Callable[..., None]

_webhook_argument = click.argument("webhook_id", metavar="ID")


def _type_option(text: str) -> Callable[[Command], Command]:
    names = click.Choice([kind.value for kind in ChangeType])
    return click.option("--type", "types", type=names, multiple=True, help=text)


@cli.command()
@click.option(
    "--after",
    "cursor",
    default="",
    metavar="ID",
    help="Start after this change; 'now' skips all so far.  [default: the oldest that is kept]",
)
@_type_option("Only changes of this type.")
@click.option("--follow", is_flag=True, help="Go on printing changes as they happen.")
@click.option("--json", "as_json", is_flag=True, help="Print a line of JSON for each change.")
@pass_target
def changes(target: Target, cursor: str, types: Sequence[str], follow: bool, as_json: bool) -> None:
    """Print the catalog's changes, oldest first."""
    with target.connect() as client:
        read = client.changes.watch if follow else client.changes.since
        for change in read(cursor, types=types):
            print_json(change) if as_json else click.echo(_line(change))


@cli.group()
@target_options
def webhooks() -> None:
    """Post the catalog's changes to your own addresses.

    A private address must be among the server's LIKEWISE_ALLOW_NETWORKS.
    """


@webhooks.command()
@click.argument("url")
@_type_option("Send changes of this type.  [default: all]")
@json_option
@pass_target
def add(target: Target, url: str, types: Sequence[str], as_json: bool) -> None:
    """Add a webhook, and print the secret that its requests are signed with."""
    with target.connect() as client:
        made = client.webhooks.create(url, types)
    if as_json:
        return print_json(made)
    click.echo(f"Added the webhook {made.webhook.id}. Its secret is shown only now:", err=True)
    return click.echo(made.secret)


@webhooks.command("list")
@json_option
@pass_target
def list_webhooks(target: Target, as_json: bool) -> None:
    """List the webhooks, and how their deliveries are going."""
    with target.connect() as client:
        found = list(client.webhooks.list())
    print_json(found) if as_json else _print_webhooks(found)


@webhooks.command()
@_webhook_argument
@click.option("--url", default="", help="A new address, also for deliveries that are not made.")
@_type_option("Send only changes of this type from now on.")
@click.option("--all-types", is_flag=True, help="Send changes of every type from now on.")
@click.option("--pause/--resume", "paused", default=None, help="Deliveries wait while paused.")
@pass_target
def update(
    target: Target,
    webhook_id: str,
    url: str,
    types: Sequence[str],
    all_types: bool,
    paused: bool | None,
) -> None:
    """Change a webhook's address or types, or pause or resume it."""
    if types and all_types:
        raise click.UsageError("give --type or --all-types, not both")
    with target.connect() as client:
        chosen = types if types or all_types else None
        _print_webhooks([client.webhooks.update(webhook_id, url=url, types=chosen, paused=paused)])


@webhooks.command()
@_webhook_argument
@yes_option
@pass_target
def remove(target: Target, webhook_id: str, yes: bool) -> None:
    """Remove a webhook, with the deliveries that are not made."""
    with target.connect() as client:
        url = client.webhooks.get(webhook_id).url
        confirm(f"This ends the deliveries to {url}, also those that are waiting.", yes)
        client.webhooks.delete(webhook_id)
    click.echo(f"Removed the webhook {webhook_id}.")


@webhooks.command("rotate-secret")
@_webhook_argument
@pass_target
def rotate_secret(target: Target, webhook_id: str) -> None:
    """Print a new secret. For a day, requests are signed with the one before as well."""
    with target.connect() as client:
        click.echo(client.webhooks.rotate_secret(webhook_id))


@webhooks.command("test")
@_webhook_argument
@pass_target
def send_test(target: Target, webhook_id: str) -> None:
    """Post a signed request of the type webhook.test, and fail unless it is taken."""
    with target.connect() as client:
        reply = client.webhooks.test(webhook_id)
    if reply.error:
        raise click.ClickException(printable(reply.error))
    click.echo(f"The receiver answered with HTTP {reply.status}.")


@webhooks.command()
@_webhook_argument
@click.option("--state", type=click.Choice(list(STATES)), help="Only those in this state.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="How many.")
@json_option
@pass_target
def deliveries(
    target: Target, webhook_id: str, state: StateName | None, limit: int, as_json: bool
) -> None:
    """List a webhook's deliveries, newest first."""
    with target.connect() as client:
        found = list(islice(client.webhooks.deliveries(webhook_id, state), limit))
    if as_json:
        return print_json(found)
    rows = [
        [
            *(one.change.id, one.change.type, state_name(one.state), one.attempts),
            _moment(one.retry_time) if one.HasField("retry_time") else "",
            one.error,
        ]
        for one in found
    ]
    return print_table(["change", "type", "state", "attempts", "next attempt", "error"], rows)


@webhooks.command()
@_webhook_argument
@click.argument("change_ids", metavar="[CHANGE]...", nargs=-1)
@pass_target
def replay(target: Target, webhook_id: str, change_ids: Sequence[str]) -> None:
    """Send these changes again, or all that are not delivered. They go in the background."""
    with target.connect() as client:
        count = client.webhooks.replay(webhook_id, change_ids)
        reason = client.webhooks.get(webhook_id).pause_reason
    when = f", once the webhook is resumed ({reason})" if reason and count else ""
    click.echo(f"{count:,} to be sent again{when}.")


def _moment(time: Timestamp) -> str:
    return f"{time.ToDatetime():%FT%TZ}"


def _line(change: Change) -> str:
    what = f"{change.type:<18}  {printable(summary(change))}"
    return f"{change.id}  {_moment(change.create_time)}  {what}"


def _print_webhooks(found: Sequence[Webhook]) -> None:
    rows = []
    for one in found:
        state = f"failing: {one.error}" if one.error else "active"
        state = f"paused: {one.pause_reason}" if one.pause_reason else state
        types = ", ".join(one.types) or "all"
        rows.append([one.id, one.url, types, one.pending_count, one.failed_count, state])
    print_table(["id", "url", "types", "pending", "failed", "state"], rows)
