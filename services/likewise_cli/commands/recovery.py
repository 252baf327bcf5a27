"""`likewise migrate`, `backup`, `restore`, `tidy`, `doctor` and `dead-letters`.

They work on the stores that the LIKEWISE_ variables name, and not through the API.
"""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from likewise_cli.confirmation import confirm, yes_option
from likewise_cli.groups import cli
from likewise_cli.output import PARTLY_FAILED, json_option, print_json, print_table
from likewise_cli.target import Target, pass_target, target_options

if TYPE_CHECKING:
    from likewise_cli.recovery.backups import Copied
    from likewise_runtime.settings import Settings
    from likewise_runtime.storage.records import Records

_FOLDER = click.Path(file_okay=False, path_type=Path)


def _settings(target: Target) -> "Settings":
    from likewise_runtime.settings import load_settings

    if target.server:
        raise click.UsageError(
            "this command works on the stores themselves: instead of --server, run it with the "
            "services' LIKEWISE_ variables"
        )
    return load_settings()


@cli.command()
@json_option
@pass_target
def migrate(target: Target, as_json: bool) -> None:
    """Bring the database to this version's format. Services also do so when they start."""
    from likewise_runtime.storage import schema as migrations
    from likewise_runtime.storage.adapters import open_records

    with closing(open_records(_settings(target))) as records:
        migrations.migrate(records)
        with records.read() as sql:
            formats = {owner: migrations.revision(sql, owner) for owner in migrations.OWNERS}
    print_json(formats) if as_json else print_table(["tables", "format"], formats.items())


@cli.command()
@click.argument("folder", type=_FOLDER)
@json_option
@yes_option
@pass_target
def backup(target: Target, folder: Path, as_json: bool, yes: bool) -> None:
    """Copy all catalogs and keys to FOLDER, while the services run or not.

    A FOLDER that holds an earlier backup is brought up to date, which copies only new blobs.
    """
    from likewise_cli.recovery.backups import back_up
    from likewise_cli.recovery.losses import catalogs_only_in

    settings, folder = _settings(target), folder.absolute()
    if lost := ", ".join(catalogs_only_in(folder, settings)):
        confirm(f"The backup in {folder} will lose these catalogs, which are gone: {lost}", yes)
    _report("Backed up", back_up(settings, folder), as_json)


@cli.command()
@click.argument("folder", type=_FOLDER)
@json_option
@pass_target
def restore(target: Target, folder: Path, as_json: bool) -> None:
    """Copy a backup, or an embedded home, into a deployment that holds no data."""
    from likewise_cli.recovery import backups

    _report("Restored", backups.restore(_settings(target), folder.absolute()), as_json)


@cli.command()
@json_option
@pass_target
def tidy(target: Target, as_json: bool) -> None:
    """Give back disk space now, for all catalogs, instead of after the usual grace.

    It removes the photos, features and vectors of deleted items, metric versions past
    LIKEWISE_KEEP_METRICS and files that killed processes left, and compacts the database.
    Writers may have to wait while that is compacted.
    """
    from likewise_cli.recovery.backups import existing_records
    from likewise_cli.recovery.tidying import tidy_up, usage

    settings = _settings(target)
    with closing(existing_records(settings)) as records:
        before = usage(settings, records)
        with nullcontext() if settings.peers else target.connect():
            tidy_up(settings, records)
        after = usage(settings, records)
    if as_json:
        print_json({"before": before, "after": after})
    else:
        rows = ([part, *(f"{at[part] / 1e6:,.1f}" for at in (before, after))] for part in before)
        print_table(["store", "MB before", "MB after"], rows)


def _report(done: str, copied: "Copied", as_json: bool) -> None:
    if as_json:
        print_json(asdict(copied))
    else:
        names = ", ".join(copied.catalogs) or "no catalogs"
        click.echo(f"{done} {names}: {copied.rows:,} rows, {copied.new_blobs:,} new blobs.")
    if missing := copied.missing_blobs:
        click.echo(f"{len(missing):,} blobs are missing, such as {missing[0]}", err=True)
        sys.exit(PARTLY_FAILED)


@cli.command()
@click.option("--repair", is_flag=True, help="Have the services redo the items they have wrong.")
@json_option
@pass_target
def doctor(target: Target, repair: bool, as_json: bool) -> None:
    """Name what is unreachable or inconsistent. The exit code is 1 if anything is."""
    from likewise_cli.recovery import doctor as examination

    settings = _settings(target)
    findings = list(examination.examine(settings))
    if as_json:
        print_json([{"subject": f.subject, "ok": f.ok, "detail": f.detail} for f in findings])
    else:
        rows = (["ok" if f.ok else "PROBLEM", f.subject, f.detail] for f in findings)
        print_table(["state", "subject", "detail"], rows)
    if repair and (count := examination.repair(settings, findings)):
        click.echo(f"{count:,} items will go through the services again.", err=True)
    elif any(finding.item_ids for finding in findings):
        click.echo("`likewise doctor --repair` has the services redo those items.", err=True)
    if not all(finding.ok for finding in findings):
        sys.exit(1)


@cli.group("dead-letters")
@target_options
def dead_letters() -> None:
    """List and replay the events that a service has given up on, of all catalogs."""


@contextmanager
def _records(target: Target) -> Iterator["Records"]:
    from likewise_cli.recovery.backups import existing_records
    from likewise_runtime.storage.schema import require_current

    with closing(existing_records(_settings(target))) as records:
        with records.read() as sql:
            require_current(sql)
        yield records


@dead_letters.command("list")
@json_option
@pass_target
def list_dead_letters(target: Target, as_json: bool) -> None:
    """List them, oldest first, each with its last error."""
    from likewise_runtime.events.dead_letters import DeadLetter, find

    with _records(target) as records, records.read() as sql:
        letters = find(sql)
    if as_json:
        print_json([letter._asdict() for letter in letters])
    else:
        print_table(DeadLetter._fields, letters)


@dead_letters.command()
@click.argument("ids", nargs=-1, type=click.IntRange(0, 2**63 - 1))
@click.option("--all", "every", is_flag=True, help="Replay every dead letter.")
@pass_target
def replay(target: Target, ids: tuple[int, ...], every: bool) -> None:
    """Hand these events to their services again, once the cause is mended."""
    from likewise_runtime.events import dead_letters as letters

    if bool(ids) == every:
        raise click.UsageError("give either ids or --all")
    with _records(target) as records, records.write() as sql:
        replayed = letters.replay(sql, ids or None)
        if unknown := set(ids) - set(replayed):
            raise click.ClickException(f"there is no dead letter {min(unknown)}")
    click.echo(f"Replaying {len(replayed):,} events.")
