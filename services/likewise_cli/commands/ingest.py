"""`likewise ingest`."""

import json
import os
import re
import sys
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from likewise import Client
from likewise.v1 import catalog_pb2 as pb
from likewise.v1.embedding_pb2 import GetEncodersRequest
from likewise_cli.groups import cli
from likewise_cli.output import PARTLY_FAILED, json_option, print_json, printable, replacing
from likewise_cli.progress import bar, settle
from likewise_cli.source_options import allow_network_option, source_options
from likewise_cli.target import Target, pass_target
from likewise_formats.failures import read_failed_ids, write_failures
from likewise_formats.sources import Source, SourceOptions, open_source

_NOTES_SHOWN = 20


@dataclass
class Report:
    run: pb.Import
    failed: list[pb.ImportFailure]

    @property
    def items(self) -> int:
        return self.run.stored


@cli.command()
@click.argument("path", metavar="SOURCE", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Print each product as JSON, and store nothing.")
@json_option
@click.option("--source", "name", metavar="NAME", help="Its name for --prune.  [default: its path]")
@click.option("--prune", is_flag=True, help="Delete the items that this source no longer lists.")
@click.option("--yes", is_flag=True, help="Prune even if that deletes most of the catalog.")
@click.option(
    "--failures",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write failures to this CSV.  [default: in LIKEWISE_HOME/failures, if there are any]",
)
@click.option(
    "--retry",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Read only the products that this CSV of failures names.",
)
@allow_network_option
@source_options
@pass_target
def ingest(
    target: Target,
    path: Path,
    options: SourceOptions,
    dry_run: bool,
    as_json: bool,
    name: str | None,
    prune: bool,
    yes: bool,
    failures: Path | None,
    retry: Path | None,
    network_settings: dict[str, str],
) -> None:
    """Add or update the products of a folder, a zip or a feed.

    A feed is CSV, TSV, xlsx or JSON Lines, or an export of Shopify, WooCommerce, Magento or Google
    Merchant Center. It is recognised by its content, and may be gzipped.
    """
    if prune and (retry or dry_run):
        raise click.UsageError("--prune needs a whole ingest: not --retry, and not --dry-run")
    if network_settings and target.server:
        raise click.UsageError("with --server, its operator sets LIKEWISE_ALLOW_NETWORKS there")
    only = read_failed_ids(retry) if retry else None
    with open_source(path, options) as source:
        click.echo(printable(_describe(source)), err=True)
        if dry_run:
            sys.exit(_print_products(source, only))
        with target.connect(**network_settings) as client:
            report = _store(client, source, name, only)
            if report.failed or failures or retry:
                failures = failures or _failures_file(target.catalog, report.run.source)
                with replacing(failures) as partial:
                    write_failures(
                        partial, ((f.item_id, f.source, f.reason) for f in report.failed)
                    )
            if prune:
                report.run = _prune(client, report.run, yes)
            _settle(client)
    print_report(report, as_json)
    if report.failed:
        click.echo(printable(f"To try only these again, add: --retry {failures}"), err=True)
    if network_settings and any("--allow-network" in f.reason for f in report.failed):
        click.echo("A Likewise that already runs keeps the ranges it was started with.", err=True)
    if report.run.prune_refusal:
        raise click.ClickException(f"nothing was pruned: {report.run.prune_refusal}; add --yes")
    sys.exit(PARTLY_FAILED if report.failed else 0)


def ingest_source(client: Client, source: Source) -> Report:
    """Stores a source's products, and waits until every service has caught up."""
    report = _store(client, source, None, None)
    _settle(client)
    return report


def print_report(report: Report, as_json: bool = False) -> None:
    run = report.run
    counts = {"added": run.added, "changed": run.changed, "unchanged": run.unchanged}
    print_notes("Left out", run.warnings, run.warning_count)
    if as_json:
        failed = [{"source": failure.source, "reason": failure.reason} for failure in report.failed]
        counts |= {"removed": run.removed}
        warned = {"warnings": list(run.warnings), "warning_count": run.warning_count}
        print_json({"items": report.items, "failed": failed, **counts, **warned})
        return
    print_notes("Failed", report.failed, len(report.failed))
    counts |= {"failed": run.failed} | ({"removed": run.removed} if run.removed else {})
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items())
    click.echo(f"{report.items:,} items stored: {summary}.")
    if images := sum(failure.item_stored for failure in report.failed):
        click.echo(f"Images that failed, of items that were stored all the same: {images:,}.")


def print_notes(
    label: str, notes: Sequence[pb.IngestFailure | pb.ImportFailure], count: int
) -> None:
    """The first few of `count`."""
    shown = notes[:_NOTES_SHOWN]
    for note in shown:
        click.echo(printable(f"{label}: {note.source}: {note.reason}"), err=True)
    if count > len(shown):
        click.echo(f"... and {count - len(shown):,} more.", err=True)


def _store(client: Client, source: Source, name: str | None, only: Container[str] | None) -> Report:
    total = source.count(only)
    client.catalogs.create(client.catalog, exist_ok=True)
    # Two folders that are both called "photos" must not prune each other.
    path = os.fsencode(os.path.normpath(Path(source.name).absolute())).decode(errors="replace")
    with bar("Ingesting", total) as progress:
        run = client.feeds.sync(
            name or path[-500:],
            (pb.ItemInput(**source.as_item(product)) for product in source.select(only)),
            total=total,
            format=source.format,
            feed_time=source.modified,
            retry=only is not None,
            on_result=lambda _: progress.update(),
            without_photos=source.without_photos,
        )
    return Report(run, list(client.feeds.failures(run.id)))


def _settle(client: Client) -> None:
    settle(client)
    for warning in client.rpc.embedding.GetEncoders(GetEncodersRequest()).warnings:
        click.echo(printable(warning), err=True)


def _prune(client: Client, run: pb.Import, confirmed: bool) -> pb.Import:
    if all(other.id == run.id for other in client.feeds.imports(run.source)):
        note = f"{run.source} is a new source, so it has dropped nothing; --source names another."
        click.echo(printable(note), err=True)
    run = client.feeds.prune(run.id, confirm=confirmed)
    question = f"{run.prune_refusal.capitalize()}. Delete them?"
    if run.prune_refusal and sys.stdin.isatty() and click.confirm(question, err=True):
        return client.feeds.prune(run.id, confirm=True)
    return run


def _describe(source: Source) -> str:
    used = "; ".join(f"{role}: {', '.join(names)}" for role, names in source.columns.items())
    if not source.layout:
        table = next(Path(source.name).glob("*.csv"), None)
        hint = f" For the ids and tags in {table.name}, name that file instead." if table else ""
        return f"Reading {source.name} as a folder of photos.{hint}"
    if "id" not in source.columns:
        used += "; id: the image's path (--id-column names a column)"
    return f"Reading {source.name} as a {source.format} feed. {used}"


def _print_products(source: Source, only: Container[str] | None) -> int:
    code = only_words = 0
    for product in source.select(only):
        only_words += product.has_only_words
        for warning in product.warnings:
            click.echo(printable(f"Left out: {product.id[:200]}: {warning}"), err=True)
        if product.problem:
            where = product.id[:200] or f"line {product.line}"
            click.echo(printable(f"Failed: {where}: {product.problem}"), err=True)
            code = PARTLY_FAILED
        else:
            line = json.dumps(product.as_dry_run(), ensure_ascii=False)
            sys.stdout.buffer.write(line.encode() + b"\n")
    sys.stdout.buffer.flush()
    if only_words and not source.without_photos:
        note = f"Products without a photo, which only --without-photos stores: {only_words:,}."
        click.echo(note, err=True)
    return code


def _failures_file(catalog: str, source: str) -> Path:
    from likewise_runtime.settings import Settings

    stem = re.sub(r"[^\w-]+", "-", Path(source).name, flags=re.ASCII)[:100]
    return Settings().home / "failures" / f"{catalog}-{stem}.csv"
